
# A snapshot that the server did not compute can be ahead of it.  Nothing that
# other snapshots rely on is learnt from one.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheResolve;
use SnapcacheSlot;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node', conf => SLOT_SETTINGS);
my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
my $look = q{SELECT count(*), test_snapshot_shape() ~ 'overflowed' FROM t};
my $committed = 0;

for my $reader ('a backend', 'a parallel worker')
{
	my $walsender = $node->background_psql('postgres', replication => 'database');
	my $slot = SnapcacheSlot->start($node, $walsender, 'export');
	my $writer = open_writer($node, 100);
	my $exporter = session($node, importing($slot->finish('INSERT INTO t VALUES (0)')));
	my $seen = ++$committed;

	$exporter->query_safe(overflow_export($node, 'INSERT INTO u VALUES (i)'));
	my $importer = session($node, importing($exporter->query_safe('SELECT pg_export_snapshot()')));
	my $xmax = 'SELECT pg_snapshot_xmax(pg_current_snapshot())';
	is($importer->query_safe($xmax) > $node->safe_psql('postgres', $xmax),
		$slot->is_ahead, "$reader has a snapshot that is ahead of the server, unless the slot has waited");

	$importer->query_safe("SET $parallel = on") if $reader =~ /worker/;
	my $outcomes = outcomes_of($node, sub { like($importer->query_safe(RESOLVE . $look), qr/^$seen\|/, 'it has its rows') });
	is($outcomes eq 'unresolved_too_old', $slot->is_ahead, 'it stays overflowed while it is ahead');

	$slot->release;
	is(resolved_rows($node), $seen, "the writer's rows are hidden from others");
	$exporter->query_safe('ROLLBACK');
	$writer->query_safe('COMMIT');
	$committed += 101;
	is($node->safe_psql('postgres', 'SELECT count(*) FROM t'), $committed, 'no row was marked dead');

	$importer->query_safe('SET snapcache.verify_rate = 1');
	is($importer->query_safe($look), "$seen|f", 'it is resolved once the server has caught up');
	$_->quit for $walsender, $writer, $exporter, $importer;
	$node->restart;
}

# As a worker of pg_dump does
my $writer = open_writer($node, 70);
commit_something($node);
my $exporter = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $exported = $exporter->query_safe('SELECT pg_export_snapshot()');
$node->safe_psql('postgres', 'INSERT INTO t VALUES (0)');
is(resolving($node, importing($exported) . "$look; SET $parallel = on; $look"),
	"$committed|f\n$committed|f", 'an ordinary imported snapshot is resolved');
$_->quit for $writer, $exporter;

done_testing();
