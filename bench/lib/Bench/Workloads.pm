# The workloads and their targets; docs/benchmarks.md describes them.
#
#   clients    one result for each count; scaled unless fixed_clients is set
#   solo       one client, measured as take_solo_rounds() in Bench::Turns says
#   mix        files of bench/scripts, with weights
#   scale      pgbench -N at this scale, in place of a mix
#   setup      SQL to run before the background connections open
#   idle       idle connections
#   writers    open writers, each with "subxacts" subtransactions
#   prepared   prepared transactions, each with "subxacts" subtransactions
#   churn      update every row once, after the writers have opened, in
#              "shuffled" or "id" order
#   churn_gap  xids to use up after each of those updates, which take two
#   standby    run the load on a standby
#   write_rate writes a second on the primary while the load runs
#   versus     compare each server not with stock but with itself, set up with
#              these changes
#   targets    least ratio by strategy, or by strategy and major
#   majors     the only major versions that have it
#   extra      run only on request
#   scenario   measure not throughput but this, of Bench::Scenario; the targets
#              are then greatest ratios, and other keys are the scenario's own
#   baseline   the server that a scenario compares with, if not stock
package Bench::Workloads;

use strict;
use warnings FATAL => 'all';

use Exporter   qw(import);
use List::Util qw(max pairkeys);
use POSIX      qw(ceil);

our @EXPORT_OK = qw(workload workload_groups workload_majors settings_for);

my %SETTINGS = (
	shared_buffers => '1GB',
	synchronous_commit => 'off',
	fsync => 'off',
	autovacuum => 'off',
	max_connections => 1200);

my %DEFAULTS = (
	rows => 500_000,
	clients => [16],
	mix => [qw(point@9 write@1)],
	churn_gap => 0,
	idle => 0,
	writers => 0,
	prepared => 0,
	settings => {},
	targets => {});

my @NO_LOSS =
  (targets => { map { $_ => 'no loss' } qw(rebuild incremental observing assisting) });
my @WRITERS = (writers => 1000, subxacts => 4);
my @VERSUS_NONE = (versus => { writers => 0 }, versus_name => 'no writers');
my @IDLE = (idle => 5000, settings => { max_connections => 5200 });
my @RANGES = (churn => 'shuffled', mix => [qw(range@19 write@1)]);
my @OVERFLOW = (writers => 1, subxacts => 100, @RANGES);
my @BATCH = (@OVERFLOW, subxacts => 50_000);
my @ON_STANDBY = (standby => 1, mix => ['range@1']);
my @AGED = (extra => 1, churn_gap => 8, targets => { observing => 'no loss' });
my @ROOM = (observing => 2, 'observing 15' => 2.6, 'observing 16' => 2.6);
my @BATCH_ROOM = (observing => 2, 'observing 15' => 2.6, 'observing 16' => 2.6);
my @DUMP = (
	scenario => 'backend-time',
	standby => 1,
	statement => "COPY items TO '/dev/null'");
my @RESOLVING = (
	scenario => 'backend-time',
	baseline => 'observing',
	writers => 1,
	subxacts => 250,
	targets => { assisting => 1.03 });
my @THRESHOLD = (
	majors => [15],
	settings => { old_snapshot_threshold => '60min' },
	versus => { settings => { old_snapshot_threshold => -1 } },
	versus_name => 'threshold off');
my @REPLAY = (
	scenario => 'replay',
	rows => 0,
	standby => 1,
	writers => 1000,
	subxacts => 30,
	targets => { incremental => 1.2 });
my @DELETED = (
	scenario => 'deleted-rows',
	rows => 100_000,
	standby => 1,
	writers => 1,
	targets => { incremental => 1.03 });
my @GROWTH = (
	@IDLE,
	scenario => 'table-growth',
	rows => 0,
	mix => ['wide@1'],
	fixed_clients => 1,
	updates => 8000);

