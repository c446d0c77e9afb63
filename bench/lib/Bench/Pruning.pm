# Throughput beside an old transaction, over that of a stock server with none.
#
# The holder begins, the load runs for "age" transactions, and then that server
# and the one without a holder take turns.
package Bench::Pruning;

use strict;
use warnings FATAL => 'all';

use FindBin;
use List::Util  qw(pairkeys sum0);
use POSIX       qw(ceil);
use Time::HiRes qw(sleep);

use Bench::Holder;
use Bench::Process qw(cpu_ms progress run);
use Bench::Report  qw(median ratios spread beside_csv verdict);
use Bench::Subject;
use Bench::Variants  qw(variant);
use Bench::Workloads qw(workload);

my $CLIENTS = 8;
my @ALL = Bench::Holder::kinds();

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

# 100 hot rows, after so many pages of cold ones, among so many more listed tables
sub corner
{
	my ($pages, $tables) = @_;
	return (
		mix => ['corner@1'],
		listed => '{' . join(',', 'corner', map { "cold$_" } 1 .. $tables) . '}',
		age => 100_000,
		holders => ['dump'],
		setup => "CREATE TABLE corner (id int, n int DEFAULT 0, filler text) WITH (fillfactor = 10);
			ALTER TABLE corner ALTER filler SET DEFAULT repeat('x', 500);
			COPY corner (id) FROM PROGRAM 'seq -$pages 1 -1' (FREEZE);
			ALTER TABLE corner RESET (fillfactor), ADD PRIMARY KEY (id);
			INSERT INTO corner SELECT generate_series(1, 100), 0, '';"
		  . join '', map { "CREATE TABLE cold$_ (id int);" } 1 .. $tables);
}

my @HOT_ROWS = (
	mix => [],
	options => [qw(-b tpcb-like)],
	listed => '{pgbench_branches,pgbench_tellers}',
	age => 100_000);
my @LONG = (holders => ['dump'], ten_times => 1);

# "stock" also measures a stock server beside the holder "pg_dump".
my @LOADS = (
	'hot-rows' => { @HOT_ROWS, stock => 1, target => 0.9 },
	'hot-rows-late' => { @HOT_ROWS, holders => ['dump'], late => 10, target => 0.85 },
	'hot-rows-long' => { @HOT_ROWS, @LONG },
	'queue' => { queue(1000), stock => 1, target => 0.55, writer_target => 0.8, overlap_target => 0.4 },
	'queue-long' => { queue(1000), @LONG },
	'queue-timeline' => { queue(1000), timeline => [ 8, 24, 8 ] },
	'long-queue' => { queue(20_000), holders => ['pg_dump'] },
	'short-queue' => { queue(20), target => 0.8 },
	'short-queue-long' => { queue(20), @LONG },
	'corner' => { corner(1, 0) },
	'corner-of-10gb' => { corner(1_310_720, 0) },
	'corner-of-1000-tables' => { corner(1, 999) });
my %LOADS = @LOADS;

my @COLUMNS = (
	pg => undef,
	workload => '%-21s',
	holder => '%-12s',
	server => '%-8s',
	ratio => '%6.2f',
	min => '%5.2f',
	max => '%5.2f',
	tps => '%6.0f',
	buffers => '%8.0f',
	wal_bytes => '%9.0f',
	table_kb => '%8.0f',
	index_kb => '%8.0f',
	worker_cpu => '%10.3f',
	target => '%6s',
	verdict => '%s');

sub names { return pairkeys @LOADS }

sub start
{
	my ($opt, $load, $name) = @_;
	my $w = {
		%{ workload($opt) },
		%$load,
		scale => $opt->{smoke} ? 1 : 10,
		settings => {
			autovacuum => 'on',
			autovacuum_naptime => '1s',
			max_connections => 100,
			max_prepared_transactions => 1,
			max_wal_size => '8GB'
		}
	};
	$w->{setup} =~ s/seq -\d+/seq -100/ if $opt->{smoke} && $w->{setup};
	$w->{listed} = '{}' if $load->{late};
	my $subject = Bench::Subject->start($opt, $w, variant($name));

	# From here on a scale would mean pgbench -N.
	delete $w->{scale};
	$subject->server->session->query('ANALYZE');
	run([ 'sync', '-f', $subject->server->{folder} ]) if !$opt->{smoke};
	return $subject;
}

