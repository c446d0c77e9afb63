# Shared memory is large enough when every slot of the ProcArray is in use and
# each writer has 64 subxids, and right too on the smallest possible server.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use SnapcacheTest;
use Test::More;

my ($backends, $senders, $prepared, $workers) = (6, 2, 4, 2);
my $node = new_node(
	'node',
	streaming => 1,
	conf => qq{
max_connections = $backends
max_wal_senders = $senders
max_prepared_transactions = $prepared
max_worker_processes = $workers
max_logical_replication_workers = 0
autovacuum_max_workers = 1
autovacuum_naptime = 1s
dynamic_library_path = '\$libdir:@{[ dirname($ENV{SNAPCACHE_TEST_MODULE}) ]}'
});
load_test_module($node);
$node->append_conf('postgresql.conf', 'autovacuum_worker_slots = 1')
  if $node->pg_version >= 18;

# write_rows() leaves 64 subxids, and moves xmax past its xid by aborting
# another.  ANALYZE of "bait" calls it, which makes autovacuum a writer too.
$node->safe_psql(
	'postgres', q{
CREATE TABLE t (n int) WITH (autovacuum_enabled = off);
CREATE SEQUENCE evaluations;
CREATE FUNCTION write_rows() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	FOR i IN 0..64 LOOP
		BEGIN
			INSERT INTO public.t VALUES (i);
			PERFORM 1 / (i - 63);
		EXCEPTION WHEN division_by_zero THEN
		END;
	END LOOP;
END $$;
CREATE FUNCTION gate(int) RETURNS int LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN 1; END';
CREATE FUNCTION write_and_wait(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	-- ANALYZE evaluates the expression more than once.
	IF nextval('public.evaluations') = 1 THEN
		PERFORM public.write_rows();
	END IF;
	RETURN public.gate($1);
END $$;
CREATE TABLE bait (n int) WITH (autovacuum_analyze_threshold = 0);
CREATE STATISTICS bait_stats ON (write_and_wait(n)) FROM bait;
});

# From here on no connection closes, for its slot would not be free at once.
$node->append_conf('postgresql.conf', 'autovacuum = on');
$node->restart;

my @sessions = map { session($node) } 1 .. $backends;
push @sessions, map {
	$node->background_psql('postgres', replication => 'database')
} 1 .. $senders;
$_->set_query_timer_restart for @sessions;
my ($keeper, @others) = @sessions;

sub wait_at_gate
{
	my ($count) = @_;
	my $waiting =
	  q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted};

	wait_until(sub { $keeper->query_safe($waiting) == $count })
	  or die "timed out waiting for $count processes at the gate";
	return;
}

$keeper->query_safe(
	'SELECT pg_advisory_lock(1); INSERT INTO bait VALUES (1); SELECT pg_stat_force_next_flush()'
);
wait_at_gate(1);

$keeper->query_safe("BEGIN; SELECT write_rows(); PREPARE TRANSACTION 'p$_'")
  for 1 .. $prepared;
$_->query_safe('BEGIN; SELECT write_rows()') for @sessions;

# One at a time, so that only the last subxid of all stays beyond xmax.
my $start_worker =
  q{SELECT test_start_worker('SELECT write_rows(); SELECT gate(1)')};
for my $started (1 .. $workers)
{
	is($keeper->query_safe($start_worker), 't', "worker $started starts");
	wait_at_gate(1 + $started);
}
is($keeper->query_safe($start_worker),
	'f', 'there is no room for another worker');

my $writers = $backends + $senders + $prepared + $workers + 1;
my $look = q{SELECT count(*), (SELECT count(*) FROM pg_snapshot_xip(pg_current_snapshot()))
	FROM t};

like(($node->psql('postgres', undef))[2],
	qr/too many clients/, 'there is no room for another connection');
is($_->query_safe($look), '64|' . ($writers - 1),
	'a writer sees its own rows, and all the others running')
  for @sessions;
is( $keeper->query_safe(
		'SELECT xid_count, subxid_count >= 64 * xid_count - 1, overflowed, valid FROM snapcache_snapshot()'
	),
	"$writers|t|f|t",
	'the shared snapshot has room for them all');

$keeper->query_safe('COMMIT; SELECT pg_advisory_unlock(1)');
$_->query_safe('COMMIT') for @others;
$keeper->query_safe("COMMIT PREPARED 'p$_'") for 1 .. $prepared;

# This waits for the commits of autovacuum and the workers.
$keeper->query_safe(
	'SET deadlock_timeout = 1000000; BEGIN; DROP TABLE bait; LOCK t; COMMIT');
is($keeper->query_safe('SELECT count(*) FROM t'), 64 * $writers, 'no row is lost');
is(counter($keeper, 'state, shared_hits > 0'), 'active|t', 'the cache served');
$_->quit for @sessions;

$node->append_conf(
	'postgresql.conf', q{
max_connections = 1
superuser_reserved_connections = 0
max_wal_senders = 0
max_prepared_transactions = 0
max_worker_processes = 0
autovacuum = off
});
$node->restart;

my $only = session($node, 'TRUNCATE t');
for my $subxacts (64, 65, 300, 5000)
{
	my $write = in_subxacts($subxacts, 'INSERT INTO t VALUES (i)')
	  . in_subxacts(1, 'INSERT INTO t VALUES (i); PERFORM 1 / (i - 1)');
	my $count = 'SELECT count(*) FROM t;';

	is( $only->query_safe(
			"BEGIN; $write $count ROLLBACK; $count BEGIN; $write COMMIT; $count TRUNCATE t"),
		"$subxacts\n0\n$subxacts",
		"the only connection can have $subxacts subtransactions");
}
is(counter($only, 'state, hits > 0'), 'active|t', 'the cache served it');
$only->quit;

done_testing();