my @WORKLOADS = (
	'one-client' => {
		clients => [1],
		fixed_clients => 1,
		solo => 1,
		mix => [qw(point@1 write@1)],
		@NO_LOSS
	},
	'simple-update' => { scale => 20, clients => [ 32, 80 ], @NO_LOSS },
	'scale-100' =>
	  { scale => 100, clients => [ 32, 80 ], fixed_clients => 1 },
	'idle' => { @IDLE, targets => { incremental => 1.06 } },
	'idle-vs-none' => {
		@IDLE,
		versus => { idle => 0 },
		versus_name => 'none idle',
		targets => { incremental => 0.97 }
	},
	'open-writers' => {
		@WRITERS,
		targets => { rebuild => 1.15, incremental => 1.25, assisting => 'no loss' }
	},
	'writers-vs-none' =>
	  { @WRITERS, @VERSUS_NONE, targets => { incremental => 0.97 } },
	'foreign-keys' => {
		@WRITERS, @VERSUS_NONE,
		rows => 100_000,
		setup =>
		  'CREATE TABLE links (a int REFERENCES items, b int REFERENCES items)',
		mix => ['foreign-keys@1'],
		targets => { incremental => 0.95 }
	},
	'row-locks' => {
		@WRITERS, @VERSUS_NONE,
		mix => ['row-locks@1'],
		targets => { incremental => 0.95 }
	},
	'standby-writers' => {
		@WRITERS, @VERSUS_NONE,
		subxacts => 30,
		standby => 1,
		write_rate => 1000,
		mix => ['point@1'],
		targets => { incremental => 0.93 }
	},
	'open-writers-update' => {
		@WRITERS,
		scale => 20,
		clients => [32],
		targets => { incremental => 1.25 }
	},
	'fresh-rows' => { @WRITERS, @RANGES, targets => { incremental => 1.4 } },
	'overflow' => {
		@OVERFLOW,
		targets =>
		  { @ROOM, incremental => 2.6, assisting => 2.6, 'assisting 15' => 4 }
	},
	'batch-overflow' => { @BATCH, targets => {@BATCH_ROOM} },
	'overflow-tuned' => {
		@OVERFLOW,
		majors => [ 17, 18 ],
		settings => { subtransaction_buffers => '64MB' },
		targets => { incremental => 1.2 }
	},
	'overflow-standby' => {
		@OVERFLOW, @ON_STANDBY,
		targets => { @ROOM, incremental => 2.6, assisting => 2.6 }
	},
	'batch-overflow-standby' =>
	  { @BATCH, @ON_STANDBY, targets => {@BATCH_ROOM} },
	'overflow-busy-standby' => {
		@OVERFLOW, @ON_STANDBY,
		extra => 1,
		write_rate => 1000,
		targets => {@ROOM}
	},
	'batch-overflow-busy-standby' => {
		@BATCH, @ON_STANDBY,
		extra => 1,
		write_rate => 1000,
		targets => {@BATCH_ROOM}
	},
	'overflow-aged' => { @OVERFLOW, @AGED },
	'batch-overflow-aged' => { @BATCH, @AGED },
	'savepoints' => { mix => ['savepoints@1'], @NO_LOSS },
	'overflow-cliff' => {
		@OVERFLOW,
		extra => 1,
		versus => { subxacts => 60 },
		versus_name => '60 subxacts'
	},
	'overflow-in-order' => {
		@OVERFLOW,
		extra => 1,
		churn => 'id',
		targets => { observing => 'no loss', assisting => 'no loss' }
	},
	'overflow-large' =>
	  { @OVERFLOW, extra => 1, subxacts => 5000, targets => { assisting => 'no loss' } },
	'big-batch' => {
		writers => 1,
		subxacts => 50_000,
		targets => { incremental => 'no loss', assisting => 'no loss' }
	},
	'old-snapshot-read' => {
		@THRESHOLD,
		clients => [8],
		mix => ['point@1'],
		targets => { rebuild => 0.97, incremental => 0.97 }
	},
	'old-snapshot-report' => {
		@THRESHOLD,
		clients => [4],
		mix => ['report@1'],
		targets => { rebuild => 0.95, incremental => 0.95 }
	},
	'replay-oldest' => {@REPLAY},
	'replay-random' => { @REPLAY, shuffled => 1 },
	'restart' => {
		scenario => 'restart',
		rows => 0,
		prepared => 10_000,
		subxacts => 60,
		settings => { max_prepared_transactions => 10_000 },
		targets => { incremental => 1.5 }
	},
	'deleted-rows-4' => { @DELETED, writers => 4 },
	'deleted-rows-100' => { @DELETED, writers => 100 },
	'deleted-rows-1000' => { @DELETED, writers => 1000 },
	'deleted-rows-4-subxacts' => { @DELETED, deleting_subxacts => 4 },
	'deleted-rows-1000-subxacts' => { @DELETED, deleting_subxacts => 1000 },
	'deleted-rows-far-apart' => {
		@DELETED,
		deleting_subxacts => 1000,
		xids_apart => 1000,
		targets => { incremental => 0.03 }
	},
	'dump-scattered' => { @BATCH, @DUMP },
	'dump-in-order' => { @BATCH, @DUMP, churn => 'id' },
	'resolving-scan' => {
		@RESOLVING,
		load => 'CREATE TABLE loaded AS SELECT generate_series(1, 2 * :rows)',
		statement => 'SELECT count(*) FROM loaded'
	},
	'resolving-inserts' => {
		@RESOLVING,
		rows => 0,
		settings => { max_connections => 5000 },
		statement => "DO 'BEGIN FOR i IN 1 .. 10000 LOOP "
		  . "INSERT INTO held VALUES (i); COMMIT; END LOOP; END'"
	},
	'resolving-points' => {
		@RESOLVING,
		settings => { max_connections => 10_000 },
		statement => 'SELECT v FROM items WHERE id = 1',
		repeat => 200,
		begin_each => 1
	},
	'table-growth-1' => { @GROWTH, clients => [1] },
	'table-growth-16' => { @GROWTH, clients => [16] });
