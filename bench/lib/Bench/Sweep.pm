# Servers side by side, under a background that grows step by step.
#
# A machine's speed can drift by more than the differences that the
# microbenchmarks look for, so these servers too are measured in turns.
package Bench::Sweep;

use strict;
use warnings FATAL => 'all';

use List::Util qw(max);

use Bench::Background;
use Bench::Module qw(declare_routines);
use Bench::Report qw(median);
use Bench::Subject;
use Bench::Workloads qw(workload);

my $SUBXACTS = 4;    # of each open writer
my $OLDEST_WRITERS = 11;
my $DRAININGS = 3;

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
				Bench::Background::subtransactions($count - $self->{count}));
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

# Call a timing procedure on each subject in turn, $rounds times over.  Leaves
# the times of the rounds, their 99th percentile and the share of snapshots
# that scanned in each subject's {timing}.
sub time_call
{
	my ($call, $rounds, @order) = @_;
	@$_{qw(results before)} = ([], $_->stats) for @order;
	for (1 .. $rounds)
	{
		push @{ $_->{results} }, $_->server->session->query($call) for @order;
		push @order, shift @order;
	}
	for my $subject (@order)
	{
		my @results = @{ $subject->{results} };
		$subject->{timing} = {
			times => [ map { $_->{typical} } @results ],
			p99_ns => median(map { $_->{p99} } @results),
			scanned => $subject->share_since($subject->{before}, 'misses')
		};
	}
	return;
}

# End a session's xid and its transaction, and return the time of the former.
sub end_xid
{
	my ($session) = @_;
	my $ns = $session->value('SELECT bench_end_xid()');
	$session->query('COMMIT; BEGIN');
	return $ns;
}

# Time the commit of the oldest open writer, into each subject's {timing}.  A
# few backends take xids, every open writer begins anew, and then the few end
# their xids in order, so that each is the oldest when its turn comes.
sub time_oldest_commits
{
	my ($self) = @_;
	for my $subject ($self->subjects)
	{
		my @oldest =
		  map { $subject->server->new_session } 1 .. $OLDEST_WRITERS;

		# Take some of the page faults of a new backend now.
		$_->query('CALL bench_short_commits(100, NULL, NULL)') for @oldest;
		$_->query('BEGIN; SELECT bench_begin_xid(0)') for @oldest;
		$subject->{background}->renew($SUBXACTS);
		$subject->server->flush_wal;
		@$subject{qw(oldest timing)} = (\@oldest, { times => [] });
	}
	for (1 .. $OLDEST_WRITERS)
	{
		push @{ $_->{timing}{times} },
		  end_xid(shift @{ $_->{oldest} })
		  for $self->subjects;
	}
	return;
}

# End all open writers, oldest first, and leave the longest of these commits
# in each subject's {timing}.  The writers trade their xids for the module's
# first, and get real ones again at the end.
sub time_worst_commits
{
	my ($self) = @_;
	$_->{timing} = { times => [] } for $self->subjects;
	for my $subject (($self->subjects) x $DRAININGS)
	{
		my @writers = $subject->{background}->connections;
		$_->query("COMMIT; BEGIN; SELECT bench_begin_xid($SUBXACTS)")
		  for @writers;
		$subject->server->flush_wal;
		push @{ $subject->{timing}{times} }, max map { end_xid($_) } @writers;
	}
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
