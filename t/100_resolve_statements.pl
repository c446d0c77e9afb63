
# With snapcache.resolve_overflow, each kind of statement gets the same answer
# as without it, and leaves pg_subtrans alone.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $rows = 1000;
my $node = new_resolve_node('node');

$node->safe_psql(
	'postgres', q{
	CREATE TABLE parent (n int PRIMARY KEY);
	CREATE TABLE child (n int REFERENCES parent);
	CREATE ROLE plain;
	CREATE FUNCTION stable_count() RETURNS bigint STABLE LANGUAGE plpgsql
		AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
	CREATE FUNCTION volatile_count() RETURNS bigint VOLATILE LANGUAGE sql
		AS 'SELECT count(*) FROM t';
	CREATE PROCEDURE count_across_commits(OUT total int) LANGUAGE plpgsql AS $$
	DECLARE r record;
	BEGIN
		total := 0;
		FOR r IN SELECT n FROM t LOOP
			total := total + 1;
			IF total % 300 = 0 THEN COMMIT; END IF;
		END LOOP;
	END $$});

is(stats($node)->{state}, 'observing', 'it is off by default');
is(resolving($node, 'SELECT state FROM snapcache_stats'), 'assisting', 'the state when on');
like(($node->psql('postgres', 'SET ROLE plain;' . RESOLVE))[2],
	qr/permission denied/, 'an ordinary role may not set it');
cmp_ok(
	$node->safe_psql(
		'postgres', q{SELECT sum(allocated_size) FROM pg_shmem_allocations WHERE name LIKE 'snapcache%'
			AND name <> 'snapcache subtrans'}),
	'<', 2**20, 'shared memory stays below 1 MB');

my $writer = open_writer($node, 100);
$node->safe_psql(
	'postgres', "INSERT INTO t SELECT generate_series(1, $rows);
	INSERT INTO parent SELECT generate_series(1, $rows)");

is(resolving($node, 'SELECT test_snapshot_shape()'), '1 xids, 100 subxids', 'the subxids are listed');
is(resolving($node, 'SELECT pg_current_snapshot()'),
	$node->safe_psql('postgres', 'SELECT pg_current_snapshot()'),
	'pg_current_snapshot() is unchanged');
like(resolving($node, 'SET snapcache.enabled = off; SELECT test_snapshot_shape(), state FROM snapcache_stats'),
	qr/overflowed\|observing/, 'snapcache.enabled switches it off too');

my $count = 'SELECT count(*) FROM t';
my %statements = (
	query => $count,
	update => 'UPDATE t SET n = n WHERE n < 0 RETURNING n',
	'write in WITH' => 'WITH d AS (DELETE FROM t WHERE n < 0) SELECT 1',
	cursor => 'DECLARE c CURSOR FOR TABLE t; MOVE 10 IN c; SELECT 1; FETCH ALL IN c',
	'held cursor' => 'DECLARE c CURSOR WITH HOLD FOR TABLE t; COMMIT; BEGIN; FETCH ALL IN c',
	'prepared statement' => "PREPARE p AS $count; EXECUTE p",
	'stable function' => 'SELECT stable_count()',
	'volatile function' => 'SELECT volatile_count()',
	'table from a query' => "CREATE TABLE copied AS $count; TABLE copied",
	'COPY of a table' => 'COPY t TO STDOUT',
	'COPY of a query' => "COPY ($count) TO STDOUT",
	'parallel scan' => 'SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0;
		SET parallel_tuple_cost = 0; SET parallel_leader_participation = off;'
	  . "EXPLAIN (COSTS OFF) $count; $count");

sub compare
{
	my ($name, $sql) = @_;
	my ($reads_on, $on) = subtrans_reads($node, RESOLVE . $sql);
	my ($reads_off, $off) = subtrans_reads($node, $sql);

	is($on, $off, "$name: the answer");
	ok($reads_off - $reads_on >= 0.9 * $rows && $reads_on < $rows / 2, "$name: pg_subtrans")
	  or diag "$reads_on reads, against $reads_off";
	return $on;
}

for my $isolation ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE')
{
	for my $name (sort keys %statements)
	{
		my $answer =
		  compare("$isolation, $name", "BEGIN ISOLATION LEVEL $isolation; $statements{$name}; ROLLBACK");

		like($answer, qr/Parallel Seq Scan/, 'the plan is parallel') if $name =~ /parallel/;
	}
}
is(compare('procedure', 'CALL count_across_commits(NULL)'), $rows, 'it counted across commits');

# Locking a row asks pg_subtrans about its last locker, whatever the snapshot.
my $insert = "BEGIN; INSERT INTO child SELECT generate_series(1, $rows); ROLLBACK";
my $before = stats($node)->{resolved};
resolving($node, $insert);
cmp_ok(stats($node)->{resolved} - $before, '>', $rows, 'each check of a foreign key');

my $dump;
{
	local $ENV{PGOPTIONS} = '-c snapcache.resolve_overflow=on';
	is( outcomes_of(
			$node,
			sub {
				($dump) = run_command(
					[ $node->installed_command('pg_dump'), '-at', 't', $node->connstr('postgres') ]);
				delete $ENV{PGOPTIONS};
			}),
		'resolved',
		'pg_dump');
}
is(scalar(() = $dump =~ /^\d+$/mg), $rows, 'the dump has the committed rows');

$writer->query_safe('COMMIT');
$writer->quit;
is($node->safe_psql('postgres', $count), $rows + 101, 'no row of the writer was marked dead');

done_testing();
