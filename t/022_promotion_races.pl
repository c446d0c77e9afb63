
# A promoted standby accepts writes before its startup process has moved xmax
# up to the next xid.  That must not pass an xid that is only half assigned, or
# readers would take it for aborted and mark its rows so.
#
# needs: injection-points

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePause;
use SnapcachePromotion;
use SnapcacheTest;
use Test::More;

# Only this strategy has a place to hold a backend in mid-assignment.
# A statement that is sampled would wait for the lock that this test keeps held.
my $primary = new_node(
	'primary',
	streaming => 1,
	conf => q{
snapcache.strategy = incremental
snapcache.sample = off
});
load_test_module($primary);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $standby = new_gated_standby($primary);
attach_pauses($standby);

my $count = 'SELECT count(*) FROM t';
my ($writer, $reader, $watch) = map { session($standby, $count) } 1 .. 3;
my $pid = $writer->query_safe('SELECT pg_backend_pid()');

end_replay($standby);
end_recovery($writer);
$watch->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ');
wait_until_waiting($watch, 'XidGen', 0);

my $paused =
  pause_in($writer, $pid, 'announcing', 'BEGIN; INSERT INTO t VALUES (1)');
release_startup();

# The startup process either waits for the writer or runs to its end.
wait_until(
	sub {
		$watch->query_safe(q{SELECT test_count_waiting('XidGen')})
		  || slurp_file($standby->logfile) =~ /ready to accept connections/;
	}) or die 'the startup process is stuck';
resume($paused);
end_promotion($standby);

my $xid = $writer->query_safe('SELECT pg_current_xact_id()');
is($reader->query_safe($count), 0, 'the row is invisible');
is( $reader->query_safe('SELECT pg_current_snapshot()'),
	"$xid:@{[ $xid + 1 ]}:$xid",
	'its writer is below xmax, and running');
$writer->query_safe('COMMIT');
is($reader->query_safe($count), 1, 'the row shows after the commit');

served_cleanly($standby);
$_->quit for $writer, $reader, $watch;

done_testing();
