# Throughput beside an old transaction, over that of a stock server with none.
#
# The holder begins, the load runs for "age" transactions, and then that server
# and the one without a holder take turns.  With --prune-all a third joins them,
# which has the same holder and lists nothing.
package Bench::Pruning;

use strict;
use warnings FATAL => 'all';

use FindBin;
use List::Util  qw(any max sum0);
use POSIX       qw(ceil);
use Time::HiRes qw(sleep);

use Bench::Follower;
use Bench::Holder;
use Bench::Process      qw(cpu_ms progress run);
use Bench::PruningLoads qw(pruning_load);
use Bench::Queues;
use Bench::Report qw(median ratios spread beside_csv verdict);
use Bench::Subject;
use Bench::Variants  qw(variant);
use Bench::Workloads qw(workload);
use Plumbing         qw(slurp);

my $CLIENTS = 8;
my $AS_GOOD_AS_LISTED = 0.97;

my @COLUMNS = (
	pg => undef,
	workload => '%-23s',
	holder => '%-15s',
	server => '%-11s',
	ratio => '%6.2f',
	min => '%5.2f',
	max => '%5.2f',
	of_listed => '%9.2f',
	tps => '%6.0f',
	buffers => '%8.0f',
	wal_bytes => '%9.0f',
	table_kb => '%8.0f',
	index_kb => '%8.0f',
	worker_cpu => '%10.3f',
	worker_kb => '%9.0f',
	lag_ms => '%6.0f',
	conflicts => '%9.0f',
	target => '%6s',
	verdict => '%s');