sub drive
{
	my ($subject, %arg) = @_;
	my $options = [ @{ $subject->{workload}{options} // [] }, @{ $arg{options} // [] } ];
	return run($subject->pgbench(clients => $CLIENTS, seed => 'time', %arg, options => $options),
		meanwhile => $arg{meanwhile});
}

sub age
{
	my ($opt, $subject) = @_;
	my $w = $subject->{workload};
	drive($subject, transactions => $w->{age} * ($w->{ten_times} ? 10 : 1) / ($opt->{smoke} ? 50 : 1) / $CLIENTS);
	return;
}

# Buffers, bytes of WAL and the pruning worker's seconds, so far
sub totals
{
	my ($subject) = @_;

	# The clients report their statistics as they exit.
	sleep 0.05;
	my $row = $subject->server->session->query(
		q{SELECT blks_hit + blks_read AS buffers, pg_current_wal_insert_lsn() - '0/0' AS wal_bytes,
			(SELECT pid FROM pg_stat_activity WHERE backend_type = 'snapcache pruner') AS pid
		  FROM pg_stat_database WHERE datname = current_database()});
	$row->{worker_cpu} = $row->{pid} ? cpu_ms($row->{pid}) / 1000 : 0;
	return $row;
}

sub take_turn
{
	my ($opt, $subject) = @_;
	my $before = totals($subject);
	my $output = drive($subject, seconds => ceil($opt->{seconds}));
	my $after = totals($subject);
	push @{ $subject->{rates} }, $output =~ /^tps = ([\d.]+)/m;
	$subject->{spent}{transactions} += ($output =~ /actually processed: (\d+)/)[0];

	# A worker exits when it has nothing to do, and the next one counts from zero.
	$before->{worker_cpu} = 0 if ($before->{pid} || 0) != ($after->{pid} || 0);
	$subject->{spent}{$_} += $after->{$_} - $before->{$_} for qw(buffers wal_bytes worker_cpu);
	return;
}

sub report
{
	my ($opt, $load, $subject, %row) = @_;
	my $spent = delete $subject->{spent};
	my $rates = delete $subject->{rates};
	my $sizes = $subject->server->session->query(
		"SELECT sum(pg_relation_size(t)) / 1024 AS table_kb, sum(pg_indexes_size(t)) / 1024 AS index_kb
		 FROM unnest('$load->{listed}'::regclass[]) t");
	Bench::Report->to_file(beside_csv($opt, 'pruning.csv'), @COLUMNS)->add(
		pg => $opt->{pg},
		server => $subject->{variant}{name},
		tps => median(@$rates),
		(map { $_ => $spent->{$_} / $spent->{transactions} } qw(buffers wal_bytes)),
		worker_cpu => $spent->{worker_cpu} / @$rates / ceil($opt->{seconds}),
		%$sizes, %row);
	return;
}

sub target
{
	my ($load, $kind) = @_;
	return 0.98 if $kind eq 'none';
	return $load->{overlap_target} if $kind eq 'overlap' && $load->{overlap_target};
	return ($kind =~ /writer|prepared/ && $load->{writer_target}) || $load->{target};
}

sub compare
{
	my ($opt, $name, $baseline, $server, $kind) = @_;
	my $load = $LOADS{$name};

	progress("$name: $server beside $kind");
	my $subject = start($opt, $load, $server);
	my $holder = Bench::Holder->begin($subject->server, $kind);
	age($opt, $subject);
	if ($load->{late})
	{
		$subject->list_tables($load->{listed});
		drive($subject, seconds => $opt->{smoke} ? 1 : $load->{late});
	}

	my @order = ($subject, $baseline);
	for (1 .. $opt->{pairs})
	{
		take_turn($opt, $_) for @order;
		@order = reverse @order;
	}

	my @ratios = ratios($subject->{rates}, [ @{ $baseline->{rates} }[ -$opt->{pairs} .. -1 ] ]);
	my $target = $server eq 'stock' ? undef : target($load, $kind);
	report(
		$opt, $load, $subject,
		workload => $name,
		holder => $kind,
		spread(ratio => @ratios),
		target => $target,
		verdict => $target && verdict($opt, median(@ratios) >= $target));
	$holder->end;
	$subject->finish;
	return;
}

# The rate in each second, before, during and after a dump
sub timeline
{
	my ($opt, $name) = @_;
	my @phases = map { $opt->{smoke} ? 1 : $_ } @{ $LOADS{$name}{timeline} };
	my @files = map { beside_csv($opt, "$name.$_") } qw(csv svg);
	my $report = Bench::Report->to_file($files[0], server => '%-8s', second => '%6.0f', tps => '%7.0f');

	for my $server (qw(stock pruning))
	{
		my $subject = start($opt, $LOADS{$name}, $server);
		my $output = drive(
			$subject,
			seconds => sum0(@phases),
			options => [qw(-P 1)],
			meanwhile => sub {
				sleep $phases[0];
				my $holder = Bench::Holder->begin($subject->server, 'dump');
				sleep $phases[1];
				$holder->end;
			});
		$report->add(server => $server, second => $1, tps => $2)
		  while $output =~ /^progress: ([\d.]+) s, ([\d.]+) tps/mg;
		$subject->finish;
	}
	run([ qw(gnuplot -c), "$FindBin::RealBin/$name.gp", @files, $opt->{pg}, $phases[0], $phases[0] + $phases[1] ]);
	return;
}

sub measure
{
	my ($opt, $name) = @_;
	my $load = $LOADS{$name};
	return timeline($opt, $name) if $load->{timeline};

	my @kinds = @{ $load->{holders} // $opt->{holders} // \@ALL };
	my $baseline = start($opt, $load, 'stock');
	age($opt, $baseline);
	compare($opt, $name, $baseline, 'pruning', $_) for @kinds;
	compare($opt, $name, $baseline, 'stock', 'pg_dump') if $load->{stock} && grep { $_ eq 'pg_dump' } @kinds;
	report($opt, $load, $baseline, workload => $name, holder => 'none');
	$baseline->finish;
	return;
}

1;
