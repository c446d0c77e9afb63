# The microbenchmarks: what bench/module is asked, and under what background.
package Bench::Micro;

use strict;
use warnings FATAL => 'all';

use FindBin;
use List::Util qw(min uniq);

use Bench::Limits qw(servers_that_fit);
use Bench::Process qw(progress run);
use Bench::Report  qw(median ratios beside_csv verdict);
use Bench::Sweep;
use Bench::Variants qw(variant);

my $ROUNDS = 15;
my $SAMPLES = 200;
my $SMOKE_COUNT = 100;

my @IDLE = (10, 100, 1000, 2500, 5000);

# With the most idle connections: the greatest cost, over that with the fewest
# or over stock's
my %FLAT = map { $_ => [ growth => 1.2 ] } qw(incremental rebuild);
my %SNAPSHOT_TARGETS = (
	unchanged => \%FLAT,
	forgotten => \%FLAT,
	'after-commit' => { incremental => [ of_stock => 0.05 ] });

my $OLDEST_COMMIT = 3;    # of stock's cost, with $MANY_WRITERS or more
my $MANY_WRITERS = 1000;

my @END_RATES = (100_000, 500_000);
my $RATE_REACHED = 0.95;
my $LOCKED_SHARE = 0.01;

my @TIMES = (ns => '%9.1f', p99_ns => '%9.1f', of_stock => '%8.3f');
my @VERDICT = (target => '%-16s', verdict => '%s');

my %BENCHMARKS = (
	'snapshot-cost' => {
		step => \&snapshot_cost,
		sweeps => { idle => \@IDLE },
		columns => [ @TIMES, scanned => '%7.3f', growth => '%7.2f', @VERDICT ]
	},
	'statement-cost' => {
		step => \&statement_cost,
		sweeps => {
			writers => [ 0, 10, 30, 100, 300, 1000, 2000 ],
			subxids => [ 0, 16, 64, 65, 100, 300, 1000, 10_000, 50_000 ]
		},
		columns => [ @TIMES, scanned => '%7.3f' ],
		plot => 1
	},
	'commit-lock' => {
		step => \&commit_lock,
		sweeps => { writers => [ 0, 100, 1000, 5000 ] },
		columns => [ @TIMES, @VERDICT ]
	},
	'keeping-up' => {
		step => \&keeping_up,
		sweeps => { writers => [1000] },
		columns => [
			ends_per_s => '%10.0f',
			snapshots_per_s => '%15.0f',
			of_stock => '%8.2f',
			locked => '%8.6f',
			locked_per_end => '%14.4f',
			@VERDICT
		]
	},
	'cache-lines' => {
		step => \&cache_lines,
		sweeps => { writers => [ 0, 64, 256, 1000 ], idle => [1000] },
		columns => [ lines_read => '%10.1f', lines_written => '%13.1f' ],

		# The tracer needs small pages, and cannot wake a process that waits
		# for one of its locks, as the background writer would if it logged
		# running transactions.
		settings =>
		  { huge_pages => 'off', wal_level => 'minimal', max_wal_senders => 0 }
	});

sub names
{
	my @names = sort keys %BENCHMARKS;
	return @names;
}

sub measure
{
	my ($opt, $name) = @_;
	my %run = (%{ $BENCHMARKS{$name} }, name => $name, opt => $opt);
	my $self = bless \%run, __PACKAGE__;
	$self->run_sweep($_) for sort keys %{ $self->{sweeps} };
	return if !$self->{plot};

	my @files = map { beside_csv($opt, "$name.$_") } qw(csv svg);
	my $servers = join ' ', 'stock', map { $_->{name} } @{ $opt->{variants} };
	run([ qw(gnuplot -c), "$FindBin::RealBin/$name.gp", @files, $opt->{pg}, $servers ]);
	return;
}

sub run_sweep
{
	my ($self, $kind) = @_;
	my $opt = $self->{opt};
	my @counts = @{ $self->{sweeps}{$kind} };
	@counts = uniq map { min($_, $SMOKE_COUNT) } @counts if $opt->{smoke};

	my $room = servers_that_fit($kind eq 'subxids' ? 1 : $counts[-1]);
	my @variants = @{ $opt->{variants} };
	while (my @batch = splice @variants, 0, $room - 1)
	{
		progress("$self->{name}: $kind: measuring "
			  . join(', ', map { $_->{name} } @batch));
		my $sweep = $self->{sweep} =
		  Bench::Sweep->start($opt, $kind, $self->{settings} // {},
			variant('stock'), @batch);
		for my $count (@counts)
		{
			$sweep->grow($count);
			$self->{step}->($self, $count == $counts[-1]);
		}
		$sweep->finish;
	}
	return;
}

sub record
{
	my ($self, $subject, $operation, %row) = @_;
	%row = (
		%row,
		pg => $self->{opt}{pg},
		server => $subject->{variant}{name},
		background => $self->{sweep}{kind},
		count => $self->{sweep}{count},
		operation => $operation);

	# Stock takes part in every batch, but is listed once.
	return if $self->{seen}{"@row{qw(server background count operation)}"}++;
	Bench::Report->to_file(
		beside_csv($self->{opt}, "$self->{name}.csv"),
		pg => undef,
		background => '%-10s',
		count => '%6d',
		operation => '%-13s',
		server => '%-16s',
		@{ $self->{columns} })->add(%row);
	return;
}

