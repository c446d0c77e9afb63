
# Whoever may need a row version that it cannot see is not passed, or is stopped
# before it meets the gap.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $table = hot_table($node, 'hot');
my $pruned = qr/^40001 .*concurrent pruning/;

sub value { return $node->safe_psql('postgres', 'SELECT n FROM hot WHERE id = 1'); }

sub configure
{
	my ($setting) = @_;

	$node->safe_psql('postgres', "ALTER SYSTEM SET $setting; SELECT pg_reload_conf()");
	return;
}

sub begin { return begin_with($node, @_); }

# A write under READ COMMITTED follows the chain to the latest version.
my $waits = 'WHERE id = 1 AND (SELECT gate()) = 0';
for my $case (
	[ 'UPDATE', "UPDATE hot SET n = n + 1 $waits RETURNING n - 1" ],
	[ 'a write in WITH', "WITH u AS (UPDATE hot SET n = n + 1 $waits RETURNING n - 1) TABLE u" ],
	[ 'FOR UPDATE', "SELECT n FROM hot $waits FOR UPDATE" ],
	[ 'ON CONFLICT', 'INSERT INTO hot AS h SELECT 1 + (SELECT gate()) ON CONFLICT (id) DO UPDATE SET n = h.n RETURNING n' ])
{
	my ($name, $sql) = @$case;
	my $gate = close_gate($node);
	my $expected = value() + 50;
	my ($writer, $pid) = begin('');

	at_gate($node, $writer, $sql);
	is_held_by($node, $table, $pid, qr/writes or locks/, $name);
	$gate->quit;
	is($writer->query_safe(''), $expected, "$name finds the latest version");
	$writer->quit;
}
{
	my $gate = close_gate($node);
	my $expected = value() + 50;
	my ($writer, $pid) = begin('PREPARE locker(int) AS SELECT n + $1 FROM hot WHERE id = 1 FOR UPDATE');

	at_gate($node, $writer, 'EXECUTE locker(gate())');
	is_held_by($node, $table, $pid, qr/utility command/, 'EXECUTE, before it is known to lock,');
	$gate->quit;
	is($writer->query_safe(''), $expected, 'EXECUTE finds the latest version');
	$writer->quit;
}

# A cursor that is opened with a snapshot from long before
$node->safe_psql(
	'postgres', q{
	CREATE FUNCTION open_cursor() RETURNS refcursor STABLE LANGUAGE plpgsql AS
		'DECLARE c refcursor := $$c$$; BEGIN OPEN c FOR SELECT FROM hot WHERE id = 1; RETURN c; END';
	CREATE FUNCTION open_secretly() RETURNS text STABLE LANGUAGE plpgsql AS 'BEGIN RETURN open_cursor(); END'});
for my $case (
	[ 'DECLARE', 'DECLARE c CURSOR FOR SELECT FROM hot WHERE id = 1 + gate()', qr/utility command/ ],
	[ 'a function that returns a cursor', 'SELECT gate(), open_cursor()', qr/returns a cursor/ ],
	[ 'a function that opens one secretly', 'SELECT gate(), open_secretly()', qr/stable or immutable/ ])
{
	my ($name, $sql, $reason) = @$case;
	my $gate = close_gate($node);
	my ($session, $pid) = begin('BEGIN');

	at_gate($node, $session, $sql);
	like(outcome($node, $table, $pid), $reason, "what becomes of $name");
	$gate->quit;
	like(
		error_of(
			$session, q{MOVE c; DO $$ DECLARE c refcursor := 'c'; BEGIN
			UPDATE hot SET n = n WHERE CURRENT OF c; ASSERT FOUND; END $$}),
		qr/^none$/,
		"after $name no update is lost");
	$session->quit;
}

# An empty refcursor names the client's own query.
$node->safe_psql(
	'postgres', q{
	CREATE FUNCTION update_current(c refcursor, wait int) RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		IF c::text <> '' THEN OPEN c FOR SELECT FROM hot WHERE id = 1; MOVE c; END IF;
		UPDATE hot SET n = n WHERE CURRENT OF c;
		ASSERT FOUND;
	END $$});
