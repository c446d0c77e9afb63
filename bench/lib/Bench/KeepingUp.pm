# One backend takes snapshots while another, on a second CPU, ends xids.
package Bench::KeepingUp;

use strict;
use warnings FATAL => 'all';

use Time::HiRes qw(sleep);

use Bench::Report qw(median ratios);

my $SECONDS = 0.2;    # of snapshots, in each turn
my $MARGIN = 0.02;    # xids end for so much longer, before and after

sub take_turn
{
	my ($subject, $rate, $listed) = @_;
	my $committer = $subject->{committer} //= do
	{
		my $session = $subject->server->new_session;
		$session->query('SELECT bench_pin(1)');
		$session;
	};
	my $longer = $SECONDS + 2 * $MARGIN;
	$committer->submit(
		"CALL bench_end_xids($rate, $listed, $longer, NULL, NULL)");
	sleep $MARGIN;
	my $snapshots = $subject->server->session->query(
		"CALL bench_take_snapshots($SECONDS, NULL, NULL)");
	my $ends = $committer->collect;
	push @{ $subject->{rates}{snapshots} },
	  $snapshots->{done} / $snapshots->{elapsed};
	push @{ $subject->{rates}{ends} }, $ends->{done} / $ends->{elapsed};
	return;
}

# Return the columns of each subject, in order.  The first is stock.  $listed
# is the argument of bench_end_xids().
sub measure
{
	my ($opt, $rate, $listed, @subjects) = @_;
	@$_{qw(rates before)} = ({}, $_->stats) for @subjects;
	my @order = @subjects;
	for (1 .. $opt->{pairs})
	{
		take_turn($_, $rate, $listed) for @order;
		push @order, shift @order;
	}
	return map { columns($_, $subjects[0]) } @subjects;
}

sub columns
{
	my ($subject, $stock) = @_;
	my %row = (
		ends_per_s => median(@{ $subject->{rates}{ends} }),
		snapshots_per_s => median(@{ $subject->{rates}{snapshots} }),
		of_stock =>
		  median(ratios(map { $_->{rates}{snapshots} } $subject, $stock)),
		locked =>
		  $subject->share_since($subject->{before}, qw(misses fallbacks_locked)));
	$row{locked_per_end} =
	  $row{locked} && $row{locked} * $row{snapshots_per_s} / $row{ends_per_s};
	return \%row;
}

1;
