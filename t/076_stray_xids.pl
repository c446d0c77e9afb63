# Xids that never end in the regular way do not stay in the shared snapshot:
# those that a transaction takes behind xact.c's back, those that a backend still
# has when it exits, and those that vanish from a PGPROC.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node('node');
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $count = 'SELECT count(*) FROM t';

sub check
{
	my ($name) = @_;
	my $writer = open_writer($node, 1);

	commit_something($node);
	like(
		$node->safe_psql('postgres', "SELECT test_snapshot_shape(), ($count)"),
		qr/^1 xids, 1 subxids(, sorted)?\|0$/,
		"$name: only a later writer is running");
	is($writer->query_safe("COMMIT; $count; TRUNCATE t"), 2, "$name: it loses no row");
	$writer->quit;
	return;
}

# The end of these transactions leaves xmax short of their subxids.
for my $end ('COMMIT', 'ROLLBACK', q{PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'})
{
	for my $wasted (10, 1000)
	{
		$node->safe_psql('postgres', "BEGIN; SELECT test_waste_xids($wasted); $end");
		check("$wasted wasted before " . $end =~ s/ .*//r);
	}
}

# The queue is full of what ended transactions have left, when as many begin.
my @sessions = map { session($node) } 1 .. 18;
$_->query_safe('BEGIN; SELECT pg_current_xact_id()') for @sessions;
$_->query_safe('SELECT test_waste_xids(300)') for @sessions;
$_->query_safe('COMMIT') for @sessions;
$_->query_safe('BEGIN; SAVEPOINT s; INSERT INTO t VALUES (1)') for @sessions;
commit_something($node);
is($node->safe_psql('postgres', $count), 0, 'writers behind a full queue are running');
$_->query_safe('COMMIT') for @sessions;
is($sessions[0]->query_safe("$count; TRUNCATE t"), 18, 'and lose no row');
$_->quit for @sessions;
check('a full queue');

my $pid = $node->safe_psql('postgres', 'SELECT pg_backend_pid() FROM test_exit_with_xid()');
wait_until(sub { !kill 0, $pid }) or die 'the backend did not exit';
check('an exit with an xid');

# This xid leaves its PGPROC too, but it is not lost.
$node->safe_psql(
	'postgres', q{
	BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION 'p';
	SELECT pg_current_xact_id(); ROLLBACK PREPARED 'p'});
is(stats($node)->{state}, 'active', 'a backend goes on after PREPARE');

served_cleanly($node);

# A top-level xid that vanishes from its PGPROC never ends.  Only the incremental
# strategy would keep it, and that gives up before it shows or overruns anything.
my $drop = 'DO $$ BEGIN FOR i IN 1..%d LOOP PERFORM test_drop_xid(); COMMIT; END LOOP; END $$;';
for my $case (
	[ 'BEGIN; INSERT INTO t VALUES (1); SELECT test_take_top_xid(); COMMIT', 'took a second' ],
	[ sprintf($drop, 100) . 'INSERT INTO t VALUES (1)', 'seem to be running' ],
	[ sprintf($drop, 5000) . 'INSERT INTO t VALUES (1)', 'seem to have begun' ])
{
	my ($sql, $cause) = @$case;
	my $offset = -s $node->logfile;
	my $reader = session($node, 'SET snapcache.verify_rate = 0');

	$node->safe_psql('postgres', "SET snapcache.verify_rate = 0; $sql");
	is($reader->query_safe($count), 1, "$cause: the commit shows");
	commit_something($node);
	is($reader->query_safe("SELECT pg_snapshot_xip(pg_current_snapshot()); TRUNCATE t"),
		'', 'and nothing is left running');
	is(counter($reader, 'state'), incremental() ? 'suspended' : 'active', 'the state');
	is( scalar(
			() = slurp_file($node->logfile, $offset) =~
			  /LOG: .*lost track.*\n.*DETAIL: .*$cause.*\n.*HINT: .*rebuild/g),
		incremental() ? 1 : 0,
		'the log has cause and remedy');
	$reader->quit;
	$node->restart;
}

# A hook can't complete the suspension.  That waits for the end of its backend's
# transaction, and meanwhile others must get right answers.
my $unverified = 'SET snapcache.verify_rate = 0';
my ($culprit, $reader) = map { session($node, $unverified) } 1, 2;

$culprit->query_safe('BEGIN; SELECT pg_current_xact_id(); SELECT test_take_top_xid()');
is($reader->query_safe("INSERT INTO t VALUES (1); $count"),
	1, 'a commit shows while a suspension is pending');
$culprit->query_safe('COMMIT; TRUNCATE t');
$_->quit for $culprit, $reader;
$node->restart;

# The suspension is logged after a commit, which must stand.
is( $node->safe_psql(
		'postgres', qq{$unverified; SELECT test_disturb_log('lost track', 'error') \\gset
		BEGIN; INSERT INTO t VALUES (1); SELECT test_take_top_xid() \\gset
		COMMIT; $count; TRUNCATE t}),
	1,
	'a failure to log it fails no commit');
$node->restart;

my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
($culprit, $reader, my $writer) = map { session($node, $unverified) } 1 .. 3;

$culprit->query_safe(sprintf($drop, 100) . "SELECT test_pause_after_commits('$gate')");
$writer->query_safe('BEGIN; INSERT INTO t VALUES (1)');
append_to_file($gate, '');
send_query($culprit, 'SELECT pg_current_xact_id()');
wait_for_file("$gate.paused");
$reader->query_safe($count);
unlink "$gate.paused" or die "could not remove $gate.paused: $!";
is($writer->query_safe("COMMIT; $count"), 1, 'a writer that found no room loses no row');
$_->quit for $culprit, $reader, $writer;

done_testing();
