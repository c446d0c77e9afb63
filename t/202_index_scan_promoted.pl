
# An index-only scan that began on a standby goes on after a promotion, when VACUUM marks
# pages all-visible in place of replay.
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

		# As in 191_standby_traps.pl, but the second page has a row that is too new for a
		# reader on the primary.
		$node->safe_psql(
			'postgres', q{
			CREATE TABLE keys (k int, pad text);
			ALTER TABLE keys ALTER pad SET STORAGE PLAIN;
			CREATE INDEX ON keys (k) WITH (deduplicate_items = off);
			INSERT INTO keys VALUES (1, repeat('x', 8120))});
		wait_until(sub { $node->safe_psql('postgres', q{VACUUM keys; SELECT relallvisible FROM pg_class WHERE relname = 'keys'}) });
		list_table($node, 'keys');
		my $local = session($node, DUMP . 'SELECT');
		$node->safe_psql('postgres', 'INSERT INTO keys VALUES (1000)');
		my $reader = remote_session($node, $standby, DUMP . 'SET enable_seqscan = off; SET enable_bitmapscan = off; SELECT');
		$node->safe_psql('postgres', 'INSERT INTO keys SELECT FROM generate_series(1, 290); DELETE FROM keys WHERE k IS NULL');
		wait_for_removal($node, 'keys', 290);
		replayed($node, $standby);
		$reader->query_safe('DECLARE c CURSOR FOR SELECT coalesce(k, -1) FROM keys ORDER BY k; FETCH c');

		$node->safe_psql('postgres', 'INSERT INTO keys SELECT generate_series(2, 900); VACUUM (INDEX_CLEANUP on) keys');
		replayed($node, $standby);
		$local->quit;
		$standby->promote;
		$standby->safe_psql('postgres', 'VACUUM (TRUNCATE off) keys');
		is($reader->query_safe('FETCH 3 FROM c'), 1000, "$kind: the scan returns no deleted row");
		$reader->quit;
	});

done_testing();
