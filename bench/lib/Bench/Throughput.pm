# Throughput of a workload, in paired, alternating runs.
package Bench::Throughput;

use strict;
use warnings FATAL => 'all';

use List::Util qw(pairs uniq);
use POSIX      qw(ceil);

use Bench::Diagnostics;
use Bench::Limits  qw(servers_that_fit);
use Bench::Process qw(progress);
use Bench::Report  qw(median ratios spread mean_with_margin verdict);
use Bench::Subject;
use Bench::Turns;
use Bench::Variants  qw(variant);
use Bench::Workloads qw(workload);

my $NO_LOSS = 0.97;    # what two identical servers can differ by
my $ENOUGH_PAIRS = 7;

my @COLUMNS = (
	pg => undef,
	workload => '%-19s',
	clients => '%7d',
	server => '%-16s',
	versus => '%-13s',
	ratio => '%6.3f',
	min => '%5.2f',
	max => '%5.2f',
	mean => '%6.3f',
	ci95 => '%5.3f',
	tps => '%7.0f',
	versus_tps => '%10.0f',
	scanned => '%8.6f',
	target => '%7s',
	verdict => '%s',
	ratios => undef);

sub measure
{
	my ($opt, $name) = @_;
	my $w = workload($opt, $name);
	my @variants = @{ $opt->{variants} };
	unshift @variants, variant('stock') if $w->{versus};

	# Usually one batch takes every variant.
	my $room = servers_that_fit($w->{idle} + $w->{writers});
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
		Bench::Turns::run_rounds($opt, $clients, @subjects);
		$_->check for @subjects;
		push @rows, map { report($opt, $w, $clients, @$_) } pairs @comparisons;

		next if !$opt->{profile};
		my %load = (clients => $clients, seconds => ceil($opt->{seconds}));
		Bench::Diagnostics::profile($opt, $w, $_, %load) for @subjects;
	}
	$_->finish for @subjects;
	return @rows;
}

sub report
{
	my ($opt, $w, $clients, $baseline, $subject) = @_;
	my @ratios = ratios($subject->{rates}, $baseline->{rates});
	my %row = (
		pg => $opt->{pg},
		workload => $w->{name},
		clients => $clients,
		server => $subject->{variant}{name},
		versus => $w->{versus_name} // 'stock',
		spread(ratio => @ratios),
		tps => median(@{ $subject->{rates} }),
		versus_tps => median(@{ $baseline->{rates} }),
		scanned => $subject->share_since($subject->{before}, 'misses'),
		ratios => join(' ', map { sprintf '%.4f', $_ } @ratios));
	@row{qw(mean ci95)} = mean_with_margin(@ratios) if $w->{solo};

	$row{target} = $w->{targets}{"$row{server} $row{pg}"}
	  // $w->{targets}{ $row{server} };
	if (my $target = $row{target})
	{
		$row{verdict} = verdict($opt,
			$row{ratio} >= ($target eq 'no loss' ? $NO_LOSS : $target));
		$row{verdict} .= ' (few pairs)' if $opt->{pairs} < $ENOUGH_PAIRS;
	}
	Bench::Report->to_file($opt->{csv}, @COLUMNS)->add(%row);
	return \%row;
}

1;
