# The CPU time that one backend takes for a statement, behind an open writer.
#
# The workload's keys:
#
#   load        SQL to run once, after the writer has opened
#   statement   what is timed
#   repeat      how often it runs for one sample
#   begin_each  before each run, have a transaction begin that its snapshot lists
package Bench::Scenario::BackendTime;

use strict;
use warnings FATAL => 'all';

use Bench::Background;
use Bench::Process qw(cpu_ms);
use Bench::Subject;

sub unit { return 'ms' }

sub prepare
{
	my ($class, @subjects) = @_;
	my $w = $subjects[0]{workload};

	Bench::Background::run_on($w->{load} =~ s/:rows\b/$w->{rows}/gr,
		map { $_->{primary}->session } @subjects)
	  if $w->{load};
	Bench::Subject::prepare_all(@subjects);
	for my $subject (@subjects)
	{
		my $timed = $subject->{timed} = $subject->server->new_session;
		$timed->query('SET max_parallel_workers_per_gather = 0; SET jit = off');
		$subject->{timed_pid} = $timed->value('SELECT pg_backend_pid()');
		next if !$w->{begin_each};
		$subject->{beginner} = $subject->{primary}->new_session;
		$subject->{beginner}->query('BEGIN');
	}
	return;
}

sub sample
{
	my ($class, $subject) = @_;
	my $w = $subject->{workload};
	my $before = cpu_ms($subject->{timed_pid});

	for (1 .. $w->{repeat} // 1)
	{
		if ($w->{begin_each})
		{
			$subject->{beginner}
			  ->query('COMMIT; BEGIN; SELECT pg_current_xact_id()');
			$subject->{primary}->session->query('SELECT pg_current_xact_id()');
		}
		$subject->{timed}->query($w->{statement});
	}
	return cpu_ms($subject->{timed_pid}) - $before;
}

1;
