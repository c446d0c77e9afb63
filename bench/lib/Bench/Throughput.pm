# Throughput of a workload, in paired, alternating runs.
#
# Open writers stop pruning, so the table grows with every update.  Were the
# runs of equal length, a faster server would go on to a more bloated table
# than its rival's.  Instead every server of a round runs the same number of
# transactions from the same seed, and all of them age alike.
package Bench::Throughput;

use strict;
use warnings FATAL => 'all';

use List::Util qw(min max pairs uniq);
use POSIX      qw(ceil);

use Bench::Diagnostics;
use Bench::Limits  qw(servers_that_fit);
use Bench::Process qw(progress);
use Bench::Report  qw(median ratios verdict);
use Bench::Subject;
use Bench::Variants  qw(variant);
use Bench::Workloads qw(workload);

my $NO_LOSS = 0.97;    # what two identical servers can differ by
my $ENOUGH_PAIRS = 7;
my $PROBE_TRANSACTIONS = 10;
my $WARM_UP_SECONDS = 0.3;

my @COLUMNS = (
	pg => undef,
	workload => '%-19s',
	clients => '%7d',
	server => '%-16s',
	versus => '%-13s',
	ratio => '%6.3f',
	min => '%5.2f',
	max => '%5.2f',
	tps => '%7.0f',
	versus_tps => '%10.0f',
	scanned => '%8.6f',
	target => '%7s',
	verdict => '%s',
	transactions => undef,
	ratios => undef);

sub measure
{
	my ($opt, $name) = @_;
	my $w = workload($opt, $name);
	my @variants = @{ $opt->{variants} };
	unshift @variants, variant('stock') if $w->{versus};

	# Usually one batch takes every variant.
	my $room = servers_that_fit($w->{idle} + $w->{writers}, 2);
	my $batch_size = $w->{versus} ? int($room / 2) : $room - 1;
	my @rows;
	while (my @batch = splice @variants, 0, $batch_size)
	{
		push @rows, measure_batch($opt, $w, @batch);
	}
	Bench::Diagnostics::advice($opt, $w, @rows)
	  if $opt->{advice} && !$w->{versus};
	return;
}

sub measure_batch
{
	my ($opt, $w, @variants) = @_;
	progress("$w->{name}: setting up "
		  . join(', ', map { $_->{name} } @variants));

	my (@comparisons, $stock);
	for my $variant (@variants)
	{
		my $baseline =
		  $w->{versus}
		  ? Bench::Subject->start($opt, { %$w, %{ $w->{versus} } }, $variant)
		  : ($stock //= Bench::Subject->start($opt, $w, variant('stock')));
		push @comparisons, $baseline,
		  Bench::Subject->start($opt, $w, $variant);
	}
	my @subjects = uniq @comparisons;
	Bench::Subject::prepare_all(@subjects);

	my @rows;
	for my $clients (@{ $w->{clients} })
	{
		progress("$w->{name}: measuring with $clients clients");
		my %load = (
			clients => $clients,
			transactions => warm_up($opt, $clients, @subjects));
		run_rounds($opt, \%load, @subjects);
		push @rows,
		  map { report($opt, $w, \%load, @$_) } pairs @comparisons;

		next if !$opt->{profile};
		Bench::Diagnostics::profile($opt, $w, $_, %load) for @subjects;
	}
	$_->finish for @subjects;
	return @rows;
}

# Warm all subjects up alike with ever longer runs.  Returns the transactions
# for each client that take the slowest of them --seconds.
sub warm_up
{
	my ($opt, $clients, @subjects) = @_;
	my $enough = min($WARM_UP_SECONDS, $opt->{seconds} / 2);
	my $transactions = $PROBE_TRANSACTIONS;
	my $rate;
	for (my $seed = 1000;; $seed++)
	{
		my %load =
		  (clients => $clients, transactions => $transactions, seed => $seed);
		$rate = min(map { $_->load(%load) } @subjects) / $clients;
		last if $transactions / $rate >= $enough;
		$transactions = ceil(2 * $enough * $rate);
	}
	return ceil($opt->{seconds} * $rate);
}

# Leave each subject's rates, one for each round, in its {rates}.
sub run_rounds
{
	my ($opt, $load, @order) = @_;
	@$_{qw(rates before)} = ([], $_->stats) for @order;
	for my $round (1 .. $opt->{pairs})
	{
		push @{ $_->{rates} }, $_->load(%$load, seed => $round) for @order;
		push @order, shift @order;
	}
	$_->check for @order;
	return;
}

sub report
{
	my ($opt, $w, $load, $baseline, $subject) = @_;
	my @ratios = ratios($subject->{rates}, $baseline->{rates});
	my %row = (
		pg => $opt->{pg},
		workload => $w->{name},
		clients => $load->{clients},
		server => $subject->{variant}{name},
		versus => $w->{versus_name} // 'stock',
		ratio => median(@ratios),
		min => min(@ratios),
		max => max(@ratios),
		tps => median(@{ $subject->{rates} }),
		versus_tps => median(@{ $baseline->{rates} }),
		scanned => $subject->scanned_since($subject->{before}),
		transactions => $load->{clients} * $load->{transactions},
		ratios => join(' ', map { sprintf '%.4f', $_ } @ratios));

	if (my $target = $row{target} = $w->{targets}{ $row{server} })
	{
		$row{verdict} = verdict($opt,
			$row{ratio} >= ($target eq 'no loss' ? $NO_LOSS : $target));
		$row{verdict} .= ' (few pairs)' if $opt->{pairs} < $ENOUGH_PAIRS;
	}
	Bench::Report->to_file($opt->{csv}, @COLUMNS)->add(%row);
	return \%row;
}

1;