# Give a row the target that one of its columns be at most $limit.
sub judge
{
	my ($self, $row, $column, $limit) = @_;
	$row->{target} = "$column <= $limit";
	$row->{verdict} = verdict($self->{opt}, $row->{$column} <= $limit);
	return;
}

# The median ratio of two subjects' latest results in $column.
sub ratio_of
{
	my ($column, @subjects) = @_;
	return median(ratios(map { $_->{results}{$column} } @subjects));
}

# The medians of a subject's latest results, and its $column over stock's.
sub summary
{
	my ($self, $subject, $column) = @_;
	my $results = $subject->{results};
	return (
		(map { $_ => median(@{ $results->{$_} }) } keys %$results),
		scanned => $subject->share_since($subject->{before}, 'misses'),
		of_stock => ratio_of($column, $subject, ($self->{sweep}->subjects)[0]));
}

# Have the subjects call one of the module's timing procedures in turns.
sub time_call
{
	my ($call, @subjects) = @_;
	return Bench::Sweep::in_turns($ROUNDS,
		sub { $_[0]->server->session->query($call) }, @subjects);
}

sub snapshot_cost
{
	my ($self, $is_last) = @_;
	my @subjects = $self->{sweep}->subjects;

	# At the last step each server is paired with a twin at the first.
	my $small = Bench::Sweep->start($self->{opt}, 'idle', {},
		$is_last ? map { $_->{variant} } @subjects : ());
	$small->grow($IDLE[0]);

	for my $case (qw(unchanged forgotten after-commit))
	{
		my @twins = $small->subjects;
		time_call("CALL bench_snapshot('$case', false, $SAMPLES, NULL, NULL)",
			@subjects, @twins);
		for my $subject (@subjects)
		{
			my %row = $self->summary($subject, 'ns');
			if ($is_last)
			{
				my $target = $SNAPSHOT_TARGETS{$case}{ $subject->{variant}{name} };
				$row{growth} = ratio_of(ns => $subject, shift @twins);
				$self->judge(\%row, @$target) if $target;
			}
			$self->record($subject, $case, %row);
		}
	}
	$small->finish;
	return;
}

sub statement_cost
{
	my ($self) = @_;
	my @subjects = $self->{sweep}->subjects;
	for my $case (qw(unchanged after-commit))
	{
		time_call("CALL bench_snapshot('$case', true, $SAMPLES, NULL, NULL)",
			@subjects);
		$self->record($_, $case, $self->summary($_, 'ns')) for @subjects;
	}
	return;
}

sub commit_lock
{
	my ($self, $is_last) = @_;
	my $writers = $self->{sweep}{count};
	my @subjects = $self->{sweep}->subjects;
	time_call("CALL bench_short_commits($SAMPLES, NULL, NULL)", @subjects);
	$self->record($_, 'short', $self->summary($_, 'ns')) for @subjects;

	$self->{sweep}->time_oldest_commits;
	for my $subject (@subjects)
	{
		my %row = $self->summary($subject, 'ns');
		$self->judge(\%row, of_stock => $OLDEST_COMMIT)
		  if $subject->{variant}{name} eq 'incremental'
		  && ($writers >= $MANY_WRITERS || $is_last);
		$self->record($subject, 'oldest', %row);
	}

	return if !$writers;
	$self->{sweep}->time_worst_commits;
	$self->record($_, 'worst', $self->summary($_, 'ns')) for @subjects;
	return;
}

sub keeping_up
{
	my ($self) = @_;
	for my $rate (@END_RATES)
	{
		$self->race(newest => $rate, 'false');
		$self->race(listed => $rate, 'true');
	}
	return;
}

sub race
{
	my ($self, $case, $rate, $listed) = @_;
	my @subjects = $self->{sweep}->subjects;
	Bench::Sweep::in_turns($self->{opt}{pairs},
		sub { Bench::Sweep::race($_[0], $rate, $listed) }, @subjects);
	for my $subject (@subjects)
	{
		my %row = $self->summary($subject, 'snapshots_per_s');
		$row{locked} =
		  $subject->share_since($subject->{before}, qw(misses fallbacks_locked));
		$row{locked_per_end} =
		  $row{locked} && $row{locked} * $row{snapshots_per_s} / $row{ends_per_s};
		if ($subject->{variant}{name} eq 'incremental')
		{
			$self->judge(\%row, locked => $LOCKED_SHARE);
			$row{verdict} .= ' (rate not reached)'
			  if $row{ends_per_s} < $RATE_REACHED * $rate;
		}
		$self->record($subject, sprintf('%s-%dk', $case, $rate / 1000), %row);
	}
	return;
}

sub cache_lines
{
	my ($self) = @_;
	for my $operation (qw(commit end unchanged forgotten after-commit))
	{
		my $call = "CALL bench_cache_lines('$operation', 8, NULL, NULL)";
		$self->record($_, $operation, %{ $_->server->session->query($call) })
		  for $self->{sweep}->subjects;
	}
	return;
}

1;
