
# Stock servers on which chosen statements resolve their snapshots.
#
# The setting stays off elsewhere, so that a test decides who reads pg_subtrans
# and when.  Verification is off, so that it cannot mend what a test looks for.
# A statement resolves whether or not it gains by that.

package SnapcacheResolve;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

our @EXPORT = qw(
  RESOLVE new_resolve_node resolving resolved_rows catch_up churn churn_for_standby
  outcomes_of subtrans_reads importing export_without_xids);

use constant RESOLVE => 'SET snapcache.resolve_overflow = on;';

# As new_stock_node, with the test module and the tables t(n int) and u(n int).
sub new_resolve_node
{
	my ($name, %options) = @_;
	my $node = new_stock_node($name,
		conf => "snapcache.verify_rate = 0\nsnapcache.debug_resolve_always = on\n" . ($options{conf} // ''));

	load_test_module($node);
	$node->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE TABLE u (n int)');
	return $node;
}

sub resolving
{
	my ($node, $sql) = @_;

	return $node->safe_psql('postgres', RESOLVE . $sql);
}

# The number of rows in t, or a complaint if the snapshot stayed overflowed.
sub resolved_rows
{
	my ($node) = @_;
	my ($count, $shape) = split /\|/,
	  resolving($node, 'SELECT count(*), test_snapshot_shape() FROM t');

	return $shape =~ /overflowed/ ? "$count, but unresolved" : $count;
}

# Run statements until one is resolved, and return how many were not.  They run
# in a new session, unless one is given.
sub catch_up
{
	my ($node, $session) = @_;
	my $sql = q{
		CREATE FUNCTION pg_temp.catch_up() RETURNS int LANGUAGE plpgsql AS $$
		BEGIN
			FOR i IN 0..5000 LOOP
				IF (SELECT test_snapshot_shape()) !~ 'overflowed' THEN RETURN i; END IF;
			END LOOP;
			RAISE 'no snapshot was resolved';
		END $$;
		SELECT pg_temp.catch_up()};

	return $session ? $session->query_safe($sql) : resolving($node, $sql);
}

# Commit so many transactions, each of which adds a row to u in a subtransaction.
sub churn
{
	my ($node, $count) = @_;

	$node->safe_psql(
		'postgres', "DO \$\$ BEGIN FOR i IN 1..$count LOOP
			BEGIN INSERT INTO u VALUES (i); EXCEPTION WHEN division_by_zero THEN END;
			COMMIT; END LOOP; END \$\$");
	commit_something($node);
	return;
}

# Likewise for 640 subxids whose parents a standby records, as it does only 64 at
# a time.  That is enough to make it prune a list of 250.
sub churn_for_standby
{
	my ($primary) = @_;

	$primary->safe_psql('postgres',
		join '', map { 'BEGIN;' . in_subxacts(64, 'INSERT INTO u VALUES (i)') . 'COMMIT;' } 1 .. 10);
	commit_something($primary);
	return;
}

# SQL that begins a transaction with an exported snapshot
sub importing
{
	my ($name) = @_;

	return "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$name';";
}

# Export the overflowed snapshot of a session on a standby, and return its name.
# 15.18 and 18.6 drop its running xids.  Where a minor keeps them, we drop them.
sub export_without_xids
{
	my ($standby, $session) = @_;
	my $name = $session->query_safe('SELECT pg_export_snapshot()');
	my $path = $standby->data_dir . "/pg_snapshots/$name";
	my $text = slurp_file($path);

	$text =~ /^sof:1$/m or die "snapshot $name has not overflowed";
	unlink $path or die "could not remove $path: $!";
	append_to_file($path, $text =~ s/^sxcnt:\d+\n(?:sxp:\d+\n)*/sxcnt:0\n/mr);
	return $name;
}

# The counters that grow while the code runs, as a string such as "resolved
# unresolved_too_old".
sub outcomes_of
{
	my ($node, $code) = @_;
	my $before = stats($node);

	$code->();

	my $after = stats($node);
	return join ' ', grep { /^(resolved|unresolved_.*)$/ && $after->{$_} > $before->{$_} }
	  sort keys %$after;
}

# How often a new session reads pg_subtrans to run the SQL, and the result.
# Pass 'blks_read' to count only the reads that miss the cache.
sub subtrans_reads
{
	my ($node, $sql, $counted) = @_;
	$counted //= 'blks_hit + blks_read';
	my $read = qq{SELECT pg_stat_force_next_flush() \\gset
		SELECT $counted FROM pg_stat_slru WHERE name ILIKE 'subtrans%';};
	my ($before, @lines) = split /\n/,
	  $node->safe_psql('postgres', "SET snapcache.sample = off; $read $sql; $read");

	return (pop(@lines) - $before, join "\n", @lines);
}

1;
