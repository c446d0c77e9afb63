
# The advice knows reads of pg_subtrans from lookups in memory, even if the rows
# of one statement need more pages than are kept.
#
# needs: only-stock one-run since-pg17

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock', conf => 'snapcache.strategy = incremental');

$node->append_conf('postgresql.conf', 'subtransaction_buffers = 16');
$node->restart;
create_items($node);
$node->safe_psql('postgres', 'ALTER TABLE items SET (fillfactor = 30); VACUUM FULL items');

# Too many subxids to resolve.  The xids on each heap page span 49 of pg_subtrans.
my $batch = open_writer($node, 1025);
churn($node, 100);
advice_after($node, 'DO $$ BEGIN FOR i IN 1..1000 LOOP PERFORM FROM items LIMIT 100; END LOOP; END $$');
$batch->query_safe('COMMIT');
$batch->quit;

like(
	advice($node)->{reason},
	qr/The cheapest step is to raise subtransaction_buffers/,
	'a setting comes before the patches');

done_testing();
