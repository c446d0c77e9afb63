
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

		create_parent($node);
		my $reader = remote_session($node, $standby);
		$reader->query_safe(DUMP . 'SELECT pg_export_snapshot()');
		$node->safe_psql('postgres', 'BEGIN; UPDATE parent SET pad = pad; DELETE FROM parent; COMMIT');
		wait_for_removal($node, 'parent', 1);
		replayed($node, $standby);
		refuses_orphan($standby, $reader, $kind);
	});

done_testing();
