# A cost that is no throughput, as a ratio to stock's; lower is better.
#
# Each scenario is a class with these methods:
#
#   prepare(@subjects)       set up what the workload's description cannot
#   sample($subject, $turn)  measure once; $turn is the same for all subjects
#   unit()                   what a sample is in
package Bench::Scenario;

use strict;
use warnings FATAL => 'all';

use Time::HiRes qw(time);

use Bench::Limits  qw(servers_that_fit);
use Bench::Process qw(progress);
use Bench::Report  qw(median ratios spread beside_csv verdict);
use Bench::Scenario::BackendTime;
use Bench::Scenario::DeletedRows;
use Bench::Scenario::Replay;
use Bench::Scenario::Restart;
use Bench::Scenario::TableGrowth;
use Bench::Subject;
use Bench::Variants  qw(variant);
use Bench::Workloads qw(workload);

my %CLASSES = (
	'backend-time' => 'Bench::Scenario::BackendTime',
	'deleted-rows' => 'Bench::Scenario::DeletedRows',
	'replay' => 'Bench::Scenario::Replay',
	'restart' => 'Bench::Scenario::Restart',
	'table-growth' => 'Bench::Scenario::TableGrowth');

my @COLUMNS = (
	pg => undef,
	workload => '%-26s',
	server => '%-16s',
	of_stock => '%8.3f',
	min => '%6.2f',
	max => '%6.2f',
	cost => '%9.2f',
	stock_cost => '%10.2f',
	unit => '%-4s',
	at_most => '%7s',
	verdict => '%s');

sub measure
{
	my ($opt, $name) = @_;
	my $w = workload($opt, $name);
	my $class = $CLASSES{ $w->{scenario} };
	my $room = servers_that_fit($w->{idle} + $w->{writers});
	my @variants = @{ $opt->{variants} };
	while (my @batch = splice @variants, 0, $room - 1)
	{
		progress("$name: measuring " . join(', ', map { $_->{name} } @batch));
		my ($stock, @others) =
		  map { Bench::Subject->start($opt, $w, $_) }
		  variant($w->{baseline} // 'stock'), @batch;
		$class->prepare($stock, @others);
		run_rounds($opt, $class, $stock, @others);
		$_->finish for $stock, @others;
		report($opt, $class, $stock, $_) for @others;
	}
	return;
}

# Warm up for one turn, then leave each round's median sample in the subjects'
# {costs}.  A round is as many turns as begin within --seconds.
sub run_rounds
{
	my ($opt, $class, @order) = @_;
	my $turn = 0;
	$class->sample($_, $turn) for @order;
	for (1 .. $opt->{pairs})
	{
		my $end = time + $opt->{seconds};
		do
		{
			$turn++;
			push @{ $_->{samples} }, $class->sample($_, $turn) for @order;
			push @order, shift @order;
		} while (time < $end);
		push @{ $_->{costs} }, median(@{ delete $_->{samples} }) for @order;
	}
	return;
}

sub report
{
	my ($opt, $class, $stock, $subject) = @_;
	my ($w, $server) = ($subject->{workload}, $subject->{variant}{name});
	my @ratios = ratios($subject->{costs}, $stock->{costs});
	my $target = $w->{targets}{$server};
	Bench::Report->to_file(beside_csv($opt, 'scenarios.csv'), @COLUMNS)->add(
		pg => $opt->{pg},
		workload => $w->{name},
		server => $server,
		spread(of_stock => @ratios),
		cost => median(@{ $subject->{costs} }),
		stock_cost => median(@{ $stock->{costs} }),
		unit => $class->unit,
		at_most => $target,
		verdict => $target && verdict($opt, median(@ratios) <= $target));
	return;
}

1;
