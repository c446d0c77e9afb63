# An old snapshot gets all of its rows or an error, never something between.
#
# needs: pg15 one-run

use strict;
use warnings FATAL => 'all';

use OldSnapshotTest;
use Test::More;

my $rows = 500;
my $read = 'SELECT count(*), sum(v) FROM t';
my $create = "CREATE TABLE t AS SELECT generate_series(1, $rows) AS id, 0 AS v";

# Returns the reader's outcome: "complete", "too old", or the wrong result.
sub outcome
{
	my ($reader) = @_;
	my $result = read_as($reader->{session}, $read);

	return $result eq $reader->{result} ? 'complete' : $result;
}

sub reopen
{
	my ($reader) = @_;

	$reader->{session}->query_safe('COMMIT') if $reader->{result};
	$reader->{result} = open_reader($reader->{session})->query_safe($read);
	return;
}

sub new_readers
{
	my ($server) = @_;
	my @readers = map { { session => $server->session } } 1 .. 5;

	reopen($_) foreach @readers;
	return @readers;
}

# One step at a time, the same on every server, with a clock that also jumps
# both ways.  Returns what each read and each VACUUM came to.
sub random_history
{
	my ($server, $long_jump) = @_;
	my @readers = new_readers($server);
	my $seconds = 1.25;
	my (@outcomes, @stored);

	srand(1);
	foreach (1 .. 600)
	{
		my $dice = rand;
		my $reader = $readers[ rand @readers ];

		if ($dice < 0.2)
		{
			my $jump = rand;

			$seconds +=
				$jump < 0.03 ? $long_jump
			  : $jump < 0.1 && $seconds > 120 ? -100
			  : int(rand 60);
			$server->set_clock(0, $seconds);
		}
		elsif ($dice < 0.4)
		{
			$server->sql('UPDATE t SET v = v + 1 WHERE id % 10 = ' . int rand 10);
		}
		elsif ($dice < 0.55)
		{
			push @stored, $server->sql(
				q{VACUUM t;
				SELECT count(t_data)
				FROM generate_series(0, pg_relation_size('t') / current_setting('block_size')::int - 1) AS b,
				     heap_page_items(get_raw_page('t', b))});
		}
		elsif ($dice < 0.7)
		{
			reopen($reader);
		}
		else
		{
			push @outcomes, outcome($reader);
		}
	}
	$_->{session}->query_safe('COMMIT') foreach @readers;
	return { outcomes => \@outcomes, stored => \@stored };
}

# Readers of five different ages, while other backends update and prune.
sub concurrent_history
{
	my ($server) = @_;

	$server->tick(1000, 10);

	my @readers = new_readers($server);
	my @outcomes;

	# A writer that is slow for two of our minutes can be too old itself.
	my $load = $server->start_load(
		3, qq{DO 'DECLARE target int := 1 + random() * ($rows - 1);
			BEGIN
				UPDATE t SET v = v + 1 WHERE id = target;
			EXCEPTION WHEN snapshot_too_old THEN NULL;
			END'});

	foreach my $minute (1001 .. 1020)
	{
		$server->tick($minute, 10);
		reopen($readers[ $minute % @readers ]);
		push @outcomes, map { outcome($_) } @readers;
		$server->sql('UPDATE t SET v = v + 1 WHERE id = 1; VACUUM t');
		push @outcomes, map { outcome($_) } @readers;
	}
	$load->kill_kill;
	return \@outcomes;
}

sub complete_or_refused
{
	my ($outcomes, $name) = @_;
	my %seen = map { $_ => 1 } @$outcomes;

	return is_deeply([ sort keys %seen ], [ 'complete', 'too old' ], $name);
}

my ($reference, $long_jump);
foreach my $kind (server_kinds())
{
	my $server = OldSnapshotTest->start($kind, 2);

	$server->sql("CREATE EXTENSION pageinspect; $create");

	# A jump that restarts the map under an old snapshot trips an assertion in
	# stock's SetOldSnapshotThresholdTimestamp().
	$long_jump //=
	  $kind eq 'stock' && $server->sql('SHOW debug_assertions') eq 'on'
	  ? 240
	  : 900;

	my $history = random_history($server, $long_jump);

	complete_or_refused($history->{outcomes}, "$kind: random history");
	is_deeply($history, $reference->{history},
		"$kind: the same errors and the same rows removed as $reference->{kind}"
	) if $reference;
	$reference //= { kind => $kind, history => $history };

	complete_or_refused(concurrent_history($server),
		"$kind: concurrent writers");
	$server->stop;
}

done_testing();
