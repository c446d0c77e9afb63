
# A long statement holds back only the tables that it touches, and the views say which.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "autovacuum = off\nautovacuum_naptime = 1s");

sub sql { return $node->safe_psql('postgres', shift); }

sub pid_waiting_for
{
	my ($condition) = @_;
	my $pid;

	wait_until(sub { $pid = sql("SELECT min(pid) FROM pg_stat_activity WHERE $condition") });
	return $pid;
}

hot_table($node, $_) for qw(hot own);

# Row 4 is not churned, so it can be locked meanwhile.  slow() waits with only core's code.
sql(q{
	CREATE TABLE work (id int PRIMARY KEY, n int DEFAULT 0); INSERT INTO work VALUES (1);
	CREATE FUNCTION slow(bigint) RETURNS void IMMUTABLE PARALLEL SAFE LANGUAGE internal
		AS 'pg_advisory_xact_lock_shared_int8';
	CREATE MATERIALIZED VIEW report AS SELECT gate(id) FROM work;
	CREATE FUNCTION wait_inside() RETURNS int LANGUAGE plpgsql AS 'BEGIN PERFORM gate(); RETURN 0; END';
	CREATE FUNCTION wait_in_trigger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM gate(); RETURN NEW; END';
	CREATE TABLE triggered (n int); INSERT INTO triggered VALUES (1);
	CREATE TRIGGER t BEFORE UPDATE ON triggered FOR EACH ROW EXECUTE FUNCTION wait_in_trigger();
	CREATE TRIGGER u AFTER INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION wait_in_trigger();
	CREATE PROCEDURE commit_and_wait() LANGUAGE plpgsql AS 'BEGIN COMMIT; UPDATE work SET n = gate(); END';
	CREATE FUNCTION constant() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
	CREATE FUNCTION two_steps() RETURNS int LANGUAGE sql AS 'SELECT 1; SELECT 2';
	CREATE FUNCTION calls_sql() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN two_steps(); END';
	CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM 1; END';
	CREATE EVENT TRIGGER on_ddl ON ddl_command_start EXECUTE FUNCTION on_ddl();
	UPDATE hot SET n = 0});

for my $case (
	[ 'UPDATE', 'UPDATE work SET n = gate()' ],
	[ 'UPDATE RETURNING', 'UPDATE work SET n = gate() RETURNING n' ],
	[ 'one that reads the table', 'UPDATE work SET n = (SELECT gate()) + (SELECT count(*) FROM hot)' ],
	[ 'a BEFORE trigger', 'UPDATE triggered SET n = 1' ],
	[ 'an AFTER trigger', 'INSERT INTO triggered VALUES (2)' ],
	[ 'FOR UPDATE', 'SELECT gate() FROM work FOR UPDATE' ],
	[ 'a query that reads ctid', 'SELECT ctid, gate() FROM work' ],
	[ 'CREATE TABLE AS', 'CREATE TABLE copy AS SELECT gate()' ],
	[ 'REFRESH', 'REFRESH MATERIALIZED VIEW report' ],
	[ 'EXPLAIN ANALYZE', 'EXPLAIN ANALYZE UPDATE work SET n = gate()' ],
	[ 'EXECUTE', 'PREPARE p AS UPDATE work SET n = gate(); EXECUTE p' ],
	[ 'a query with a constant from a function', 'UPDATE work SET n = constant() + gate()' ],
	[ 'one after a function in SQL was called', 'BEGIN; SELECT calls_sql(); UPDATE work SET n = gate(); COMMIT' ],
	[ 'EXECUTE of a query on the table', 'PREPARE q AS SELECT gate() FROM hot; EXECUTE q' ],
	[ 'DO', q{DO 'BEGIN UPDATE work SET n = 1; PERFORM gate(); END'} ],
	[ 'a procedure that has committed', 'CALL commit_and_wait()' ],
	[ 'a volatile function', 'SELECT wait_inside() FROM work' ],
	[ 'COPY FROM', q{COPY copy FROM PROGRAM 'echo 1' WHERE gate(gate) = 0} ],
	[ 'ALTER TABLE', 'ALTER TABLE work ALTER n TYPE bigint USING gate(id)' ],
	[ 'CREATE INDEX CONCURRENTLY', 'CREATE INDEX CONCURRENTLY slow_index ON work (length(slow(id)::text))' ],
	[ 'REINDEX', 'REINDEX INDEX slow_index' ],
	[ 'REINDEX CONCURRENTLY', 'REINDEX INDEX CONCURRENTLY slow_index' ],
	[ 'CLUSTER', 'CLUSTER work USING slow_index' ],
	[ 'VACUUM FULL', 'VACUUM FULL work' ],
	[ 'ANALYZE', 'ANALYZE work' ],
	[ 'VACUUM ANALYZE', 'VACUUM ANALYZE work' ],
	[ 'CREATE INDEX', 'CREATE INDEX ON work (length(slow(id)::text))' ])
{
	my ($name, $sql) = @$case;
	my $gate = close_gate($node);
	my ($session, $pid) = begin_with($node);

	at_gate($node, $session, $sql);
	is_passed($node, 'hot', $pid, $name);
	$gate->quit;
	$session->query_safe('');
	$session->quit;
}

