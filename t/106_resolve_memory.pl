
# A resolved snapshot's array outlasts every use, is not overwritten by a nested
# statement, and does not pile up.
#
# needs: only-stock one-run no-sanitizer

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node');

$node->safe_psql(
	'postgres', q{
	INSERT INTO t VALUES (1), (2);
	CREATE FUNCTION used_memory() RETURNS numeric LANGUAGE sql
		AS 'SELECT sum(total_bytes) FROM pg_backend_memory_contexts';
	CREATE FUNCTION growth(statements int) RETURNS numeric LANGUAGE plpgsql AS $$
	DECLARE
		before numeric;
		after numeric;
		c CURSOR FOR SELECT generate_series(0, 2 * statements);
	BEGIN
		OPEN c;
		FOR i IN 1..statements LOOP
			PERFORM 1;
			MOVE c;
			-- Each place that calls used_memory() takes memory at its first call.
			IF i IN (1, 50000, statements) THEN
				before := after;
				after := used_memory();
			END IF;
		END LOOP;
		RETURN after - before;
	END $$;
	CREATE FUNCTION wait_then_query(n int) RETURNS bool LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_advisory_lock(1);
		PERFORM 1;
		RETURN true;
	END $$;
	CREATE FUNCTION failing(k int) RETURNS int STABLE LANGUAGE plpgsql AS $$
	BEGIN
		RETURN (SELECT k / (count(*) - count(*)) FROM t);
	EXCEPTION WHEN division_by_zero THEN
		RETURN k;
	END $$});

my $oldest = open_writer($node, 70);
my $writer = open_writer($node, 70);
commit_something($node);

# The outer query asks about the writer after the inner statement has run.
my $locker = session($node, 'SELECT pg_advisory_lock(1)');
my $reader = session($node, RESOLVE);
my $xid = $writer->query_safe('SELECT max(xmin::text::bigint) FROM t');
send_query($reader, "SELECT wait_then_query(1), test_sees_running('$xid')");
$node->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_locks WHERE NOT granted})
  or die 'timed out waiting for the reader to block';
$writer->query_safe('COMMIT; BEGIN;' . in_subxacts(80, 'INSERT INTO u VALUES (i)'));
commit_something($node);
$locker->quit;
is($reader->query_safe(''), 't|t', "a nested statement leaves its caller's list alone");
$reader->quit;
$writer->query_safe('COMMIT');
$writer->quit;

is(resolving($node, 'SELECT count(failing(n)) FROM t'), 73, 'errors in nested statements');

# Were an error to leave the array lent, these would use up all that there are.
$reader = $node->background_psql('postgres', on_error_stop => 0);
$reader->query(RESOLVE);
for (1 .. 10)
{
	commit_something($node);
	$reader->query('SELECT 1 / (count(*) - count(*)) FROM t');
}
commit_something($node);
is($reader->query('SELECT test_snapshot_shape()'), '1 xids, 70 subxids', 'errors in the statement itself');
$reader->quit;

# The snapshots keep changing, and so do their subxids.
my $script = $node->basedir . '/writer.sql';
append_to_file($script, "BEGIN;\nSAVEPOINT s;\nINSERT INTO u VALUES (1);\n\\sleep 1 ms\nCOMMIT;\n");
my $load = IPC::Run::start(
	[ $node->installed_command('pgbench'), '-n', '-c2', '-T3600', '-f', $script, $node->connstr('postgres') ],
	'>&', \my $ignored);
my $before = stats($node)->{resolved};
cmp_ok(resolving($node, 'SELECT growth(550000)'), '<=', 0, 'no growth over a million statements');
$load->kill_kill;
cmp_ok(stats($node)->{resolved} - $before, '>', 900_000, 'which were resolved');

$oldest->quit;

done_testing();
