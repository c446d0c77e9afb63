# Writes at a steady rate, for as long as a load runs.
#
# pgbench --rate will not do: after a pause it makes up for the lost time.
package Bench::Trickle;

use strict;
use warnings FATAL => 'all';

use List::Util  qw(max);
use Time::HiRes qw(sleep time);

# Beside a load that fills the CPUs, one backend would fall behind.
my $SESSIONS = 16;

sub new
{
	my ($class, $server, $w) = @_;
	my @sessions = map { $server->new_session } 1 .. $SESSIONS;

	# Flush each commit, or a standby would get them in bursts.
	$_->query('SET synchronous_commit = local') for @sessions;
	return bless { sessions => \@sessions, workload => $w }, $class;
}

sub write_for
{
	my ($self, $seconds) = @_;
	my ($rate, $rows) = @{ $self->{workload} }{qw(write_rate rows)};
	my $start = time;
	my @busy;
	for my $i (1 .. $rate * $seconds)
	{
		shift(@busy)->collect if @busy == $SESSIONS;
		push @busy, $self->{sessions}[ $i % $SESSIONS ];
		$busy[-1]->submit(
			'UPDATE items SET v = v + 1 WHERE id = ' . (1 + int rand $rows));
		sleep max(0, $start + $i / $rate - time);
	}
	$_->collect for @busy;
	return;
}

1;