for my $case ([ '', 'the unnamed portal', qr/^24000/ ], [ 'own', 'a cursor of its own', qr/^none$/ ])
{
	my ($cursor, $name, $expected) = @$case;
	my $gate = close_gate($node);
	my ($session, $pid) = begin('');

	at_gate($node, $session,
		"\\set ON_ERROR_STOP off\nSELECT update_current('$cursor', gate()) FROM hot WHERE id = 1");
	is_held_by($node, $table, $pid, qr/CURRENT OF/, "a query whose function will use $name");
	$gate->quit;
	like(last_error($session), $expected, "CURRENT OF $name does as on stock");
	$session->quit;
}

# Only a function that is falsely declared IMMUTABLE gets a snapshot that was passed.
{
	$node->safe_psql(
		'postgres', q{
		CREATE FUNCTION open_falsely() RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN open_cursor(); END';
		CREATE FUNCTION open_late() RETURNS text LANGUAGE plpgsql AS 'BEGIN PERFORM gate(); RETURN open_falsely(); END'});
	my $gate = close_gate($node);
	my ($session, $pid) = begin('BEGIN');

	at_gate($node, $session, 'SELECT open_late()');
	is_passed($node, $table, $pid, 'a volatile function');
	$gate->quit;
	like(error_of($session, 'MOVE c; UPDATE hot SET n = n WHERE CURRENT OF c'), $pruned, 'its cursor is stopped before the gap');
	$session->quit;
}

# READ ONLY can end with a subtransaction.
{
	my ($session, $pid) =
	  begin('BEGIN; SAVEPOINT s; SET TRANSACTION READ ONLY; DECLARE c CURSOR FOR SELECT FROM hot WHERE id = 1; RELEASE s');

	is_held_by($node, $table, $pid, qr/CURRENT OF/, 'a cursor that was opened while read-only for now');
	is(error_of($session, 'MOVE c; UPDATE hot SET n = n WHERE CURRENT OF c'), 'none', 'it can be used for an update');
	$session->quit;
}

# The actions of a rule get copies of one snapshot.
{
	$node->safe_psql(
		'postgres', q{
		CREATE TABLE source (n int); CREATE TABLE archive (n int);
		CREATE RULE keep AS ON DELETE TO source DO ALSO INSERT INTO archive VALUES (old.n + (SELECT gate()));
		INSERT INTO source VALUES (1)});
	my $gate = close_gate($node);
	my $writer = session($node, 'BEGIN; INSERT INTO source VALUES (2)');
	my ($session, $pid) = begin('BEGIN; DECLARE c CURSOR FOR SELECT');

	is_passed($node, $table, $pid, 'a cursor beside a writer');
	at_gate($node, $session, 'EXPLAIN ANALYZE DELETE FROM source');
	$writer->query_safe('COMMIT');
	$gate->quit;
	$session->query_safe('COMMIT');
	is($session->query_safe('SELECT (TABLE archive), (TABLE source)'), '1|2', "a rule's actions see the same rows");
	$_->quit for $writer, $session;
}

