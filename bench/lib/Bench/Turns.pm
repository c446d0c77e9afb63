# Loads that take turns on the machine, a fraction of a second at a time.
#
# A shared machine's speed drifts from second to second, and a new backend
# spends its first second on page faults.  So each subject has one pgbench for
# many turns, which is stopped and continued by signal, and a transaction counts
# for the turn in which pgbench's log says that it ended.
package Bench::Turns;

use strict;
use warnings FATAL => 'all';

use List::Util  qw(min max sum0);
use POSIX       qw(ceil);
use Time::HiRes qw(sleep time);

use Bench::Process qw(scratch_path spawn alive finish run);
use Bench::Subject;
use Plumbing qw(slurp);

my $TURN_SECONDS = 0.2;
my $SOLO_TURN_SECONDS = 0.05;
my $TURN_LATENCIES = 25;    # a turn is at least so many transactions deep
my $SETTLING = 0.1;         # the share of a turn that does not count

sub start
{
	my ($subject, $number, %load) = @_;
	my $name = scratch_path("turns-$number");
	my $load = { subject => $subject, name => $name, spent => 0, turns => [] };
	my ($command, %options) = $subject->pgbench(
		%load,
		seconds => 1_000_000,
		options => [ '--log', "--log-prefix=$name" ]);

	$load->{pid} =
	  spawn($command, %options, log => "$name-output", stop_signal => 'KILL');
	sleep 0.01 while alive($load->{pid}) && !logged_bytes($load);
	kill 'STOP', $load->{pid};
	return $load;
}

sub logs
{
	my ($load) = @_;
	my @logs = glob "'$load->{name}'.*";
	return @logs;
}

sub logged_bytes
{
	my ($load) = @_;
	return sum0 map { -s $_ || 0 } logs($load);
}

# Let a load run.  A turn of round 0 is not measured.
sub take_turn
{
	my ($load, $round, $seconds) = @_;
	die "pgbench ended early:\n", slurp("$load->{name}-output")
	  if !alive($load->{pid});

	my $start = time;
	kill 'CONT', $load->{pid};
	$load->{subject}->accompany_load($seconds);
	my $end = time;
	kill 'STOP', $load->{pid};

	$load->{spent} += $end - $start;
	push @{ $load->{turns} }, [ $round, $start + $SETTLING * $seconds, $end ]
	  if $round > 0;
	return;
}

sub stop
{
	my ($load) = @_;

	# This is how pgbench learns that its time is up.
	kill 'ALRM', $load->{pid};
	my $status = finish($load->{pid}, 'CONT');
	my $output = slurp("$load->{name}-output");
	die "pgbench failed:\n$output"
	  if $status != 0 || $output =~ /^number of failed transactions: [1-9]/m;
	return;
}

# The load's transactions per second in each round.
sub rates
{
	my ($load) = @_;
	my (@count, @seconds);
	$seconds[ $_->[0] ] += $_->[2] - $_->[1] for @{ $load->{turns} };

	for my $log (logs($load))
	{
		my @turns = @{ $load->{turns} };
		my $text = slurp($log);
		while (@turns && $text =~ / (\d+) (\d+)$/mg)
		{
			my $ended = $1 + $2 / 1e6;
			shift @turns while @turns && $ended > $turns[0][2];
			$count[ $turns[0][0] ]++ if @turns && $ended >= $turns[0][1];
		}
		unlink $log;
	}
	return map { ($count[$_] // 0) / $seconds[$_] } 1 .. $#seconds;
}

# Warm up for one round, run $rounds more, and add each subject's rates to its
# {rates}.  %load goes to pgbench().
sub take_rounds
{
	my ($opt, $rounds, $turn_seconds, $subjects, %load) = @_;
	my @loads = map { start($subjects->[$_], $_, %load) } 0 .. $#$subjects;
	take_turn($_, 0, $opt->{seconds}) for @loads;

	my $fewest = min map {
		sum0 map { slurp($_) =~ tr/\n// } logs($_)
	} @loads;
	my $latency = $load{clients} * $opt->{seconds} / max($fewest, 1);
	my $turns =
	  ceil($opt->{seconds} / max($turn_seconds, $TURN_LATENCIES * $latency));

	for my $round (1 .. $rounds)
	{
		for (1 .. $turns)
		{
			# Open writers stop pruning, so a table grows with every update.
			# A faster server gets shorter turns, so that all age alike.
			$_->{pace} = logged_bytes($_) / $_->{spent} for @loads;
			my $share = min(map { $_->{pace} } @loads) * $opt->{seconds} / $turns;
			take_turn($_, $round, $share / $_->{pace}) for @loads;
			push @loads, shift @loads;
		}
	}

	stop($_) for @loads;
	push @{ $_->{subject}{rates} }, rates($_) for @loads;
	return;
}

# A lone client's rate hangs on two things that last as long as the processes
# do, so that no number of turns would average them out.  One is whether it
# shares a CPU with its backend, or has to wake another: so both get the same
# CPU, where whatever the backend spends counts in full.  The other is where the
# server lies in memory: so each round has newly started servers.
sub take_solo_rounds
{
	my ($opt, @subjects) = @_;
	my ($cpu) = slurp('/proc/self/status') =~ /^Cpus_allowed_list:.*\b(\d+)$/m;
	for my $round (1 .. $opt->{pairs})
	{
		$_->stop for @subjects;
		$_->server->launch for @subjects;
		Bench::Subject::warm_all(@subjects);
		run([ qw(taskset -p -c), $cpu, $_->server->{pid} ]) for @subjects;
		$_->{before} = $_->stats for @subjects;
		take_rounds(
			$opt, 1, $SOLO_TURN_SECONDS, \@subjects,
			clients => 1,
			seed => $round,
			wrapper => [ qw(taskset -c), $cpu ]);
		push @subjects, shift @subjects;
	}
	return;
}

# Leave each subject's rate in each of --pairs rounds in its {rates}.
sub run_rounds
{
	my ($opt, $clients, @subjects) = @_;
	@$_{qw(rates before)} = ([], $_->stats) for @subjects;
	return take_solo_rounds($opt, @subjects) if $subjects[0]{workload}{solo};
	return take_rounds(
		$opt, $opt->{pairs}, $TURN_SECONDS, \@subjects,
		clients => $clients,
		seed => 1);
}

1;
