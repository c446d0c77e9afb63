# Within a second, taking snapshots, reading changed pages and pruning early
# neither lock nor change the shared state of old_snapshot_threshold.
#
# needs: pg15 one-run

use strict;
use warnings FATAL => 'all';

use OldSnapshotTest;
use Test::More;

my $probe = build_library('old_snapshot_probe');

foreach my $kind (qw(patched cached))
{
	my $server = OldSnapshotTest->start($kind, 2);

	$server->sql(
		qq{
		CREATE EXTENSION pageinspect;
		CREATE FUNCTION control_bytes() RETURNS bytea
			AS '$probe' LANGUAGE c;
		CREATE FUNCTION run_with_spinlocks_held(text) RETURNS bigint
			AS '$probe' LANGUAGE c STRICT;
		CREATE FUNCTION raise_threshold(timestamptz) RETURNS timestamptz
			AS '$probe' LANGUAGE c STRICT;
		CREATE TABLE changed (id int);
		CREATE TABLE first AS SELECT generate_series(1, 1000) AS id;
		CREATE TABLE second AS TABLE first});

	open_reader($server->session);
	$server->sql('DELETE FROM first; DELETE FROM second');
	$server->tick($_, 10.25) foreach 1 .. 3;

	# The first to prune in a minute looks at the map and sets the threshold.
	$server->sql('TABLE first');

	my $before = $server->sql('SELECT control_bytes()');

	$server->set_clock(3, 10.75);
	$server->sql('SELECT pg_current_xact_id()') foreach 1 .. 3;

	my $unlocked = sub {
		my ($query, $rows, $name) = @_;
		my $result = $server->sql("SELECT run_with_spinlocks_held('$query')");

		if ($result eq '')
		{
			note 'this platform keeps the spinlocks';
			$result = $server->sql("SELECT count(*) FROM ($query) q");
		}
		is($result, $rows, "$kind: $name");
	};

	$unlocked->('SELECT 1', 1, 'a snapshot takes no lock');

	open_reader($server->{session});
	$server->sql('INSERT INTO changed SELECT generate_series(1, 1000)');
	$unlocked->('TABLE changed', 1000, 'reading changed pages takes no lock');
	$server->sql('COMMIT');

	$unlocked->('TABLE second', 0, 'pruning takes no lock');
	is( $server->sql(
			"SELECT count(t_data) FROM heap_page_items(get_raw_page('second', 0))"
		),
		0,
		"$kind: and it did prune early");

	is($server->sql('SELECT control_bytes()'),
		$before, "$kind: none of it wrote to the control struct");

	# As by a backend that stalled between finding its limit and applying it
	my ($earlier, $current) = map { $server->minute_sql($_) } 1, 2;
	is($server->sql("SELECT raise_threshold($earlier) = $current"),
		't', "$kind: the threshold does not move back");

	$server->stop;
}

done_testing();
