# With a positive threshold, rows are removed from under an old snapshot, in
# the same minute as on stock, and the snapshot then gets an error.
#
# needs: pg15 one-run

use strict;
use warnings FATAL => 'all';

use OldSnapshotTest;
use Test::More;

foreach my $kind (server_kinds())
{
	my $server = OldSnapshotTest->start($kind, 3);
	my ($old, $cursor, $borderline, $young) = map { $server->session } 1 .. 4;
	my @tables = qw(vacuumed pruned untouched scrolled idle);

	# Row versions on the first page, dead or alive
	my $stored = sub {
		my ($table) = @_;

		return $server->sql(
			"SELECT count(t_data) FROM heap_page_items(get_raw_page('$table', 0))"
		);
	};

	$server->sql('CREATE EXTENSION pageinspect');
	$server->sql("CREATE TABLE $_ AS SELECT generate_series(1, 1000) AS id")
	  foreach @tables;
	$server->sql('CREATE INDEX ON vacuumed (id)');

	my $full = $stored->('vacuumed');

	open_reader($_) foreach $old, $cursor;
	$cursor->query_safe('DECLARE c CURSOR FOR TABLE scrolled; FETCH c');
	$server->sql("DELETE FROM $_ WHERE id % 2 = 0")
	  foreach qw(vacuumed pruned scrolled);

	# Two snapshots half a second apart, but in different minutes
	$server->tick(1, 59.75);
	open_reader($borderline);
	$server->tick(2, 0.25);
	open_reader($young);
	$server->sql("DELETE FROM $_") foreach qw(vacuumed pruned);

	$server->tick(3, 59.75);
	$server->sql('VACUUM vacuumed; SELECT count(*) FROM pruned');
	foreach my $table (qw(vacuumed pruned))
	{
		is($stored->($table), $full, "$kind: $table keeps its rows in time");
		is(read_as($old, "SELECT count(*) FROM $table"),
			1000, "$kind: and they can be read");
	}
	is(read_as($cursor, 'FETCH c'), 2, "$kind: a cursor reads on");

	# Pruning on access comes first, to show that it raises the threshold.
	$server->tick(4, 0.25);
	foreach my $table (qw(pruned vacuumed))
	{
		$server->sql(
			$table eq 'pruned' ? 'SELECT count(*) FROM pruned' : 'VACUUM vacuumed');
		is($stored->($table), $full / 2, "$kind: $table loses rows early");
		is(read_as($old, "SELECT count(*) FROM $table"),
			'too old', "$kind: the old snapshot is refused");
		is(read_as($borderline, "SELECT count(*) FROM $table"),
			'too old', "$kind: so is one from the end of the next minute");
		is(read_as($young, "SELECT count(*) FROM $table"),
			500, "$kind: the younger one sees all its rows");
	}
	is( read_as(
			$old, q{SET LOCAL enable_seqscan = off;
			SELECT id FROM vacuumed WHERE id = 2}),
		'too old',
		"$kind: an index scan is refused");
	is(read_as($cursor, 'FETCH c'),
		'too old', "$kind: a cursor is refused in the middle of a page");
	is(read_as($old, 'SELECT count(*) FROM untouched'),
		1000, "$kind: unchanged pages can still be read");

	$server->sql('CREATE TABLE later ()');
	is(read_as($old, "SELECT count(*) FROM pg_class WHERE relname = 'later'"),
		0, "$kind: so can changed catalogs");

	# Were it stamped by the clock, this snapshot would be born too old.
	$server->tick(0, 30);
	my $reborn = open_reader($server->session);
	$server->sql('DELETE FROM scrolled; VACUUM scrolled');
	is(read_as($reborn, 'SELECT count(*) FROM scrolled'),
		500, "$kind: a snapshot taken after the clock was set back is young");

	$server->tick(6, 0.25);
	$server->sql('VACUUM vacuumed');
	is($stored->('vacuumed'), 0, "$kind: later the other rows go too");
	is(read_as($young, 'SELECT count(*) FROM vacuumed'),
		'too old', "$kind: and the younger snapshot is refused");

	# MOVE takes no snapshot, so it finds a map that ends before the DELETE.
	# VACUUM does take one, and must see the map that this extends.
	$server->sql(
		q{DELETE FROM idle WHERE id % 2 = 0;
		BEGIN; DECLARE c CURSOR FOR TABLE idle; MOVE c});
	$server->set_clock(12, 10);
	$server->sql('MOVE ALL c; COMMIT; VACUUM idle');
	is($stored->('idle'), $full / 2, "$kind: rows go after an idle spell");

	$server->stop;
}

done_testing();