{
	sql('ALTER TABLE work SET (autovacuum_analyze_threshold = 0); UPDATE work SET n = 2');
	my $gate = close_gate($node);

	sql('ALTER SYSTEM SET autovacuum = on; SELECT pg_reload_conf()');
	is_passed($node, 'hot', pid_waiting_for(q{wait_event = 'advisory'}), "autovacuum's ANALYZE");
	sql('ALTER SYSTEM RESET autovacuum; SELECT pg_reload_conf()');
	$gate->quit;
}

# Each of these holds its own table, and no other.
sql(q{
	CREATE TABLE parts (LIKE own INCLUDING ALL) PARTITION BY RANGE (id);
	CREATE TABLE part PARTITION OF parts DEFAULT; INSERT INTO parts SELECT generate_series(1, 3);
	SELECT snapcache_prune_add('part');
	CREATE VIEW own_view AS TABLE own;
	CREATE TABLE checked (LIKE own INCLUDING DEFAULTS); INSERT INTO checked SELECT generate_series(1, 3);
	ALTER TABLE checked ADD CONSTRAINT slow CHECK (CASE WHEN current_setting('application_name') = 'ddl' THEN gate() = 0 END) NOT VALID;
	SELECT snapcache_prune_add('checked');
	CREATE TABLE shapes (LIKE own INCLUDING DEFAULTS, p point DEFAULT '(0,0)'); INSERT INTO shapes SELECT generate_series(1, 3);
	CREATE INDEX ON shapes USING gist (p); SELECT snapcache_prune_add('shapes')});
