
# Loads that give snapcache_advice() something to say.

package SnapcacheAdvice;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils;
use SnapcacheTest;

our @EXPORT = qw(
  advice advice_after create_items churn reads open_batch has_patches
  witness_path);

# The row of snapcache_advice(), as a hash.  A null is an empty string.
sub advice
{
	my ($node) = @_;

	return row_of($node, 'snapcache_advice()');
}

# The advice on nothing but this SQL.  A backend reports last as it exits.
# With no count of dead rows, a slow run finds no slowed table to speak of instead.
sub advice_after
{
	my ($node, $sql) = @_;

	$node->safe_psql('postgres', 'SELECT snapcache_reset()');
	my ($pid) = split /\n/,
	  $node->safe_psql('postgres', "SELECT pg_backend_pid(); $sql");
	$node->poll_query_until('postgres',
		"SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $pid) FROM pg_stat_reset()")
	  or die "backend $pid did not exit";
	return advice($node);
}

# The table "items", with ids from 1 to 1000, and "t" for open writers.
sub create_items
{
	my ($node) = @_;

	$node->safe_psql(
		'postgres', q{
		CREATE TABLE t (n int);
		CREATE TABLE items (id int PRIMARY KEY, v int);
		INSERT INTO items SELECT g, 0 FROM generate_series(1, 1000) g;
		ANALYZE items});
	return;
}

# Update each item in a transaction of its own, after using up so many xids.
sub churn
{
	my ($node, $gap) = @_;

	$node->safe_psql(
		'postgres', qq{
		SET synchronous_commit = off;
		DO \$\$ BEGIN FOR i IN 1..1000 LOOP
			FOR j IN 1..$gap LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP;
			UPDATE items SET v = v + 1 WHERE id = i * 7919 % 1000 + 1;
			COMMIT;
		END LOOP; END \$\$});
	return;
}

# SQL that reads ten adjacent items so many times, each followed by $then.
sub reads
{
	my ($count, $then) = @_;

	$then //= '';
	return qq{
		SET synchronous_commit = off;
		SET enable_seqscan = off;
		SET enable_bitmapscan = off;
		SET plan_cache_mode = force_generic_plan;
		DO \$\$ DECLARE low int; BEGIN FOR i IN 1..$count LOOP
			low := 1 + floor(random() * 990);
			PERFORM sum(v) FROM items WHERE id BETWEEN low AND low + 9;
			$then
		END LOOP; END \$\$;};
}

# Three open transactions, of which only the youngest has overflowed: the
# applications "old" and "older", and "batch" with so many savepoints.
sub open_batch
{
	my ($node, $savepoints) = @_;
	my $write = 'INSERT INTO t VALUES (0);';

	return map { session($node, "SET application_name = $_->[0]; BEGIN; $write $_->[1]") }
	  [ 'older', '' ], [ 'old', "SAVEPOINT s; $write" x 3 ],
	  [ 'batch', "SAVEPOINT s; $write RELEASE s;" x $savepoints ];
}

# Does this source tree have patches for the node's major version?
sub has_patches
{
	my ($node) = @_;
	my $major = $node->pg_version->major;

	return !!(slurp_file('tools/versions') =~ /^$major\s/m);
}

# The library built from t/witness.
sub witness_path
{
	return $ENV{SNAPCACHE_TEST_MODULE} =~ s/snapcache_test(?=\.\w+$)/sampling_witness/r;
}

1;