# Each: its name, what it leaves open, the reason, and how it goes on
for my $case (
	[
		'a cursor that locks', 'BEGIN; DECLARE c CURSOR FOR SELECT n FROM hot WHERE id = 1 FOR SHARE; SHOW port',
		qr/writes or locks/, 'FETCH c'
	],
	[
		'an updatable cursor', 'BEGIN; DECLARE c CURSOR FOR SELECT id FROM hot WHERE id = 1 LIMIT 1; FETCH c',
		qr/CURRENT OF/, 'UPDATE hot SET n = n WHERE CURRENT OF c RETURNING n'
	],
	[
		'a cursor that reads ctid', "BEGIN; DECLARE c CURSOR FOR SELECT max(ctid) FROM hot WHERE id = 1; FETCH c \\gset\n",
		qr/read this table's ctid/, q{SELECT n FROM hot WHERE ctid = currtid2('hot', :'max')}
	],
	[ 'SERIALIZABLE', 'BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT', qr/SERIALIZABLE/ ],
	[ 'a C function', DUMP . 'SELECT FROM snapcache_snapshot(); SELECT', qr/volatile C function/ ],
	[ 'too many cursors', 'BEGIN;' . join('', map { "DECLARE c$_ CURSOR FOR SELECT;" } 1 .. 65), qr/too many cursors/ ])
{
	my ($name, $begin, $reason, $end) = @$case;
	my ($session, $pid) = begin($begin);

	is_held_by($node, $table, $pid, $reason, $name);
	is($session->query_safe($end), value(), "$name finds the latest version") if $end;
	$session->quit;
}
for my $case (
	[ 'any other utility command', 'CREATE TABLE d (n int); INSERT INTO d VALUES (1); CREATE DOMAIN positive AS int;'
		. 'ALTER TABLE d ALTER n TYPE positive', 'ALTER DOMAIN positive ADD CHECK (gate(VALUE) = 0)', qr/utility command/ ],
	[ 'a write under REPEATABLE READ', 'BEGIN ISOLATION LEVEL REPEATABLE READ', 'UPDATE d SET n = 1 + gate()', qr/REPEATABLE READ/ ],
	[ 'DO under REPEATABLE READ', 'BEGIN ISOLATION LEVEL REPEATABLE READ', q{DO 'BEGIN PERFORM gate(); END'}, qr/REPEATABLE READ/ ],
	[ 'a function that computes', '', q{DO 'DECLARE x int; BEGIN x := gate(); END'}, qr/about to take a new snapshot/ ])
{
	my ($name, $begin, $sql, $reason) = @$case;
	my ($session, $pid) = begin($begin);
	my $gate = close_gate($node);

	at_gate($node, $session, $sql);
	is_held_by($node, $table, $pid, $reason, $name);
	$_->quit for $gate, $session;
}

# What was kept for a cursor goes when that is closed.
{
	my ($session, $pid) = begin('BEGIN ISOLATION LEVEL REPEATABLE READ; DECLARE c CURSOR FOR TABLE hot');
	my $goal = removed($node, $table) + 100;

	is_held_by($node, $table, $pid, qr/CURRENT OF/, 'a cursor under REPEATABLE READ');
	is_passed($node, hot_table($node, 'other'), $pid, 'in another table it');
	$session->query_safe('CLOSE c');
	ok(wait_until(sub { removed($node, $table) >= $goal }), 'its pages are pruned once it is closed');
	$session->quit;
}

# An export outlives the statement that made it.
{
	my $expected = value();
	my ($exporter, $pid) = begin('BEGIN');
	my $name = $exporter->query_safe('SELECT pg_export_snapshot()');

	churn($node, $table);
	$exporter->query_safe('DECLARE c CURSOR FOR SELECT');
	is_held_by($node, $table, $pid, qr/has exported/, 'an export under READ COMMITTED');
	is($node->safe_psql('postgres', DUMP . "SET TRANSACTION SNAPSHOT '$name'; SELECT n FROM hot WHERE id = 1"),
		$expected, 'its importer has its rows');
	$exporter->quit;
}

# Foreign keys
hot_table($node, $_) for qw(parent quiet);
$node->safe_psql('postgres', 'CREATE TABLE child (id int REFERENCES parent)');
{
	my ($session, $pid) = begin('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');

	is_held_by($node, 'parent', $pid, qr/foreign key/, 'in a referenced table, a transaction that may write');
	is_passed($node, $table, $pid, 'in another table it');
	is(error_of($session, 'INSERT INTO child VALUES (1)'), 'none', 'its foreign key is checked as on stock');
	is(error_of($session, 'SELECT FROM quiet FOR KEY SHARE'), 'none', 'a table that has no gap can be locked');
	like(error_of($session, 'UPDATE hot SET n = 0'), qr/^40001 .*concurrent update/, 'an update fails as on stock');
	$session->quit;
}

