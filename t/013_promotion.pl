
# Recovery ends without moving the completion count.  On either side of that
# moment, a snapshot must have the shape that a scan would give it.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $primary = new_node('primary', streaming => 1);
load_test_module($primary);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
my $standby = new_standby($primary, 'standby',
	conf =>
	  "recovery_end_command = 'touch $gate; while test -e $gate; do sleep 0.05; done'"
);

my $prepared = open_writer($primary, 5);
my $xid = $prepared->query_safe('SELECT pg_current_xact_id()');
$prepared->query_safe(q{PREPARE TRANSACTION 'p'});
my $doomed = open_writer($primary, 5);
commit_something($primary);
$primary->wait_for_catchup($standby);

my ($reader, $other, $holder, $old) = map { session($standby) } 1 .. 4;
my $look = 'SELECT count(*), test_snapshot_shape() FROM t';
is( $old->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $look"),
	'0|0 xids, 12 subxids, sorted, recovery',
	'on the standby');
$other->query_safe($look);

# Replay is over, but the server is still in recovery.
$standby->safe_psql('postgres', 'SELECT pg_promote(wait => false)');
wait_for_file($gate);
is( $reader->query_safe($look),
	'0|0 xids, 12 subxids, sorted, recovery',
	'between the end of replay and the end of recovery');
cmp_ok(counter($reader, 'fallbacks_promotion'), '>', 0, 'a counted fallback')
  if incremental();

# Recovery is over, but the startup process can't get ProcArrayLock to say so.
append_to_file("$gate.lock", '');
send_query($holder, "SELECT test_hold_procarray('$gate.lock')");
wait_for_file("$gate.lock.paused");
unlink $gate;
wait_until(sub { $reader->query_safe('SELECT pg_is_in_recovery()') eq 'f' })
  or die 'recovery did not end';
like($reader->query_safe($look),
	qr/^0\|1 xids, 5 subxids(, sorted)?$/, 'no reuse of a recovery snapshot');
like($other->query_safe('SELECT pg_current_snapshot()'),
	qr/:$xid$/, 'and no copy of one');
unlink "$gate.lock.paused";

$holder->query_safe(q{COMMIT PREPARED 'p'});
is($reader->query_safe('SELECT count(*) FROM t'), 6, 'the new primary commits');
is($old->query_safe('SELECT count(*) FROM t'),
	0, 'behind the back of a snapshot from recovery');

$holder->query_safe('SELECT snapcache_reset(); INSERT INTO t VALUES (0)');
is($reader->query_safe('SELECT count(*) FROM t'), 7, 'and takes writes');
is(counter($reader, 'fallbacks_promotion'), 0, 'on the fast path');

served_cleanly($standby);
$_->quit for $prepared, $doomed, $reader, $other, $holder, $old;

done_testing();
