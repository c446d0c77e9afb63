
# A concurrent index build does not wait for a writer whose PGPROC shows no
# transaction, and looks at that without ProcArrayLock.  Its next snapshot must
# then show the writer's commit, or the index would never get the row.
#
# needs: injection-points

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePause;
use SnapcacheTest;
use Test::More;

# A statement that is sampled would wait for the lock that this test keeps held.
my $node = new_node(
	'node',
	conf => q{
snapcache.verify_rate = 0
snapcache.sample = off
});
load_test_module($node);
attach_pauses($node);
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION amcheck;
	CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN n; END';
	CREATE TABLE t AS SELECT 1 AS n});

my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
my $builder = session($node, "SELECT test_pause_after_commits('$gate')");
my $watch = session($node, 'SELECT pg_advisory_lock(1)');
my $writer = session($node);
my $pid = $writer->query_safe('SELECT pg_backend_pid()');

# A row is added during the first scan, while the index takes no entries.
send_query($builder, 'CREATE INDEX CONCURRENTLY i ON t (gated(n))');
wait_until_waiting($watch, 'advisory', 1) or die 'the build did not begin';
$writer->query_safe('BEGIN; INSERT INTO t VALUES (2)');

# The builder stops just before it looks for writers to wait for.
append_to_file($gate, '');
$watch->query_safe('SELECT pg_advisory_unlock(1)');
wait_for_file("$gate.paused");

# It goes on when the writer is about to tell the cache of its commit.
$watch->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
my $paused = pause_in($writer, $pid, 'reporting', 'COMMIT');
resume("$gate.paused");
ok( wait_until(
		sub {
			$watch->query_safe(
				q{SELECT test_count_waiting('virtualxid') + test_count_waiting('ProcArray')});
		}),
	'the build goes as far as it can');
resume($paused);
$watch->query_safe('COMMIT');

is( $builder->query_safe(
		'SET enable_seqscan = off; SELECT count(*) FROM t WHERE gated(n) > 0'),
	2,
	'the index has the row');
is(($node->psql('postgres', q{SELECT bt_index_check('i', true)}))[2],
	'', 'and passes amcheck');

served_cleanly($node);
$_->quit for $builder, $watch, $writer;

done_testing();