# Beside an old writer, gaps from before a transaction are not its concern.
{
	my ($writer) = begin('BEGIN; SELECT pg_current_xact_id()');
	my ($reader, $pid) = begin(DUMP . 'SELECT');

	is_passed($node, 'parent', $pid, 'a reader beside a writer');
	$reader->query_safe('COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	is_passed($node, $table, $pid, 'its next transaction');
	is(error_of($reader, 'INSERT INTO child VALUES (1)'), 'none', 'that can check a foreign key');
	$_->quit for $writer, $reader;
}

# READ ONLY is no promise.  The parent's last versions go, and with them its last pages.
my $for_now = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; SAVEPOINT s; SET TRANSACTION READ ONLY';
my ($session, $pid) = begin($for_now);
my ($exporter) = begin(DUMP);
my $exported = $exporter->query_safe('SELECT pg_export_snapshot()');

is_passed($node, 'parent', $pid, 'a transaction that is read-only for now');
$node->safe_psql('postgres', q{DELETE FROM parent; VACUUM parent; SELECT snapcache_prune_remove('parent')});
is_passed($node, $table, $pid, 'in another table it');

# No worker tells the importers that they have been passed.
configure('snapcache.enabled = off');
wait_until(sub { pruners($node) == 0 });
my ($importer) = begin("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$exported'; SAVEPOINT s");
my $walsender = $node->background_psql('postgres', replication => 'database');
$walsender->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$exported'; SAVEPOINT s");
for my $case (
	[ $session, 'an orphan', 'INSERT INTO child VALUES (1)' ],
	[ $importer, "an importer's orphan", 'INSERT INTO child VALUES (1)' ],
	[ $walsender, "a walsender's orphan", 'INSERT INTO child VALUES (1)' ],
	[ $session, 'FOR KEY SHARE', 'SELECT FROM hot FOR KEY SHARE' ],
	[ $session, 'CURRENT OF', 'DECLARE c CURSOR FOR TABLE hot; MOVE c; DELETE FROM hot WHERE CURRENT OF c' ],
	[ $session, 'currtid2()', q{SELECT currtid2('hot', '(0,1)')} ])
{
	my ($who, $name, $sql) = @$case;

	like(error_of($who, "ROLLBACK TO s; $sql"), $pruned, "$name is stopped before the gap");
}
is($session->query_safe('ROLLBACK TO s; SELECT count(*) FROM parent'), 3, 'and the rows can still be read');
$_->quit for $session, $exporter, $importer, $walsender;
configure('snapcache.enabled = on');

# MERGE follows the chain on older minor releases.
$node->append_conf('postgresql.conf', "shared_preload_libraries = '$ENV{SNAPCACHE_TEST_MODULE}, snapcache'");
{
	local $ENV{SNAPCACHE_TEST_MINOR} = { 15 => 17, 16 => 13, 17 => 9, 18 => 3 }->{ $node->pg_version->major };
	$node->stop;
	$node->start;
}
($session, $pid) = begin('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
is_passed($node, $table, $pid, 'on an older minor release, a reader');
like(error_of($session, 'MERGE INTO hot USING (SELECT) s ON true WHEN MATCHED THEN DELETE'),
	$pruned, 'MERGE is stopped before the gap');
$session->quit;

# A short transaction never meets the guard, although a worker runs for another.
my ($dump, $dump_pid) = begin(DUMP . 'SELECT');
is_passed($node, $table, $dump_pid, 'a dump');
configure(q{snapcache.debug_prune_min_age = '1h'});
give_time($node);
($session, $pid) = begin('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
churn($node, $table);
give_time($node);
is(error_of($session, 'SELECT FROM hot FOR KEY SHARE'), 'none', 'a young transaction is not passed');
$_->quit for $session, $dump;

done_testing();
