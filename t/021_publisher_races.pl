
# Things that happen while the shared snapshot is being written or built.
#
# needs: injection-points

use strict;
use warnings FATAL => 'all';

use SnapcachePause;
use SnapcacheTest;
use Test::More;

# A statement that is sampled would wait for the lock that this test keeps held.
my $node = new_node(
	'node',
	conf => q{
snapcache.single_flight = on
snapcache.sample = off
});
load_test_module($node);
attach_pauses($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $count = 'SELECT count(*) FROM t';
my $committer = counter_session($node);
my @readers = map { session($node, $count) } 1 .. 3;
my @pids = map { $_->query_safe('SELECT pg_backend_pid()') } @readers;
my $watch = counter_session($node);
$watch->query_safe(q{BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT test_is_waiting(0, '')});
wait_until_waiting($watch, 'nothing', 0);
counter($watch, 'waits');

# A publisher stops in mid-write.  Readers sleep; they don't spin or go ahead.
my $publisher = session($node, $count);
my $pid = $publisher->query_safe('SELECT pg_backend_pid()');
my $sql = 'INSERT INTO t VALUES (1)';
unless (incremental())
{
	$committer->query_safe($sql);
	$sql = 'SELECT';
}
my $paused = pause_in($publisher, $pid, 'publishing', $sql);
my $event = incremental() ? 'ProcArray' : 'SnapcacheBuild';
is(scalar(grep { blocks_on($watch, $readers[$_], $pids[$_], "$count;", $event) } 0 .. 2),
	3, 'readers sleep while the shared snapshot is half written');
resume($paused);
is($_->query_safe(''), 1, 'and then see the commit') for @readers;
is(counter($watch, incremental() ? 'fallbacks_locked' : 'waits'),
	3, 'which is counted');

$watch->query_safe('COMMIT; SELECT snapcache_reset()');
$_->query_safe($count) for @readers;
is(counter($watch, 'fallbacks_locked + waits'), 0, 'the fast path is back');
$publisher->quit;

# The rest concerns builders, which only the rebuild strategy has.
my $rows = 1;
for my $signal (incremental() ? () : ('INT', 'TERM'))
{
	my $builder = $node->background_psql('postgres', on_error_stop => 0);
	$pid = $builder->query_safe('SELECT pg_backend_pid()');
	$watch->query_safe(
		'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT snapcache_reset()');
	$committer->query_safe('INSERT INTO t VALUES (1)');
	$rows++;

	my $offset = -s $node->logfile;
	$paused = pause_in($builder, $pid, 'building', 'SELECT pg_sleep(600)');
	send_query($readers[0],
		"BEGIN ISOLATION LEVEL SERIALIZABLE; $count; COMMIT");
	send_query($_, $count) for @readers[ 1, 2 ];
	ok(wait_until_waiting($watch, 'SnapcacheBuild', 3), 'three wait for one');
	is( $watch->query_safe(
			q{SELECT count(*) FROM pg_stat_activity
			  WHERE wait_event_type = 'LWLock' AND wait_event = 'SnapcacheBuild'}),
		3,
		'as pg_stat_activity shows');

	kill $signal, $pid;
	resume($paused);
	$node->wait_for_log(qr/canceling statement|terminating connection/, $offset);
	is($_->query_safe(''), $rows, "they outlive a builder that gets SIG$signal")
	  for @readers;
	is(counter($watch, 'misses, waits'), '1|3', 'on the strength of one scan');

	$watch->query_safe('COMMIT');
	$builder->{run}->kill_kill;
}

unless (incremental())
{
	# What a waiter waited for is out of date by the time that it wakes, and the
	# next builder is at work already.
	($pid, my $waiter, my $next) = @pids;
	$watch->query_safe(
		'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT snapcache_reset()');
	$committer->query_safe('INSERT INTO t VALUES (1)');
	$paused = pause_in($readers[0], $pid, 'building', 'SELECT');
	my $woken = arm($waiter, 'copying');
	send_query($readers[1],
		"BEGIN ISOLATION LEVEL REPEATABLE READ; $count; COMMIT");
	ok(wait_until_waiting($watch, 'SnapcacheBuild', 1), 'one waits');
	resume($paused);
	wait_for_file($woken);
	$committer->query_safe('INSERT INTO t VALUES (1)');
	$paused = pause_in($readers[2], $next, 'building', 'SELECT');
	resume($woken);
	wait_until(sub { counter($watch, q{misses + test_count_waiting('SnapcacheBuild')}) > 1 });
	is(counter($watch, 'misses, waits'), '2|1', 'then scans, with no second wait');
	resume($paused);
	is($readers[1]->query_safe(''), $rows + 2, 'and takes no outdated result');
	$watch->query_safe('COMMIT');

	# Without single flight nobody waits for a builder.
	$node->append_conf('postgresql.conf', 'snapcache.single_flight = off');
	$node->reload;
	$node->poll_query_until('postgres', 'SHOW snapcache.single_flight', 'off')
	  or die 'the reload had no effect';
	$committer->query_safe('INSERT INTO t VALUES (1)');
	$paused = pause_in($readers[0], $pid, 'building', 'SELECT');
	is($readers[1]->query_safe($count), $rows + 3, 'single_flight = off');
	resume($paused);
}

served_cleanly($node);
$_->quit for @readers, $committer, $watch;

done_testing();
