
# Recovery ends without moving the completion count.  On either side of that
# moment, a snapshot must have the shape that a scan would give it.

use strict;
use warnings FATAL => 'all';

use SnapcachePromotion;
use SnapcacheTest;
use Test::More;

my $primary = new_node('primary', streaming => 1);
load_test_module($primary);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $standby = new_gated_standby($primary);

my $prepared = open_writer($primary, 5);
my $xid = $prepared->query_safe('SELECT pg_current_xact_id()');
$prepared->query_safe(q{PREPARE TRANSACTION 'p'});
my $doomed = open_writer($primary, 5);
commit_something($primary);
$primary->wait_for_catchup($standby);

my ($reader, $other, $early, $old) = map { session($standby) } 1 .. 4;
my $look = 'SELECT count(*), test_snapshot_shape() FROM t';
is( $old->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $look"),
	'0|0 xids, 12 subxids, sorted, recovery',
	'on the standby');
$other->query_safe($look);

end_replay($standby);
is( $reader->query_safe($look),
	'0|0 xids, 12 subxids, sorted, recovery',
	'between the end of replay and the end of recovery');
cmp_ok(counter($reader, 'fallbacks_promotion'), '>', 0, 'a counted fallback')
  if incremental();

end_recovery($reader);
like($reader->query_safe($look),
	qr/^0\|1 xids, 5 subxids(, sorted)?$/, 'no reuse of a recovery snapshot');
like($other->query_safe('SELECT pg_current_snapshot()'),
	qr/:$xid$/, 'and no copy of one');

# The last step moves xmax past this writer, although nothing ends.
$early->query_safe('BEGIN; INSERT INTO t VALUES (0)');
end_promotion($standby);
is($reader->query_safe('SELECT count(*) FROM t'), 0, 'an early writer is running');
$early->query_safe('COMMIT');
is($reader->query_safe('SELECT count(*) FROM t'), 1, 'and loses no row');

$other->query_safe(q{COMMIT PREPARED 'p'});
is($reader->query_safe('SELECT count(*) FROM t'), 7, 'the prepared one commits');
is($old->query_safe('SELECT count(*) FROM t'),
	0, 'behind the back of a snapshot from recovery');

$other->query_safe('SELECT snapcache_reset(); INSERT INTO t VALUES (0)');
is($reader->query_safe('SELECT count(*) FROM t'), 8, 'later writes show');
is(counter($reader, 'fallbacks_promotion'), 0, 'on the fast path');

served_cleanly($standby);
$_->quit for $prepared, $doomed, $reader, $other, $early, $old;

done_testing();
