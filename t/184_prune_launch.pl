# A worker runs only where there is something to pass.  There are no more than
# snapcache.prune_max_workers, and databases take turns.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "log_min_messages = debug1\nsnapcache.prune_max_workers = 2\n");
my @databases = map { "d$_" } 1 .. 5;

sub set
{
	my ($name, $value) = @_;

	$node->safe_psql('postgres', "ALTER SYSTEM SET $name = $value; SELECT pg_reload_conf()");
	wait_until(sub { $node->safe_psql('postgres', "SHOW $name") eq $value });
	return;
}

# The most workers at once, from a place in the log on
sub most_workers
{
	my ($offset) = @_;
	my ($now, $most) = (0, 0);

	for my $event (slurp_file($node->logfile, $offset) =~ /(starting(?= background worker process "snapcache pruner")|pruner gives up its place)/g)
	{
		$now += $event eq 'starting' ? 1 : -1;
		$most = $now if $now > $most;
	}
	return $most;
}

# Give every chance to start a worker, and return how many ran.
sub workers_for_changes
{
	wait_until(sub { pruners($node) == 0 });
	my $offset = -s $node->logfile;

	$node->safe_psql('d1', 'UPDATE hot SET n = n + 1; SELECT pg_sleep(0.02);' x 20);
	return most_workers($offset);
}

for my $database (@databases)
{
	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->safe_psql($database, 'CREATE EXTENSION snapcache');
	hot_table($node, 'hot', $database);
}
is(workers_for_changes(), 0, 'with nothing old, no worker starts');

my $holder = reader_in($node, 'd2');
is(workers_for_changes(), 0, 'nor for a reader of another database');
$holder->quit;

$holder = $node->background_psql('d1');
$holder->query_safe(STRICT);
is(workers_for_changes(), 0, 'nor for one that cannot be passed');
$holder->quit;

set('snapcache.enabled', 'off');
$holder = reader_in($node, 'd1');
is(workers_for_changes(), 0, 'nor with snapcache.enabled off');
like(reason_of($node, 'hot', 'd1'), qr/"snapcache.enabled" is off/, 'as the view says');
set('snapcache.enabled', 'on');
catches_up($node, 'hot', 40, 'with it on, one catches up', 'd1');
$holder->quit;
ok(wait_until(sub { pruners($node) == 0 }), 'and exits when the reader has gone');

# All databases are busy all the time.
my %writers = map { $_ => $node->background_psql($_) } @databases;
$_->set_query_timer_restart for values %writers;
for my $limit (2, 1)
{
	set('snapcache.prune_max_workers', $limit);
	my $offset = -s $node->logfile;
	my @readers = map { reader_in($node, $_) } @databases;
	my %goal = map { $_ => removed($node, 'hot', $_) + 10 } @databases;
	my $reasons = '';

	wait_until(
		sub {
			for my $database (@databases)
			{
				my ($removed, $reason) = split /\|/,
				  $writers{$database}->query_safe('UPDATE hot SET n = n + 1; SELECT removed, reason FROM snapcache_pruning'), 2;

				$reasons .= $reason;
				delete $goal{$database} if $removed >= ($goal{$database} // 0);
			}
			my $turns = () = slurp_file($node->logfile, $offset) =~ /starting background worker process "snapcache/g;
			return !%goal || $turns > 4 * @databases;
		}) or note 'timed out';
	is(join(' ', sort keys %goal), '', "with $limit at a time, each database has its turn");
	like($reasons, qr/waits for its turn; increase "snapcache.prune_max_workers"/, 'the view says that it waits');
	is(most_workers($offset), $limit, 'there are no more workers than that');
	$_->quit for @readers;
	wait_until(sub { pruners($node) == 0 });
}
$_->quit for values %writers;

# A writer holds every database, without being connected to it.
$holder = session($node, 'BEGIN; SELECT pg_current_xact_id()');
for my $sql ('CREATE DATABASE copy TEMPLATE d1', 'DROP DATABASE d1')
{
	wait_until(sub { $node->safe_psql('d1', 'UPDATE hot SET n = 0'); pruners($node) == 1 });
	is(errors_of($node, $sql), '', "a worker does not hold up $sql");
}
$holder->quit;

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->restart;
$holder = reader_in($node, 'd2');
churn($node, 'hot', 'd2');
ok(wait_until(sub { reason_of($node, 'hot', 'd2') =~ /increase "max_worker_processes"/ }), 'the view says if no slot is free');
is(scalar(() = slurp_file($node->logfile) =~ /no background worker slot is free/g), 1, 'and so does the log, once');
$holder->quit;

done_testing();
