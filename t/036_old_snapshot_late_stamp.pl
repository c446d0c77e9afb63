# A backend that stalls between getting a snapshot and stamping it with the
# time must not pass for younger than it is.  Stock fails this test.
#
# needs: pg15 one-run

use strict;
use warnings FATAL => 'all';

use OldSnapshotTest;
use POSIX qw(mkfifo);
use PostgreSQL::Test::Utils;
use Test::More;

my $probe = build_library('old_snapshot_probe');

# What happens during the stall, the minutes in which others take snapshots
# meanwhile, what the stalled backend's read must come to, and the minute in
# which it wakes if that is a later one
my @cases = (
	[ 'the minute ends', [1], 1000 ],
	[ 'the threshold passes', [ 1 .. 4 ], 'too old' ],
	[ 'idle minutes are filled in', [5], 'too old' ],
	[ 'the map starts over', [ 30 .. 33 ], 'too old' ],
	[ 'it is the first of its minute', [ 1 .. 4 ], 'too old', 5 ],
	[ 'it makes the map start over', [ 1 .. 4 ], 'too old', 30 ]);

foreach my $kind (qw(patched cached))
{
	my $server = OldSnapshotTest->start($kind, 2);
	my $gate = PostgreSQL::Test::Utils::tempdir() . '/gate';
	my ($start, $version) = (0, 0);

	mkfifo($gate, oct 600) or die "mkfifo: $!";
	$server->sql(
		qq{
		CREATE FUNCTION run_with_late_stamp(text, text, bool) RETURNS bigint
			AS '$probe' LANGUAGE c STRICT;
		CREATE TABLE t AS SELECT generate_series(1, 1000) AS id, 0 AS v});

	foreach my $case (map { ([ 'false', @$_ ], [ 'true', @$_ ]) } @cases)
	{
		my ($early, $name, $minutes, $expected, $wakes) = @$case;
		my $reader = $server->session;
		my $query = 'SELECT FROM t WHERE v = ' . $version++;

		$server->tick($start += 100, 10);
		$reader->query_until(qr/sent/,
			"\\echo sent\nSELECT run_with_late_stamp('$query', '$gate', $early);\n");

		# This returns once the reader has reached the gate.
		alarm $PostgreSQL::Test::Utils::timeout_default;
		open my $fifo, '>', $gate or die "$gate: $!";
		alarm 0;

		$server->sql('UPDATE t SET v = v + 1');
		$server->tick($start + $_, 10) foreach @$minutes;
		$server->sql('VACUUM t');
		$server->set_clock($start + $wakes, 10) if $wakes;
		close $fifo;

		$name .= ', before the WAL position is read' if $early eq 'true';
		is(read_as($reader, ''), $expected, "$kind: $name");
	}
	$server->stop;
}

done_testing();
