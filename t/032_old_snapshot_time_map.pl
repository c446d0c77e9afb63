# While many backends take snapshots, the time map gets the xmin with which
# each minute began, exactly as on stock.
#
# needs: pg15 one-run

use strict;
use warnings FATAL => 'all';

use OldSnapshotTest;
use Test::More;

my $threshold = 2;
my $entries = $threshold + 10;
my $clients = 4;

foreach my $kind (server_kinds())
{
	my $server = OldSnapshotTest->start($kind, $threshold);

	$server->sql('CREATE EXTENSION old_snapshot');

	my $load = $server->start_load($clients, 'SELECT 1');
	my $origin = $server->minute_sql(0);
	my $newest = 0;
	my %expected;

	# Use up an xid, and wait until no client can hold an earlier snapshot.
	my $advance_xmin = sub {
		my ($minute) = @_;
		my $xid = $server->sql('SELECT pg_current_xact_id()');

		$server->set_clock($minute, 59.75);
		$server->wait_for(
			qq{SELECT count(*) = $clients FROM pg_stat_activity
			   WHERE application_name = 'load' AND query_start = now()});
		return $xid + 1;
	};
	my $xmin = $advance_xmin->(0);

	# Each minute is entered just half a second after the last was left.
	my $visit = sub {
		foreach my $minute (@_)
		{
			$server->tick($minute, 0.25);
			if ($minute > $newest)
			{
				%expected = () if $minute - $newest >= $entries;
				$expected{$_} = $xmin
				  foreach (%expected ? $newest + 1 : $minute) .. $minute;
				$newest = $minute;
				delete @expected{ 0 .. $newest - $entries };
			}
			$xmin = $advance_xmin->($minute);
		}
	};

	# An entry is labeled with the end of its minute.
	my $check = sub {
		my ($what) = @_;
		my $map = $server->sql(
			qq{SELECT (extract(epoch FROM end_timestamp - $origin) / 60)::int - 1,
				      newest_xmin
			   FROM pg_old_snapshot_time_mapping()
			   WHERE end_timestamp > $origin + '1 min'});

		is_deeply({ split /[|\n]/, $map }, \%expected, "$kind: $what");
	};

	$visit->(1 .. 4);
	$check->('one entry a minute');
	$visit->(8);
	$check->('idle minutes are filled in');
	$visit->(9 .. 16);
	$check->('a full map drops its oldest entries');
	$visit->(12, 13);
	$check->('a clock set back changes nothing');
	$visit->(17);
	$check->('the map goes on once the clock catches up');
	$visit->(60, 61);
	$check->('the map starts over after a long gap');

	$load->kill_kill;
	$server->stop;
}

done_testing();