for my $case (
	[ 'UPDATE', 'own', 'UPDATE own SET n = n WHERE (SELECT gate()) = 0', qr/writes or locks rows of this table/ ],
	[ 'one through a view', 'own', 'UPDATE own_view SET n = n WHERE (SELECT gate()) = 0', qr/writes or locks/ ],
	[ 'an upsert that is yet to be routed', 'part', 'INSERT INTO parts SELECT 1 + (SELECT gate()) ON CONFLICT (id) DO UPDATE SET n = 0', qr/writes or locks/ ],
	[ 'a query in a function', 'own', q{DO 'BEGIN PERFORM FROM own WHERE (SELECT gate()) = 0 FOR UPDATE; END'}, qr/writes or locks/ ],
	[ 'a transaction that has read ctid', 'own', 'BEGIN; INSERT INTO copy SELECT count(ctid) FROM own; DO $$ BEGIN PERFORM gate(); END $$', qr/ctid/ ],
	[ 'VALIDATE CONSTRAINT', 'checked', 'SET application_name = ddl; ALTER TABLE checked VALIDATE CONSTRAINT slow', qr/has locked this table/ ],
	[ 'an index-only scan of GiST', 'shapes', q{SET enable_seqscan = off; SET enable_bitmapscan = off; SELECT p, gate() FROM shapes WHERE p ~= '(0,0)'}, qr/index-only scan/ ])
{
	my ($name, $table, $sql, $reason) = @$case;
	my $gate = close_gate($node);
	my ($session, $pid) = begin_with($node);

	at_gate($node, $session, $sql);
	is_held_by($node, $table, $pid, $reason, "in its own table, $name");
	is_passed($node, 'hot', $pid, 'in another it');
	$gate->quit;
	$session->query_safe('');
	$session->quit;
}
{
	my ($session, $pid) = begin_with($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SAVEPOINT s');

	error_of($session, 'UPDATE work SET n = 1 / (id - id)');
	$session->query_safe('ROLLBACK TO s');
	is_passed($node, 'hot', $pid, 'a transaction that is idle after a failed write');
	$session->quit;
}
{
	sql(q{CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE division_by_zero; END';
		CREATE TRIGGER d BEFORE DELETE ON triggered FOR EACH ROW EXECUTE FUNCTION refuse()});
	my ($session, $pid) = begin_with($node, 'SELECT; BEGIN; SAVEPOINT s');

	error_of($session, 'DELETE FROM triggered');
	$session->query_safe('ROLLBACK TO s; DECLARE c CURSOR FOR SELECT; UPDATE hot SET n = 0 WHERE id = 0');
	is_passed($node, 'hot', $pid, 'one whose trigger has failed, after a later write,');
	$session->quit;
}
{
	my ($reader, $pid) = begin_with($node, DUMP . 'TABLE shapes');

	is_passed($node, 'shapes', $pid, 'in a table with a GiST index, a reader with no scan open');
	$reader->quit;
}

# More tables than a hash of 64 bits could tell apart
{
	my @tables = map { "t$_" } 1 .. 200;
	my ($session, $pid) = begin_with($node, 'BEGIN; DECLARE c CURSOR FOR TABLE own');

	commit_something($node);
	sql(join '', 'BEGIN;', (map { "CREATE TABLE $_ (); SELECT snapcache_prune_add('$_');" } @tables), 'COMMIT');
	give_time($node);
	is(sql('SELECT relation FROM snapcache_pruning WHERE reason IS NOT NULL'), 'own', 'a cursor holds one table of many');
	$session->quit;

	my $gate = close_gate($node);
	($session, $pid) = begin_with($node);
	at_gate($node, $session, 'SELECT FROM ' . join(', ', @tables[ 0 .. 9 ], 'own') . ' WHERE (SELECT gate()) = 0 FOR UPDATE');
	is_held_by($node, 'own', $pid, qr/too many/, 'a statement with more tables than fit');
	$_->quit for $gate, $session;
	sql('DROP TABLE ' . join ', ', @tables);
}

{
	my $locker = session($node, 'BEGIN; SELECT FROM work FOR UPDATE');
	my ($waiter, $pid) = begin_with($node);

	send_query($waiter, 'DELETE FROM work');
	pid_waiting_for(q{wait_event = 'transactionid'});
	is_passed($node, 'hot', $pid, 'a session that waits for a row lock');
	$_->quit for $locker, $waiter;
}

# These take new snapshots all the time.  A sequence tells them to stop.
sql(q{
	CREATE SEQUENCE stop;
	CREATE FUNCTION compute(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN n + length(pg_sleep(0.001)::text); END';
	CREATE FUNCTION count_rows() RETURNS int LANGUAGE plpgsql AS $$
	BEGIN PERFORM pg_sleep(0.001); ASSERT (SELECT count(*) FROM hot) = 3; RETURN 0; END $$;
	CREATE FUNCTION in_sql() RETURNS int LANGUAGE sql AS 'SELECT pg_sleep(0.001); SELECT 3 / count(*) FROM hot';
	CREATE FUNCTION poll() RETURNS int LANGUAGE plpgsql AS $$
	BEGIN
		WHILE pg_sequence_last_value('stop') IS NULL LOOP
			UPDATE hot SET n = 0 WHERE id = 0;
			PERFORM pg_sleep(0.02);
		END LOOP;
		RETURN 0;
	END $$});
my $until_stopped = q{WITH RECURSIVE r AS (SELECT 0 n UNION ALL SELECT %s FROM r WHERE pg_sequence_last_value('stop') IS NULL)
	SELECT count(*) FROM r};
for my $writer ('', 'BEGIN; SELECT pg_current_xact_id()')
{
	for my $case (
		[ 'a report with a function that only computes', sprintf $until_stopped, 'compute(n)' ],
		[ 'one with a function that runs queries', sprintf $until_stopped, 'count_rows()' ],
		[ 'one with a function in SQL', sprintf $until_stopped, 'in_sql()' ],
		[ 'a function that polls the table', 'SELECT poll()' ])
	{
		my ($name, $sql) = @$case;
		my ($session, $pid) = begin_with($node, "SELECT setval('stop', 1, false); $writer");

		send_query($session, $sql);
		pid_waiting_for("pid = $pid AND wait_event = 'PgSleep'");

		# At any one moment the view may find it in a step that holds.
		is_passed($node, 'hot', 0, $name . ($writer ? ', after a write,' : ''));
		sql(q{SELECT nextval('stop')});
		$session->query_safe('');
		$session->quit;
	}
}

{
	my ($listener, $pid) = begin_with($node, 'LISTEN news');

	sql(q{SELECT count(pg_notify('news', i || repeat('x', 7000))) FROM generate_series(1, 1000) i});
	pid_waiting_for("pid = $pid AND wait_event = 'ClientWrite' AND backend_xmin IS NOT NULL");
	is_passed($node, 'hot', $pid, 'a listener whose client has stopped reading');
	$listener->{run}->kill_kill;
}

done_testing();
