
# Horizons are computed without looking at idle connections, and come out as
# core's do.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	streaming => 1,
	conf => q{
snapcache.strategy = incremental
snapcache.verify_rate = 0
snapcache.sample = off
snapcache.debug_sweep_idle_visits = 4
max_connections = 100
});
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE DATABASE other');

# More than one word of bits, with gaps among their PGPROCs
my @idle = map { session($node) } 0 .. 4;
my $failed = $node->background_psql('postgres', on_error_stop => 0);
push @idle, map { session($node) } 5 .. 71;
$_->quit for splice(@idle, 20, 2), splice(@idle, 40, 1);
my $asker = session($node);
my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ';
my $xmin = 'SELECT pg_snapshot_xmin(pg_current_snapshot())';

sub next_xid
{
	return $node->safe_psql('postgres', 'SELECT pg_current_xact_id()') + 1;
}

# The horizon, after enough of them to mark idle backends
sub horizon
{
	$asker->query_safe('SELECT count(test_horizon()) FROM generate_series(1, 4)');
	return $asker->query_safe('SELECT test_horizon()');
}

my $old = next_xid();
my $next = next_xid();
is(horizon(), $next, 'nothing is open');

# A horizon looks at one to about 80 idle backends.
my $pid = $idle[30]->query_safe('SELECT pg_backend_pid()');
$asker->query_safe('SET snapcache.debug_sweep_idle_visits = 16384');
$idle[30]->query_safe('SET snapcache.debug_sweep_idle_visits = 16384');
$asker->query_safe("SELECT test_plant_xmin($pid, $old)");
is(horizon(), $old, 'below the threshold an idle backend is looked at');
$asker->query_safe('SELECT count(test_horizon()) FROM generate_series(1, 16384)');
is($asker->query_safe('SELECT test_horizon()'), $next, 'past it, not');
is($asker->query_safe('SET snapcache.enabled = off; SELECT test_horizon(); RESET ALL'),
	$old, 'unless the cache is off');
$asker->query_safe("SELECT test_plant_xmin($pid, 0)");

my @wrong;
for my $session (@idle)
{
	my $held = $session->query_safe("$begin; $xmin");

	$asker->query_safe('SELECT pg_current_xact_id()');
	push @wrong, $held
	  if $asker->query_safe('SELECT test_horizon()') != $held || horizon() != $held;
	$session->query_safe('COMMIT');
}
is("@wrong", '', 'a backend that wakes up counts, wherever it is, and through markings');

$old = $idle[50]->query_safe(q{BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'p'});
is($asker->query_safe('SELECT test_horizon()'), $old, 'a prepared transaction counts');
$idle[50]->query_safe(q{COMMIT PREPARED 'p'});

# An abort that leaves snapshots registered advertises their xmin again.
$pid = $failed->query_safe('SELECT pg_backend_pid()');
$old = $failed->query_safe("$begin; $xmin; DECLARE c CURSOR FOR SELECT FROM t");
$failed->query('nonsense');
$next = next_xid();
is(horizon(), uncached($node, 'SELECT test_horizon()'), 'a failed transaction counts as for core');
is(horizon(), $old, 'which is with its old xmin');
$failed->query('ROLLBACK');
horizon();
$asker->query_safe("SELECT test_plant_xmin($pid, $old)");
is($asker->query_safe('SELECT test_horizon()'), $next, 'after a rollback it is idle');
$asker->query_safe("SELECT test_plant_xmin($pid, 0)");
$failed->quit;

# A snapshot outside any transaction
my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
my $leaving = splice @idle, 30, 1;
$leaving->query_safe("SELECT test_pause_at_exit('$gate')");
$old = horizon();
append_to_file($gate, '');
$leaving->quit;
wait_for_file("$gate.paused");
next_xid();
is($asker->query_safe('SELECT test_horizon()'), $old, 'a snapshot outside a transaction counts');
is(horizon(), $old, 'through markings too');
unlink "$gate.paused" or die "could not remove $gate.paused: $!";
$node->poll_query_until('postgres', "SELECT test_horizon() > $old")
  or die 'the backend did not exit';

# Pruning asks for a new horizon whenever its own xmin has moved.
my $holder = $idle[10];
$holder->query_safe("$begin; SELECT");
my $deleter = next_xid() - 1;
my $removable = "SELECT test_is_removable('t', $deleter)";
next_xid();
is($asker->query_safe($removable), 'f', 'an old snapshot holds back pruning');
next_xid();
is(needs_no_lock($node, $asker, $removable), 'f', 'which then needs no new horizon');

$idle[11]->query_safe("$begin; SELECT");
$holder->query_safe("COMMIT; $begin; SELECT");
next_xid();
is($asker->query_safe($removable), 't', 'until it is given up');
$_->query_safe('COMMIT') for $holder, $idle[11];

my $stranger = $node->background_psql('other');
$stranger->query_safe("$begin; SELECT");
for my $round (1, 2)
{
	$deleter = next_xid() - 1;
	is($asker->query_safe("SELECT test_is_removable('t', $deleter)"),
		't', "a snapshot in another database does not, round $round");
}

$stranger->query_safe('COMMIT');

# A walsender sets its xmin in no transaction, and leaves it when it exits.
my $standby = new_standby($node, 'standby',
	conf => "hot_standby_feedback = on\nwal_receiver_status_interval = 1s");
my $query = session($standby);
$node->wait_for_catchup($standby);
$old = $query->query_safe("$begin; $xmin");
$node->poll_query_until('postgres', "SELECT backend_xmin = '$old' FROM pg_stat_replication")
  or die 'no feedback arrived';
$deleter = next_xid() - 1;
$removable = "SELECT test_is_removable('t', $deleter)";
is(horizon(), $old, "a standby's feedback counts");
next_xid();
is($asker->query_safe($removable), 'f', 'and holds back pruning');

$standby->stop('immediate');
$query->{run}->kill_kill;
$node->poll_query_until('postgres', "SELECT test_horizon() > $deleter")
  or die 'the walsender did not exit';
next_xid();
ok(wait_until(sub { $asker->query_safe($removable) eq 't' }), 'until its walsender exits');

served_cleanly($node);
$_->quit for @idle, $asker, $stranger;

done_testing();
