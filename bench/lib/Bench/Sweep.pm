# Servers side by side, under a background that grows step by step.
#
# A machine's speed can drift by more than the differences that the
# microbenchmarks look for, so these servers too are measured in turns.
package Bench::Sweep;

use strict;
use warnings FATAL => 'all';

use List::Util  qw(max);
use Time::HiRes qw(sleep);

use Bench::Background;
use Bench::Module qw(declare_routines);
use Bench::Subject;
use Bench::Workloads qw(workload);

my $SUBXACTS = 4;    # of each open writer
my $OLDEST_WRITERS = 11;
my $DRAININGS = 3;
my $RACE_SECONDS = 0.2;
my $RACE_MARGIN = 0.02;    # xids end for so much longer, before and after

# The kinds of background are idle, writers, and subxids (of one open writer).
sub start
{
	my ($class, $opt, $kind, $settings, @variants) = @_;
	my $w = {
		%{ workload($opt) },
		rows => 0,
		settings => { max_connections => 5200, %$settings }
	};
	my @subjects = map { Bench::Subject->start($opt, $w, $_) } @variants;
	for my $subject (@subjects)
	{
		declare_routines($opt, $subject->server->session);
		next if $kind ne 'subxids';
		$subject->{writer} = $subject->server->new_session;
		$subject->{writer}->query('BEGIN; INSERT INTO held VALUES (1)');
	}
	return bless { kind => $kind, count => 0, subjects => \@subjects }, $class;
}

sub subjects
{
	my ($self) = @_;
	return @{ $self->{subjects} };
}

sub grow
{
	my ($self, $count) = @_;
	for my $subject ($self->subjects)
	{
		if ($self->{kind} eq 'subxids')
		{
			$subject->{writer}->query(
				Bench::Background::subtransactions($count - $self->{count}))
			  if $count > $self->{count};
		}
		else
		{
			$subject->{background}
			  ->grow($count, $self->{kind} eq 'writers' ? $SUBXACTS : 0);
		}

		# A snapshot lists only xids older than one that has ended.
		$subject->server->flush_wal;
	}
	$self->{count} = $count;
	return;
}

# Call $take on each subject in turn, $rounds times over.  It returns a hash,
# and the subject's {results} lists each key's values.
sub in_turns
{
	my ($rounds, $take, @order) = @_;
	@$_{qw(results before)} = ({}, $_->stats) for @order;
	for (1 .. $rounds)
	{
		for my $subject (@order)
		{
			my $result = $take->($subject);
			push @{ $subject->{results}{$_} }, $result->{$_} for keys %$result;
		}
		push @order, shift @order;
	}
	return;
}

# Take snapshots in one backend while another, on a second CPU, ends xids.
# $rate and $listed go to bench_end_xids().  Returns both backends' rates.
sub race
{
	my ($subject, $rate, $listed) = @_;
	my $committer = $subject->{committer} //= do
	{
		my $session = $subject->server->new_session;
		$session->query('SELECT bench_pin(1)');
		$session;
	};
	my $longer = $RACE_SECONDS + 2 * $RACE_MARGIN;
	$committer->submit("CALL bench_end_xids($rate, $listed, $longer, NULL, NULL)");
	sleep $RACE_MARGIN;
	my $snapshots = $subject->server->session->query(
		"CALL bench_take_snapshots($RACE_SECONDS, NULL, NULL)");
	my $ends = $committer->collect;
	return {
		snapshots_per_s => $snapshots->{done} / $snapshots->{elapsed},
		ends_per_s => $ends->{done} / $ends->{elapsed}
	};
}

# End a session's xid and its transaction, and return the time of the former.
sub end_xid
{
	my ($session) = @_;
	my $ns = $session->value('SELECT bench_end_xid()');
	$session->query('COMMIT; BEGIN');
	return $ns;
}

# Time the commit of the oldest open writer.  A few backends take xids, every
# open writer begins anew, and then the few end their xids in order, so that
# each is the oldest when its turn comes.
sub time_oldest_commits
{
	my ($self) = @_;
	for my $subject ($self->subjects)
	{
		my @oldest = map { $subject->server->new_session } 1 .. $OLDEST_WRITERS;

		# Take some of the page faults of a new backend now.
		$_->query('CALL bench_short_commits(100, NULL, NULL)') for @oldest;
		$_->query('BEGIN; SELECT bench_begin_xid(0)') for @oldest;
		$subject->{background}->renew($SUBXACTS);
		$subject->server->flush_wal;
		$subject->{oldest} = \@oldest;
	}
	return in_turns($OLDEST_WRITERS,
		sub { return { ns => end_xid(shift @{ $_[0]{oldest} }) } },
		$self->subjects);
}

# Time the longest commit while all open writers end, oldest first.  They trade
# their xids for the module's first, and get real ones again at the end.
sub time_worst_commits
{
	my ($self) = @_;
	my $drain = sub {
		my ($subject) = @_;
		my @writers = $subject->{background}->connections;
		$_->query("COMMIT; BEGIN; SELECT bench_begin_xid($SUBXACTS)") for @writers;
		$subject->server->flush_wal;
		return { ns => max map { end_xid($_) } @writers };
	};
	in_turns($DRAININGS, $drain, $self->subjects);
	$_->{background}->renew($SUBXACTS) for $self->subjects;
	return;
}

sub finish
{
	my ($self) = @_;
	for my $subject ($self->subjects)
	{
		# Have the last snapshots prove that the cache is still right.
		$subject->server->session->query('SET snapcache.verify_rate = 1')
		  if $subject->{variant}{state};
		$subject->finish;
	}
	return;
}

1;
