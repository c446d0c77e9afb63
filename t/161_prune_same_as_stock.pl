
# What a program may rely on in stock PostgreSQL still holds when its transaction has
# been open for a while, and a listed table has been changing.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "wal_level = logical\nautovacuum = off");
my $module = $ENV{SNAPCACHE_TEST_MODULE};

hot_table($node, $_) for qw(hot other);

sub sql { return $node->safe_psql('postgres', shift); }

sub let_prune
{
	churn($node, shift // 'hot');
	give_time($node);
	return;
}

# Run a statement that stops at these gates, and do something at each.
sub through_gates
{
	my ($session, $sql, @steps) = @_;
	my @gates = map { close_gate($node, $_) } 1 .. @steps;

	for my $key (1 .. @steps)
	{
		at_gate($node, $session, $key == 1 ? $sql : undef, $key);
		$steps[ $key - 1 ]->();
		shift(@gates)->quit;
	}
	return $session->query_safe('');
}

# A transaction's xid keeps the TIDs that it has read from being used again.
sql(q{CREATE TABLE narrow (id int PRIMARY KEY, n int); INSERT INTO narrow VALUES (1, 0), (2, 0);
	UPDATE narrow SET n = 1; SELECT snapcache_prune_add('narrow')});
{
	my $session = session($node, 'BEGIN; CREATE TEMP TABLE d AS SELECT ctid AS tid FROM narrow WHERE id = 1');
	my $reused = 0;

	sql('UPDATE narrow SET n = 2 WHERE id = 1');
	for (1 .. 4)
	{
		give_time($node);
		sql('UPDATE narrow SET n = n + 1 WHERE id = 2');
		$reused += $session->query_safe('SELECT count(*) FROM narrow WHERE ctid IN (TABLE d)');
	}
	is($reused, 0, 'a TID that was kept names no other row');
	is_passed($node, 'hot', 0, 'in another table, its transaction');
	$session->quit;

	$session = session($node, "BEGIN; SELECT ctid AS tid FROM hot WHERE id = 1 FOR KEY SHARE \\gset\n");
	let_prune();
	is($session->query_safe(q{SELECT id FROM hot WHERE ctid = currtid2('hot', :'tid')}), 1, 'currtid2() finds the row');
	$session->quit;
}

# The actions of a rule share one snapshot, and the first only reads.
{
	sql(q{
		CREATE TABLE source (n int); INSERT INTO source VALUES (1); CREATE TABLE archive (n int);
		CREATE FUNCTION archive(n int) RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO archive VALUES (n); END';
		CREATE RULE keep AS ON DELETE TO source DO ALSO SELECT archive(old.n + (SELECT gate()))});
	my $session = session($node);

	through_gates($session, 'DELETE FROM source', sub { sql('INSERT INTO source VALUES (2)'); let_prune(); });
	is(sql('SELECT (TABLE archive), (TABLE source)'), '1|2', 'a rule deletes only what it has archived');

	sql('CREATE RULE count_up AS ON INSERT TO source DO ALSO UPDATE hot SET n = n + 1000 WHERE id = 1');
	for my $sql ('INSERT INTO source SELECT gate()', q{DO 'BEGIN INSERT INTO source SELECT gate(); END'})
	{
		my $expected = sql('SELECT n FROM hot WHERE id = 1') + 1050;

		through_gates($session, $sql, \&let_prune);
		is(sql('SELECT n FROM hot WHERE id = 1'), $expected, "a rule's update is not lost after $sql");
	}
	$session->quit;
}

# A volatile function takes a snapshot for an expression, and no hook sees that.
{
	sql(q{
		CREATE TABLE marks (xid xid8 DEFAULT pg_current_xact_id());
		CREATE FUNCTION look() RETURNS text STABLE LANGUAGE plpgsql AS $$
		DECLARE s pg_snapshot := pg_current_snapshot(); x int := gate(2);
		BEGIN
			RETURN (SELECT count(*) FROM hot) || ' ' || (SELECT count(*) FROM marks WHERE NOT pg_visible_in_snapshot(xid, s));
		END $$;
		CREATE FUNCTION look_later() RETURNS text LANGUAGE plpgsql AS 'BEGIN PERFORM gate(1); RETURN look(); END'});
	my $session = session($node);

	is( through_gates(
			$session, 'SELECT look_later()',
			\&let_prune, sub { sql('INSERT INTO marks DEFAULT VALUES'); let_prune(); }),
		'3 0',
		'a function sees all rows of its snapshot, and no other');
	$session->quit;
}

# C code takes snapshots whatever it is declared to be.
sql(qq{
	CREATE FUNCTION count_later() RETURNS int STABLE LANGUAGE C AS '$module', 'test_count_later';
	SET client_min_messages = warning;
	CREATE TYPE counting;
	CREATE FUNCTION counting_in(cstring) RETURNS counting STRICT LANGUAGE internal AS 'int4in';
	CREATE FUNCTION counting_out(counting) RETURNS cstring STABLE LANGUAGE C AS '$module', 'test_count_later_out';
	CREATE TYPE counting (INPUT = counting_in, OUTPUT = counting_out, LIKE = int4);
	CREATE TABLE counted AS SELECT '0'::counting});
for my $sql ('SELECT count_later()', 'TABLE counted', 'COPY counted TO STDOUT')
{
	my $session = session($node, DUMP . 'SELECT');

	# Be quick, or it would soon be taken for stalled, and hold everything for that.
	is_passed($node, 'hot', 0, 'before it calls C code, a transaction');
	is(through_gates($session, $sql, sub { sql('UPDATE hot SET n = n + 1;' x 8) }, \&let_prune),
		3, "C code has its rows in $sql");
	is_passed($node, 'hot', 0, 'afterwards its transaction');
	$session->quit;
}

# A foreign key's check fails for no gap from before its transaction.
{
	hot_table($node, 'parent');
	sql('CREATE TABLE child (id int REFERENCES parent); INSERT INTO parent VALUES (4)');
	my $writer = session($node, 'BEGIN; SELECT pg_current_xact_id()');
	my $dump = session($node, DUMP . 'SELECT');

	sql('UPDATE parent SET n = n + 1 WHERE id < 4;' x 50);
	wait_until(sub { removed($node, 'parent') >= 100 });
	my $session = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	is_passed($node, 'hot', 0, 'a transaction that may check a foreign key');
	$writer->query_safe('COMMIT');
	is(error_of($session, 'INSERT INTO child VALUES (4)'), 'none', 'it can, after a passed writer has ended');
	$_->quit for $writer, $dump, $session;
}

sub wait_for_lock_on
{
	my ($relation) = @_;

	wait_until(sub { sql("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = '$relation'::regclass") });
	return;
}

# The planner runs round(), which is written in SQL, as a query of its own.
{
	sql('CREATE TABLE upper (k int); CREATE TABLE lower () INHERITS (upper); INSERT INTO upper VALUES (1)');
	my $dump = session($node, DUMP . 'SELECT');
	my $session = session($node);
	my @locks = map { session($node, "BEGIN; SAVEPOINT s; LOCK ONLY $_") } qw(upper lower);
	my $expected = sql('SELECT n FROM hot WHERE id = 1') + 1050;

	send_query($session, 'COPY (UPDATE hot SET n = n + round(1000.2) FROM upper WHERE id = 1 RETURNING n) TO STDOUT');
	wait_for_lock_on('upper');
	let_prune();
	$locks[0]->query_safe('ROLLBACK TO s');
	wait_for_lock_on('lower');
	give_time($node);
	$locks[1]->quit;
	is($session->query_safe(''), $expected, 'a query that is slow to be planned loses no update');
	$_->quit for $session, $dump, $locks[0];
}

# This takes a snapshot that is protected only in its two tables.
{
	sql(q{CREATE TABLE keys (id int PRIMARY KEY); CREATE TABLE users (id int);
		ALTER TABLE users ADD CONSTRAINT fk FOREIGN KEY (id) REFERENCES keys NOT VALID});
	my @locks = map { session($node, "BEGIN; $_") } 'LOCK users', 'REINDEX INDEX keys_pkey';
	my $session = session($node);

	send_query($session, "\\set ON_ERROR_STOP off\nALTER TABLE users VALIDATE CONSTRAINT fk");
	for my $relation (qw(users keys_pkey))
	{
		wait_for_lock_on($relation);
		is_passed($node, 'hot', 0, "DDL that waits for $relation");
		shift(@locks)->quit;
	}
	is(last_error($session), 'none', 'it does not fail the check for what went elsewhere');
	$session->quit;
}

# GiST has read its entries ahead, and VACUUM then finds their page all-visible.
{
	my $by_index = 'SET enable_seqscan = off; SET enable_bitmapscan = off;';
	my $shapes = q{FROM shapes WHERE p <@ box '(0,0),(99,99)'};
	my $nearest = "$shapes ORDER BY p <-> point '(0,0)'";

	sql(q{CREATE TABLE shapes AS SELECT point(i, i) p FROM generate_series(1, 3) i;
		CREATE INDEX ON shapes USING gist (p); SELECT snapcache_prune_add('shapes'); VACUUM shapes;
		CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE nothing (p point) SERVER files OPTIONS (filename '/dev/null')});
	for my $case (
		[ "SELECT p $nearest", "(2,2)\n(3,3)", 'an index-only scan returns no row that was removed before it began' ],
		[ "TABLE nothing UNION ALL (SELECT p $nearest)", "(2,2)\n(3,3)", 'nor does one that follows a foreign scan' ],
		[ "SELECT 60 / (15 - p[0])::int $nearest", "4\n5", 'and no expression meets such a row' ])
	{
		my ($query, $expected, $name) = @$case;
		my $goal = removed($node, 'shapes') + 10;
		my $reader = session($node, DUMP . "$by_index SELECT");

		sql('INSERT INTO shapes SELECT point(i, i) FROM generate_series(11, 20) i; DELETE FROM shapes WHERE p[0] > 10');
		wait_until(sub { removed($node, 'shapes') == $goal });
		$reader->query_safe("DECLARE c CURSOR FOR $query; MOVE c");
		sql('VACUUM shapes');
		is($reader->query_safe('FETCH ALL c'), $expected, $name);
		$reader->quit;
	}

	sql('ALTER TABLE shapes ADD n int; UPDATE shapes SET n = 1');
	is(sql("$by_index SELECT count(p) $shapes"), 3, 'it misses no row that has had a HOT update');
	is( sql("$by_index INSERT INTO other SELECT p[0], (SELECT count(p) $shapes) $shapes
			ON CONFLICT (id) DO UPDATE SET n = excluded.n RETURNING n"),
		"3\n3\n3",
		'and can feed an upsert');
}

# The first query after a procedure's COMMIT is not all that its client has sent.
{
	my $session = session($node, 'SELECT');
	my $expected = sql('SELECT n FROM hot WHERE id = 1') + 1050;

	through_gates(
		$session, q{DO 'DECLARE c refcursor; r record; BEGIN COMMIT;
			OPEN c SCROLL FOR SELECT id FROM hot WHERE id = 1 AND gate() = 0; MOVE FORWARD ALL FROM c; FETCH FIRST FROM c INTO r;
			UPDATE hot SET n = n + 1000 WHERE CURRENT OF c; END'},
		\&let_prune);
	is(sql('SELECT n FROM hot WHERE id = 1'), $expected, "an update through a procedure's cursor is not lost");
	$session->quit;
}

sql(q{
	CREATE FUNCTION leaf(n int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN n; END';
	CREATE FUNCTION deep(n int) RETURNS int LANGUAGE plpgsql AS
		'BEGIN IF n > 0 THEN RETURN deep(n - 1) + 1; END IF; PERFORM 1; RETURN leaf(n); END';
	CREATE PROCEDURE deeper(INOUT n int) LANGUAGE plpgsql AS
		'BEGIN IF n > 0 THEN n := n - 1; CALL deeper(n); ELSE PERFORM 1; n := leaf(n); END IF; END'});
is(sql('SELECT deep(100); CALL deeper(100)'), "100\n0", 'calls can be nested more deeply than we keep track of');

# A new slot logs the running xids, and sets its xmin only when that has been flushed.
{
	sql("CREATE FUNCTION hold_wal(text) RETURNS void LANGUAGE C AS '$module', 'test_hold_wal'");
	my $look = 'SELECT count(*), sum(n) FROM hot';
	my $expected = sql($look);
	my $walsender = $node->background_psql('postgres', replication => 'database');
	my $pid = pid_of($walsender);
	my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
	my $blocker = session($node);

	$walsender->query_safe(DUMP);
	append_to_file($gate, '');
	send_query($blocker, "SELECT hold_wal('$gate')");
	wait_for_file("$gate.paused");
	send_query($walsender, 'CREATE_REPLICATION_SLOT s TEMPORARY LOGICAL pgoutput USE_SNAPSHOT');
	$node->poll_query_until('postgres', "SELECT wait_event = 'WALWrite' FROM pg_stat_activity WHERE pid = $pid")
	  or die 'the walsender does not flush';
	kill 'STOP', $pid;
	unlink "$gate.paused" or die "$gate.paused: $!";
	$blocker->quit;

	my $writer = session($node, 'BEGIN; SELECT pg_current_xact_id()');
	let_prune();
	kill 'CONT', $pid;
	$walsender->query_safe('');
	is($walsender->query_safe($look), $expected, "a writer that begins meanwhile takes no row from a slot's snapshot");
	$_->quit for $writer, $walsender;
}

# After pg_resetwal, rows can have xids from before the first epoch.
{
	jump_to_wraparound($node, 1000);
	hot_table($node, 'early');
	sql('TABLE early');
	$node->stop;
	$node->command_ok([ 'pg_resetwal', '-e', 0, '-x', 32768, '-u', 32767, $node->data_dir ], 'the xids wrap around, and the epoch does not');
	$node->start;

	my $look = 'SELECT count(*), sum(n) FROM early';
	my ($reader, $pid) = begin_with($node, DUMP);
	my $expected = $reader->query_safe($look);

	is_passed($node, 'early', $pid, 'a reader of such rows');
	is($reader->query_safe($look), $expected, 'it has them');
	$reader->quit;
}

done_testing();
