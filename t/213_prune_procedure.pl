
# A table gets hot although a procedure that began long ago is among its writers.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'snapcache.prune = all');
$node->safe_psql('postgres', 'CREATE TABLE hot AS SELECT generate_series(1, 2) AS id, 0 AS n');

my $gate = close_gate($node);
my $procedure = session($node);
at_gate(
	$node, $procedure, q{
	DO 'BEGIN
		PERFORM gate();
		LOOP UPDATE hot SET n = n + 1 WHERE id = 1; COMMIT; PERFORM pg_sleep(0.01); END LOOP;
	END';});

# Heat halves on the full minute.
sleep 61 - time % 60;

my $dump = session($node, DUMP . 'SELECT');
my $app = session($node);
$gate->query_safe('SELECT pg_advisory_unlock_all()');
for (1 .. 100)
{
	$app->query_safe('UPDATE hot SET n = n + 1 WHERE id = 2;' x 30);
	last if removed($node, 'hot');
	give_time($node);
}
ok(removed($node, 'hot'), 'the table is pruned');

$procedure->{run}->kill_kill;
$_->quit for $gate, $dump, $app;

done_testing();
