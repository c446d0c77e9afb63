
# A version that its own inserter has updated is removed with no conflict horizon.  It
# leaves a gap all the same, also when the standby has no room to note it.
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

		$standby->append_conf('postgresql.conf', 'snapcache.prune_max_tables = 1');
		$standby->restart;
		$node->poll_query_until('postgres', 'SELECT count(backend_xmin) = 1 FROM pg_stat_replication') or die 'no feedback';

		create_parent($node);
		$node->safe_psql('postgres', 'CREATE TABLE jobs (k int)');
		list_table($node, 'jobs');
		my $reader = remote_session($node, $standby);
		$reader->query_safe(DUMP . 'SELECT pg_export_snapshot()');
		$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (1); DELETE FROM jobs');
		wait_for_removal($node, 'jobs', 1);
		$node->safe_psql('postgres', 'BEGIN; UPDATE parent SET pad = pad; DELETE FROM parent; COMMIT');
		wait_for_removal($node, 'parent', 1);
		replayed($node, $standby);
		if ($kind ne 'stock' && conflicts($standby) > 0)
		{
			pass("$kind: the reader is canceled instead");
			$reader->{run}->kill_kill;
			return;
		}
		refuses_orphan($standby, $reader, $kind);
	});

done_testing();
