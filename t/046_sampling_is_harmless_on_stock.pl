
# A sampled statement keeps its snapshot and its xmin, whatever its plan, and
# does not fail on a page that it has no need of.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock', conf => 'snapcache.strategy = incremental');
create_items($node);
my $writer = open_writer($node, 100);
churn($node, 0);

my $reader = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $pid = $reader->query_safe('SELECT pg_backend_pid()');
my $look = 'SELECT pg_current_snapshot(), sum(v) FROM items';
my $xmin = "SELECT backend_xmin FROM pg_stat_activity WHERE pid = $pid";
my $seen = $reader->query_safe($look);
my $held = $node->safe_psql('postgres', $xmin);

$writer->query_safe('COMMIT');
churn($node, 0);
$node->safe_psql('postgres', 'SELECT snapcache_reset()');
$reader->query_safe(reads(1000));
cmp_ok(advice($node)->{samples}, '>=', 30, 'the reader was sampled');
is($reader->query_safe($look), $seen, 'it has the same snapshot and rows');
is($node->safe_psql('postgres', $xmin), $held, 'and the same xmin');

$reader->query_safe('COMMIT;' . reads(1000) . 'BEGIN; SELECT 1');
is($node->safe_psql('postgres', $xmin), '', 'no xmin between statements');
$reader->quit;

$writer->query_safe('BEGIN;' . in_subxacts(100, 'INSERT INTO t VALUES (i)'));
churn($node, 0);

# Settings, and a statement that sets "total" to 3000 with them
my $sum = 'SELECT sum(v) INTO total FROM items WHERE id > 0';
my %plans = (
	'sequential scan' => [ 'SET enable_indexscan = off', $sum ],
	'bitmap scan' =>
	  [ 'SET enable_seqscan = off; SET enable_indexscan = off', $sum ],
	'index-only scan' => [
		'SET enable_seqscan = off; SET enable_bitmapscan = off',
		'SELECT 3 * count(id) INTO total FROM items WHERE id > 0'
	],
	'parallel index scan' => [
		'SET enable_seqscan = off; SET enable_bitmapscan = off;
		 SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
		 SET min_parallel_table_scan_size = 0;
		 SET min_parallel_index_scan_size = 0;
		 SET max_parallel_workers_per_gather = 1;
		 SET parallel_leader_participation = off',
		'total := (SELECT sum(v) FROM items WHERE id > 0)'
	],
	'scan after a failure' => [
		'',
		"BEGIN PERFORM 1 / (id - 500) FROM items WHERE i % 10 = 0;
		 EXCEPTION WHEN division_by_zero THEN END; $sum"
	]);

for my $name (sort keys %plans)
{
	my ($settings, $statement) = @{ $plans{$name} };
	my $advice = advice_after(
		$node, "$settings;
		DO \$\$ DECLARE total int; BEGIN FOR i IN 1..1000 LOOP
			$statement; ASSERT total = 3000;
		END LOOP; END \$\$");

	cmp_ok($advice->{subtrans_lookups_per_statement},
		'>', 100, "$name: right result, and its rows are counted");
}
$writer->quit;

# A failed read leaves the page's buffer in place, with nothing valid in it.
# The bad page is the last of six, beyond the reach of a scan's read-ahead.
my $file = $node->data_dir . '/' . $node->safe_psql(
	'postgres', q{
	CREATE TABLE damaged (id int, filler char(1000)) WITH (fillfactor = 10);
	INSERT INTO damaged SELECT generate_series(1, 6), '';
	SELECT pg_relation_filepath('damaged')});
$node->stop;
open my $heap, '+<:raw', $file or die "could not open $file: $!";
seek $heap, (-s $file) * 5 / 6, 0 or die "could not seek in $file: $!";
print $heap "\xff" x 24;
close $heap or die "could not write $file: $!";
$node->start;

like(($node->psql('postgres', 'TABLE damaged'))[2],
	qr/invalid page in block 5/, 'a table has a bad page');
$writer = open_writer($node, 0);
commit_something($node);
is( (   $node->psql(
			'postgres',
			'DO $$ BEGIN FOR i IN 1..1000 LOOP PERFORM FROM damaged LIMIT 1; END LOOP; END $$'
		))[2],
	'',
	'which does not stop statements that keep off it');
$writer->quit;

done_testing();
