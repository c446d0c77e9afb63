
# Things that happen while a reader is part of the way through a hit.
#
# needs: injection-points

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePause;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	streaming => 1,
	conf => 'snapcache.subtrans_map_size = 40kB');
load_test_module($node);
attach_pauses($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE TABLE u (n int)');

my $reader = session($node, 'SELECT count(*) FROM t');
my $pid = $reader->query_safe('SELECT pg_backend_pid()');
my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ';
my $count = 'SELECT count(*) FROM t';
my $xmin = "SELECT backend_xmin FROM pg_stat_activity WHERE pid = $pid";

# Leave the shared snapshot valid and newer than the reader's own snapshot.
sub move_on
{
	commit_something($node);
	$node->safe_psql('postgres', 'SELECT');
	return;
}

# Rows are replaced and vacuumed away between the copy and the xmin.  With the
# old snapshot the reader would see the vacuumed table as after the commit, and
# the other as before it.
for my $hit ('shared', 'local')
{
	$node->safe_psql('postgres', 'TRUNCATE t, u; INSERT INTO t VALUES (1), (2)');
	move_on();
	$reader->query_safe($count) if $hit eq 'local';

	my $paused = pause_in($reader, $pid, 'before-xmin',
		"$begin; SELECT ($count), count(*) FROM u");
	$node->safe_psql(
		'postgres', 'BEGIN; DELETE FROM t; INSERT INTO t VALUES (3), (4), (5);
		INSERT INTO u VALUES (1); COMMIT; VACUUM t');
	resume($paused);
	is($reader->query_safe(''),
		'3|1', "a $hit hit notices a commit and starts over");
	is( $node->safe_psql('postgres', $xmin),
		$reader->query_safe(
			'SELECT pg_snapshot_xmin(pg_current_snapshot()); COMMIT'),
		'with the xmin of the snapshot that it ends up with');
}

# An attempt that failed leaves no xmin behind, unless there was one before.
for my $earlier (0, 1)
{
	$reader->query_safe('BEGIN; DECLARE c CURSOR FOR SELECT') if $earlier;
	my $before = $node->safe_psql('postgres', $xmin);
	move_on();

	my $paused = pause_in($reader, $pid, 'before-xmin', 'SELECT');
	move_on();
	my $after = arm($pid, 'after-xmin');
	resume($paused);
	wait_for_file($after);
	my $again = arm($pid, 'before-xmin');
	resume($after);
	wait_for_file($again);
	is($node->safe_psql('postgres', $xmin),
		$before, $earlier ? 'an earlier xmin is kept' : 'the xmin is taken back');
	resume($again);
	$reader->query_safe($earlier ? 'COMMIT' : '');
}

# The arrays shift between the reading of their sizes and their copying.
$node->safe_psql('postgres', 'TRUNCATE t');
my @writers = map { open_writer($node, 2) } 1 .. 3;
move_on();
my $look = 'SELECT count(*), pg_current_snapshot() FROM t';
my $offset = -s $node->logfile;
my $paused = pause_in($reader, $pid, incremental() ? 'before-xmin' : 'copying', "$begin; $look");
like(
	slurp_file($node->logfile, $offset),
	qr/completion count at snapcache-copying: 0$/m,
	'a half-made copy has no count that core could reuse it by')
  unless incremental();
$writers[1]->query_safe('COMMIT; SELECT');
resume($paused);
is($reader->query_safe('COMMIT'),
	uncached($node, $look), 'a torn copy is thrown away');
$_->query_safe('COMMIT') for @writers[ 0, 2 ];
is($reader->query_safe($count), 9, 'and has done no harm');

# A commit comes between a hit and the scan that is to verify it.
$reader->query_safe('SET snapcache.verify_rate = 1; SELECT');
$paused = pause_in($reader, $pid, 'verifying', 'SELECT');
commit_something($node);
resume($paused);
is(counter($reader, 'state, mismatches'),
	'active|0', 'snapshots of different moments are not compared');

# Every serializable transaction waits for a lock that is held around its
# snapshot, so nothing is compared there.
my $serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1; COMMIT';
my ($other, $watch) = map { session($node) } 1, 2;
my $other_pid = $other->query_safe('SELECT pg_backend_pid()');
$reader->query_safe($serializable);
$paused = pause_in($reader, $pid, 'comparing', $serializable);
ok(!blocks_on($watch, $other, $other_pid, "$serializable;", 'SerializableXactHash'),
	'a comparison holds up no serializable transaction');
resume($paused);
$_->quit for $other, $watch;

# A page of the map is recycled in the middle of a lookup.
if (incremental())
{
	$reader->query_safe("TRUNCATE t; SET snapcache.verify_rate = 0; $count");
	my $writer = open_writer($node, 300);
	$writer->query_safe('DELETE FROM t WHERE n < 300');
	$writers[0]->query_safe('CREATE TABLE v (n int)');
	$writer->query_safe('SAVEPOINT s; INSERT INTO v VALUES (1)');
	move_on();
	$reader->query_safe("$begin; SELECT FROM v LIMIT 0; SELECT count(*) FROM u");

	$paused = pause_in($reader, $pid, 'map-lookup', 'SELECT count(*) FROM v');
	$node->safe_psql('postgres', in_subxacts(10_000, 'INSERT INTO u VALUES (i)'));
	resume($paused);
	is($reader->query_safe('COMMIT'), 0, 'a lookup notices that its page is gone');
	$writer->query_safe('COMMIT');
	is($reader->query_safe('SELECT count(*) FROM v'), 1, 'and loses no row');
	$writer->quit;
}

served_cleanly($node);

# A standby is promoted, and writes, under readers that are in flight.
my $standby = new_standby($node, 'standby');
attach_pauses($standby);
$writers[0]->query_safe(
	q{TRUNCATE t; BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION 'p'});
my @points = (incremental() ? 'after-xmin' : 'copying', 'before-xmin');
my @readers = map { session($standby, $count) } @points;
my @pids = map { $_->query_safe('SELECT pg_backend_pid()') } @readers;
commit_something($node);
$node->wait_for_catchup($standby);
$standby->safe_psql('postgres', 'SELECT');

my @paused = map {
	pause_in($readers[$_], $pids[$_], $points[$_],
		"$begin; SELECT count(*), test_snapshot_shape() FROM t")
} 0, 1;
$standby->promote;
$standby->safe_psql('postgres', 'INSERT INTO t VALUES (2)');
resume($_) for @paused;
like(
	$readers[$_]->query_safe('COMMIT'),
	qr/^1\|1 xids, 0 subxids(, sorted)?$/,
	"promotion while a reader is at \"$points[$_]\"") for 0, 1;

served_cleanly($standby);
$_->quit for $reader, @writers, @readers;

done_testing();
