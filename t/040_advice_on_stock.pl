
# On a stock server, snapcache_advice() sees what the load does to snapshots.
#
# The tests are on counts.  Where a time is involved, it is CPU time and at
# least a factor of two from the threshold.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node =
  new_stock_node('stock', conf => 'snapcache.strategy = incremental');
my $setting = ($node->pg_version >= 17 ? '' : 'snapcache.') . 'subtransaction_buffers';

$node->append_conf('postgresql.conf', "$setting = 16");
$node->restart;
create_items($node);

is(stats($node)->{state}, 'observing', 'the server is observed');

my $advice = advice_after($node, '');
is_deeply(
	[ @$advice{qw(worthwhile estimated_saving main_cause)} ],
	[ '', '', '' ],
	'no verdict without load');
like($advice->{reason}, qr/^Too little load has been seen/, 'and it says why');

$advice = advice_after($node, reads(3000));
is($advice->{worthwhile}, 'false', 'no for a quiet reader');
is($advice->{main_cause}, 'none', 'with no cause');
like($advice->{reason}, qr/would save only/, 'and a reason');
ok($advice->{statements} >= 3000 && $advice->{statements} < 3100,
	'each statement is counted once')
  or diag explain $advice;
cmp_ok($advice->{scans_per_statement}, '<', 0.02, 'it needs no scans');
is($advice->{overflowed_share}, 0, 'nothing overflows');

$advice =
  advice_after($node, reads(3000, 'INSERT INTO t VALUES (i); COMMIT;'));
cmp_ok(abs($advice->{scans_per_statement} - 0.5),
	'<', 0.02, 'a statement after a commit needs a scan');

$node->safe_psql(
	'postgres',
	join '',
	map {
		    'BEGIN; INSERT INTO t VALUES (0);'
		  . in_subxacts(60, 'INSERT INTO t VALUES (i)')
		  . "PREPARE TRANSACTION 'p$_';"
	} 1 .. 100);
churn($node, 0);
$advice = advice_after($node, reads(3000));
is($advice->{snapshot_xids}, 6100, 'the size of snapshots is seen');
is($advice->{worthwhile}, 'true', 'yes for fresh rows and large snapshots');
is($advice->{main_cause}, 'snapshot searches', 'because of searches');
is($advice->{subtrans_lookups_per_statement}, 0, 'not of pg_subtrans');
$node->safe_psql('postgres', join '',
	map { "ROLLBACK PREPARED 'p$_';" } 1 .. 100);

# Spread the xids of each heap page over three times the pages that pg_subtrans
# keeps.  Reading those then takes far more than a worthwhile share of the time.
$node->safe_psql('postgres', 'ALTER TABLE items SET (fillfactor = 30); VACUUM FULL items');
my $writer = open_writer($node, 100);
churn($node, $node->pg_version >= 17 ? 100 : 200);
$node->safe_psql('postgres', 'CHECKPOINT');
$advice = advice_after($node, reads(3000));
cmp_ok($advice->{overflowed_share}, '>', 0.99, 'overflow is seen');
cmp_ok($advice->{subtrans_lookups_per_statement},
	'>', 5, 'and the lookups that follow');
note $advice->{reason};
is($advice->{worthwhile}, 'true', 'yes for overflow');
is($advice->{main_cause}, 'subtransaction overflow', 'which is named');
like($advice->{reason}, qr/raising $setting to \d+MB/, 'a larger cache is suggested');

$writer->quit;
$node->append_conf('postgresql.conf', "$setting = 8MB");
$node->restart;
$writer = open_writer($node, 100);
churn($node, 50);
$advice = advice_after($node, reads(3000));
cmp_ok($advice->{overflowed_share}, '>', 0.99, 'overflowed again');
unlike($advice->{reason}, qr/subtransaction_buffers/, 'but the setting is large enough');
$writer->quit;

$advice = advice_after($node, '');
is($advice->{worthwhile}, '', 'a reset forgets the samples');

done_testing();
