
# A version that its own inserter has updated is removed with no conflict horizon.  It
# leaves a gap all the same, which matters after a promotion.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePair;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

on_both_pairs(
	sub {
		my ($node, $standby, $kind) = @_;

		# Each version has a page to itself.
		$node->safe_psql(
			'postgres', q{
			CREATE TABLE parent (id int PRIMARY KEY, pad text);
			ALTER TABLE parent ALTER pad SET STORAGE PLAIN;
			CREATE TABLE child (id int REFERENCES parent);
			INSERT INTO parent VALUES (1, repeat('x', 5000))});
		list_table($node, 'parent');
		my $reader = remote_session($node, $standby);
		my $snapshot = $reader->query_safe(DUMP . 'SELECT pg_export_snapshot()');
		$node->safe_psql('postgres', 'BEGIN; UPDATE parent SET pad = pad; DELETE FROM parent; COMMIT');
		wait_for_removal($node, 'parent', 1);
		replayed($node, $standby);
		$standby->promote;

		$snapshot = $reader->query_safe('SELECT pg_export_snapshot()');
		my $writer = session($standby, "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$snapshot'");
		like(error_of($writer, 'INSERT INTO child VALUES (1)'), qr/^40001 /, "$kind: no child of a deleted row is let in");
		$_->quit for $writer, $reader;
	});

done_testing();
