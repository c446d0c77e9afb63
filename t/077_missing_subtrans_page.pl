
# A standby is promoted with its next xid on a page of pg_subtrans that replay
# never made.  The patches make the page, which a snapshot that is overflowed
# only in the cache needs.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $primary = new_node('primary', streaming => 1, conf => 'log_statement = none');

load_test_module($primary);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE TABLE u (n int)');

# The map has three pages in the one.  In the other it has none, and snapshots are
# overflowed only because the queue has no room for so many subxids at once.
my @standbys =
  map { new_standby($primary, "standby_$_", conf => "snapcache.subtrans_map_size = ${_}kB") } 32, 0;

sub use_xids_up_to
{
	my ($node, $next) = @_;

	$node->safe_psql(
		'postgres', "SET synchronous_commit = off;
		DO \$\$ BEGIN WHILE txid_current() < $next - 1 LOOP COMMIT; END LOOP; END \$\$");
	return;
}

# The second page begins at 2048, with an xid that writes no WAL.
use_xids_up_to($primary, 2046);
my @silent = map { session($primary, 'BEGIN; SELECT txid_current()') } 1 .. 3;
$primary->safe_psql('postgres', 'CHECKPOINT');
$primary->wait_for_catchup($_) for @standbys;
$primary->stop('immediate');
$_->quit for @silent;

my $count = 'SELECT count(*) FROM u';
for my $node (@standbys)
{
	my $name = $node->name;

	$node->promote;
	$node->safe_psql('postgres', 'CHECKPOINT');

	my $old = session($node, 'BEGIN; SELECT txid_current()');
	is($node->safe_psql('postgres', 'INSERT INTO u VALUES (1) RETURNING xmin::text::int / 2048'),
		1, "$name: a row has an xid on that page");
	is(($node->psql('postgres', 'BEGIN; SAVEPOINT s; INSERT INTO t VALUES (1); COMMIT'))[2],
		'', 'a savepoint can write');

	# No PGPROC overflows, and some subxids have a parent on the missing page.
	use_xids_up_to($node, 4100);
	$old->query_safe(in_subxacts(5, 'INSERT INTO u VALUES (i)'));
	my @writers = map { open_writer($node, 60) } 1 .. 15;
	commit_something($node);
	is(join('', ($node->psql('postgres', $count))[ 1, 2 ]), 1, 'the row can be read');

	like($node->safe_psql('postgres', 'SELECT test_snapshot_shape()'),
		incremental() ? qr/overflowed/ : qr/905 subxids/, 'the shape of the snapshot');

	my $reader = $node->background_psql('postgres', on_error_stop => 0);
	$reader->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	$old->query_safe('COMMIT');
	is($reader->query("SET snapcache.enabled = off; $count") . $reader->{stderr},
		1, 'and with the same snapshot after the cache is switched off');
	$reader->quit;

	is(join('', ($node->psql('postgres', $count))[ 1, 2 ]), 6, 'all rows show in the end');

	# Core's snapshot ignores an overflow of its owner's transaction.
	$_->quit for $old, @writers;
	$old = session($node, 'BEGIN; SELECT txid_current()');
	$old->query_safe(in_subxacts(70, 'INSERT INTO t VALUES (i)'));
	commit_something($node);
	$node->safe_psql('postgres', 'SELECT 1');
	unlike($old->query_safe('SELECT test_snapshot_shape()'), qr/overflowed/, "a backend's own overflow");
	$old->quit;

	served_cleanly($node);
}

done_testing();