my %WORKLOADS = @WORKLOADS;

# The workloads by group: throughput, extra, scenarios, and each scenario.
sub workload_groups
{
	my %groups;
	for my $name (pairkeys @WORKLOADS)
	{
		my $w = $WORKLOADS{$name};
		push @{ $groups{$_} }, $name
		  for $w->{scenario} ? ('scenarios', $w->{scenario})
		  : $w->{extra}      ? 'extra'
		  :                    'throughput';
	}
	return %groups;
}

# The major versions that have this workload, or none if all do.
sub workload_majors
{
	my ($name) = @_;
	return @{ ($WORKLOADS{$name} // {})->{majors} // [] };
}

# A workload, sized by the options.  Without a name, the defaults.
sub workload
{
	my ($opt, $name) = @_;
	my %w = (%DEFAULTS, $name ? %{ $WORKLOADS{$name} } : (), name => $name);
	$w{clients} =
	  [ map { ceil($_ * $opt->{'scale-clients'}) } @{ $w{clients} } ]
	  if !$w{fixed_clients};
	$w{subxacts} &&= $opt->{subxacts} // $w{subxacts};
	if ($opt->{smoke})
	{
		$w{$_} &&= ceil($w{$_} / 100)
		  for qw(rows scale idle writers prepared updates xids_apart);
		$w{subxacts} /= 100 if ($w{subxacts} // 0) > 1000;
	}
	return \%w;
}

# The settings of a server of this variant under this workload.
sub settings_for
{
	my ($opt, $w, $variant) = @_;
	my %settings = (%SETTINGS, %{ $w->{settings} });

	# Only scaled-up client counts need more than the stated limit.
	$settings{max_connections} = max($settings{max_connections},
		$w->{idle} + $w->{writers} + 2 * max(@{ $w->{clients} }) + 10);
	return { %settings, %{ $opt->{set} }, %{ $variant->{settings} } };
}

1;
