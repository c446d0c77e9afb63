# The workloads of Bench::Pruning, and their targets.  Besides the keys of Bench::Workloads:
#
#   listed        the hot tables, as the text of an array
#   age           transactions to run before the measurement; "ten_times" as many
#   holders       the kinds of Bench::Holder, by default all; --holders chooses among them
#   stock         those beside which a stock server is measured too
#   same_holder   the baseline has the holder too
#   late          list the tables only after ageing, and then run for so many seconds
#   unlisted      list nothing, and set snapcache.prune to "all"
#   follower      have a standby, with these arguments of Bench::Follower
#   queue_system  run this, of bench/queues, in place of pgbench
#   cold_tables   SQL to run after the set-up, outside a transaction
#   before        SQL to run once the holder has begun
#   bulk          measure not throughput but the worker's reads after this statement
#   timeline      or draw the rate, with so many seconds before, with and after a dump
#   targets       the least ratio by holder, and for any "other"
package Bench::PruningLoads;

use strict;
use warnings FATAL => 'all';

use Exporter   qw(import);
use List::Util qw(pairkeys);

our @EXPORT_OK = qw(pruning_load pruning_names);

sub queue
{
	my ($waiting) = @_;
	return (
		mix => ['queue@1'],
		listed => '{jobs}',
		age => 50_000,
		setup => "CREATE TABLE jobs (id bigserial PRIMARY KEY, payload text);
			INSERT INTO jobs (payload) SELECT 'a job' FROM generate_series(1, $waiting)");
}

# SQL that runs a statement for each cold table, whose name it has as %s
sub for_cold_tables
{
	my ($count, $statement) = @_;
	return "DO \$\$ BEGIN FOR i IN 1 .. $count LOOP EXECUTE format('$statement', 'cold' || i); COMMIT; END LOOP; END \$\$";
}

# 100 hot rows, after so many pages of cold ones, among so many more tables
sub corner
{
	my ($pages, $tables) = @_;
	return (
		mix => ['corner@1'],
		listed => '{' . join(',', 'corner', map { "cold$_" } 1 .. $tables) . '}',
		age => 100_000,
		holders => ['dump'],
		cold_tables => for_cold_tables($tables, 'CREATE TABLE %s AS SELECT 0 AS n'),
		setup => "CREATE TABLE corner (id int, n int DEFAULT 0, filler text) WITH (fillfactor = 10);
			ALTER TABLE corner ALTER filler SET DEFAULT repeat('x', 500);
			COPY corner (id) FROM PROGRAM 'seq -$pages 1 -1' (FREEZE);
			ALTER TABLE corner RESET (fillfactor), ADD PRIMARY KEY (id);
			INSERT INTO corner SELECT generate_series(1, 100), 0, ''");
}

sub real_queue
{
	my ($system, $table) = @_;
	my @load = (queue_system => $system, listed => "{$table}", unlisted => 1, age => 30_000);
	return (
		$system => { @load, holders => [qw(none idle-writer)], stock => ['idle-writer'] },
		"$system-standby" =>
		  { @load, follower => { feedback => 'on' }, holders => ['standby-report'], stock => ['standby-report'] });
}

my @HOT_ROWS = (
	mix => [],
	options => [qw(-b tpcb-like)],
	listed => '{pgbench_branches,pgbench_tellers}',
	age => 100_000);
my @LONG = (holders => ['dump'], ten_times => 1);
my @ALONE = (none => 0.98);
my @STANDBY = (queue(20), follower => { feedback => 'on' }, holders => ['standby-dump']);

my @LOADS = (
	'hot-rows' => { @HOT_ROWS, stock => ['pg_dump'], targets => { @ALONE, other => 0.9 } },
	'hot-rows-late' => { @HOT_ROWS, holders => ['dump'], late => 10, targets => { other => 0.85 } },
	'hot-rows-long' => { @HOT_ROWS, @LONG },
	'queue' => {
		queue(1000),
		stock => ['pg_dump'],
		targets => { @ALONE, 'idle-writer' => 0.8, prepared => 0.8, overlap => 0.4, other => 0.55 }
	},
	'queue-long' => { queue(1000), @LONG },
	'queue-timeline' => { queue(1000), timeline => [ 8, 24, 8 ] },
	'long-queue' => { queue(20_000), holders => ['pg_dump'] },
	'short-queue' => { queue(20), targets => { @ALONE, other => 0.8 } },
	'short-queue-long' => { queue(20), @LONG },
	'corner' => { corner(1, 0) },
	'corner-of-10gb' => { corner(1_310_720, 0) },
	'corner-of-1000-tables' => { corner(1, 999) },

	'standby-queue' => {
		@STANDBY,
		holders => [qw(none idle-writer standby-dump standby-pg_dump standby-report)],
		stock => [qw(none standby-report)],
		targets => { other => 0.7 }
	},
	'standby-queue-async' => { @STANDBY, settings => { synchronous_commit => 'off' } },
	'standby-queue-reads' => { @STANDBY, follower => { feedback => 'on', reads => 1000 } },
	'standby-no-feedback' =>
	  { @STANDBY, follower => { feedback => 'off' }, holders => ['idle-writer'], targets => { other => 0.8 } },
	'standby-hot-rows' =>
	  { @HOT_ROWS, follower => { feedback => 'on' }, holders => ['standby-report'], targets => { other => 0.85 } },

	'cold-rows' => {
		@HOT_ROWS,
		options => ['-N'],
		scale => 100,
		listed => '{pgbench_accounts}',
		unlisted => 1,
		holders => ['dump'],
		same_holder => 1,
		targets => { other => 0.98 }
	},
	'bulk-update' => { corner(262_144, 0), unlisted => 1, bulk => 'UPDATE corner SET n = n + 1' },
	'corner-of-100000-tables' => {
		corner(1, 100_000),
		listed => '{corner}',
		unlisted => 1,
		before => for_cold_tables(100_000, 'UPDATE %s SET n = n + 1')
	},
	real_queue('graphile-worker', 'graphile_worker._private_jobs'),
	real_queue('pg-boss', 'pgboss.job'));
my %LOADS = @LOADS;

sub pruning_names { return pairkeys @LOADS }

sub pruning_load
{
	my ($opt, $name) = @_;
	my %load = %{ $LOADS{$name} };
	s/(seq -|1 \.\. )\d{3,}/${1}100/ for $opt->{smoke} ? grep { defined } @load{qw(setup cold_tables before)} : ();
	$load{listed} =~ s/,cold101,.*/}/ if $opt->{smoke};
	return \%load;
}

1;
