# The CPU time that a standby's startup process takes to follow open writers
# that commit and begin again.
package Bench::Scenario::Replay;

use strict;
use warnings FATAL => 'all';

use List::Util qw(shuffle);

use Bench::Background;
use Bench::Process qw(cpu_ms);

sub unit { return 'ms' }

sub prepare
{
	my ($class, @subjects) = @_;
	for my $subject (@subjects)
	{
		$subject->server->catch_up;
		$subject->{startup_pid} = $subject->server->session->value(
			"SELECT pid FROM pg_stat_activity WHERE backend_type = 'startup'");
	}
	return;
}

# The warm-up turn leaves the writers' xids in the order of their connections.
sub sample
{
	my ($class, $subject, $turn) = @_;
	my $w = $subject->{workload};
	my @writers = $subject->{background}->connections;
	if ($w->{shuffled})
	{
		srand $turn;
		@writers = shuffle @writers;
	}
	my $renew =
	  'COMMIT; BEGIN;' . Bench::Background::subtransactions($w->{subxacts});

	my $before = cpu_ms($subject->{startup_pid});
	for my $writer (@writers)
	{
		$writer->query($renew);
		$subject->{primary}->session->query('INSERT INTO held VALUES (0)');
	}
	$subject->server->catch_up;
	return cpu_ms($subject->{startup_pid}) - $before;
}

1;