# %follower overrides the load's arguments for its standby.
sub start
{
	my ($opt, $load, $name, %follower) = @_;
	my $w = {
		%{ workload($opt) },
		%$load,
		scale => $opt->{smoke} ? 1 : $load->{scale} // 10,
		settings => {
			autovacuum => 'on',
			autovacuum_naptime => '1s',
			max_connections => 100,
			max_prepared_transactions => 1,
			max_wal_size => '8GB',
			$load->{follower} ? (synchronous_commit => 'on', wal_keep_size => '4GB') : (),
			%{ $load->{settings} // {} }
		}
	};
	my $subject = Bench::Subject->start($opt, { %$w, listed => '{}' }, variant($name));
	my $session = $subject->server->session;

	# From here on a scale would mean pgbench -N.
	delete $subject->{workload}{scale};
	$session->query('ANALYZE');
	$session->query($load->{cold_tables}) if $load->{cold_tables};
	$subject->list_tables($load->{listed}) if $name eq 'pruning' && !$load->{late};
	$subject->{follower} = Bench::Follower->start($subject->server, %{ $load->{follower} }, %follower) if $load->{follower};
	run([ 'sync', '-f', $subject->server->{folder} ]) if !$opt->{smoke};
	return $subject;
}

sub begin_holder
{
	my ($subject, $load, $kind) = @_;
	my $holder = $kind =~ /^standby-(.*)/ ? Bench::Holder->begin($subject->{follower}->server, "$1")
	  : Bench::Holder->begin($subject->server, $kind);

	# By default feedback is sent every ten seconds.
	$subject->server->wait_to('get feedback',
		sub { $subject->server->session->value('SELECT count(backend_xmin) FROM pg_stat_replication') })
	  if $kind =~ /^standby-/;
	$subject->server->session->query($load->{before}) if $load->{before};
	return $holder;
}

sub finish
{
	my ($subject) = @_;
	$subject->{follower}->destroy if $subject->{follower};
	$subject->finish;
	return;
}

sub drive
{
	my ($subject, %arg) = @_;
	%arg = (clients => $CLIENTS, seed => 'time', %arg);
	$arg{options} = [ @{ $subject->{workload}{options} // [] }, @{ $arg{options} // [] } ];
	return run($subject->{workload}{queue_system} ? Bench::Queues::command($subject, %arg) : $subject->pgbench(%arg),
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
	($subject->{worker_kb}) = slurp("/proc/$row->{pid}/status") =~ /^RssAnon:\s*(\d+)/m if $row->{pid};
	return $row;
}

sub take_turn
{
	my ($opt, $subject) = @_;
	my $before = totals($subject);
	my $note_lag = sub {
		sleep 0.8 * $opt->{seconds};
		push @{ $subject->{lags} }, $subject->{follower}->lag_ms;
	};
	my $output = drive($subject, seconds => ceil($opt->{seconds}), meanwhile => $subject->{follower} && $note_lag);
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
		 FROM unnest('$load->{listed}'::regclass[]) l LEFT JOIN pg_partition_tree(l) ON true, coalesce(relid, l) t");
	Bench::Report->to_file(beside_csv($opt, 'pruning.csv'), @COLUMNS)->add(
		pg => $opt->{pg},
		server => $subject->{variant}{name},
		tps => median(@$rates),
		(map { $_ => $spent->{$_} / $spent->{transactions} } qw(buffers wal_bytes)),
		worker_cpu => $spent->{worker_cpu} / @$rates / ceil($opt->{seconds}),
		worker_kb => $subject->{worker_kb},
		$subject->{follower} ? (lag_ms => max(@{ $subject->{lags} }), conflicts => $subject->{follower}->conflicts) : (),
		%$sizes, %row);
	return;
}

# A server that has run beside its holder for long enough
sub prepare
{
	my ($opt, $load, $server, $kind) = @_;
	my $subject = start($opt, $load, $server);

	$subject->{holder} = begin_holder($subject, $load, $kind);
	age($opt, $subject);
	if ($load->{late})
	{
		$subject->list_tables($load->{listed});
		drive($subject, seconds => $opt->{smoke} ? 1 : $load->{late});
	}
	return $subject;
}

# The second of two @servers is judged by the first, and not by the load's target.
sub compare
{
	my ($opt, $name, $baseline, $kind, @servers) = @_;
	my $load = pruning_load($opt, $name);

	progress("$name: @servers beside $kind");
	my @subjects = map { prepare($opt, $load, $_, $kind) } @servers;
	my @order = (@subjects, $baseline);
	for (1 .. $opt->{pairs})
	{
		take_turn($opt, $_) for @order;
		push @order, shift @order;
	}

	my $first_rates = $subjects[0]{rates};
	my @baseline_rates = @{ $baseline->{rates} }[ -$opt->{pairs} .. -1 ];
	my $load_target = $servers[0] eq 'stock' ? undef : $load->{targets}{$kind} // $load->{targets}{other};
	for my $subject (@subjects)
	{
		my @ratios = ratios($subject->{rates}, \@baseline_rates);
		my $of_listed = $subject == $subjects[0] ? undef : median(ratios($subject->{rates}, $first_rates));
		my $target = $of_listed ? $AS_GOOD_AS_LISTED : $load_target;
		my $has_conflicts = $subject->{follower} && $subject->{follower}->conflicts > 0;
		report(
			$opt, $load, $subject,
			workload => $name,
			holder => $kind,
			spread(ratio => @ratios),
			of_listed => $of_listed,
			target => $target,
			verdict => $target && verdict($opt, ($of_listed // median(@ratios)) >= $target && !$has_conflicts));
		$subject->{holder}->end;
		finish($subject);
	}
	return;
}

# The rate in each second, before, during and after a dump
sub timeline
{
	my ($opt, $name, $load) = @_;
	my @phases = map { $opt->{smoke} ? 1 : $_ } @{ $load->{timeline} };
	my @files = map { beside_csv($opt, "$name.$_") } qw(csv svg);
	my $report = Bench::Report->to_file($files[0], server => '%-8s', second => '%6.0f', tps => '%7.0f');

	for my $server (qw(stock pruning))
	{
		my $subject = start($opt, $load, $server);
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

# The share of a table's pages that workers read, after one statement has changed them all
sub bulk
{
	my ($opt, $name, $load) = @_;
	my $subject = start($opt, { %$load, settings => { autovacuum => 'off' } }, 'pruning-all');
	my $holder = begin_holder($subject, $load, 'dump');
	my $session = $subject->server->session;
	my $pass_time = sub { $session->query('SELECT pg_sleep(0.1), pg_current_xact_id()') for 1 .. $_[0] };
	my $reads = "SELECT pg_stat_force_next_flush(), heap_blks_read + heap_blks_hit AS pages FROM pg_statio_all_tables
		WHERE relid = ANY ('$load->{listed}'::regclass[])";

	$pass_time->(20);

	# Then whatever is counted for the table is another process's work.
	$session->query('SET track_counts = off');
	my $before = $session->query($reads)->{pages};
	$session->query($load->{bulk});
	$pass_time->($opt->{smoke} ? 10 : 150);

	my $pages = $session->value("SELECT sum(pg_relation_size(t)) / 8192 FROM unnest('$load->{listed}'::regclass[]) t");
	my $read = $session->query($reads)->{pages} - $before;
	Bench::Report->to_file(beside_csv($opt, 'bulk.csv'), workload => '%-12s', pages => '%8.0f', read => '%8.0f', verdict => '%s')
	  ->add(workload => $name, pages => $pages, read => $read, verdict => verdict($opt, $read <= 0.01 * $pages));
	$holder->end;
	finish($subject);
	return;
}

sub measure
{
	my ($opt, $name) = @_;
	my $load = pruning_load($opt, $name);
	return timeline($opt, $name, $load) if $load->{timeline};
	return bulk($opt, $name, $load) if $load->{bulk};

	my @kinds = @{ $load->{holders} // $opt->{holders} // [ Bench::Holder::kinds() ] };
	@kinds = grep { my $kind = $_; any { $_ eq $kind } @{ $opt->{holders} } } @kinds if $opt->{holders} && @kinds > 1;
	@kinds = grep { $load->{follower} || !/^standby-/ } @kinds;
	return progress("$name: skipped, since it has none of those holders") if !@kinds;

	my @servers = $load->{unlisted} ? 'pruning-all' : ('pruning', $opt->{'prune-all'} && !$load->{late} ? 'pruning-all' : ());
	my $baseline = start($opt, $load, 'stock', feedback => 'off');
	my $holder = $load->{same_holder} && begin_holder($baseline, $load, $kinds[0]);
	age($opt, $baseline);
	for my $kind (@kinds)
	{
		compare($opt, $name, $baseline, $kind, @servers);
		compare($opt, $name, $baseline, $kind, 'stock') if any { $_ eq $kind } @{ $load->{stock} // [] };
	}
	report($opt, $load, $baseline, workload => $name, holder => $holder ? $kinds[0] : 'none');
	$holder->end if $holder;
	finish($baseline);
	return;
}

1;
