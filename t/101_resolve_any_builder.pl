
# The parents that one backend has read serve another's snapshot only if they
# are complete for it.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node');
my $count = 'SELECT count(*) FROM t';
my $committed = 0;

sub commit
{
	my ($writer, $rows) = @_;

	$writer->query_safe('COMMIT');
	$writer->quit;
	$committed += $rows;
	return;
}

sub old_reader
{
	return session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
}

my $first = open_writer($node, 70);
my $oldest = open_writer($node, 70);
commit_something($node);

my $reader = old_reader();
commit($first, 71);
is(resolved_rows($node), $committed, 'the list begins after a transaction has ended');
is(outcomes_of($node, sub { is($reader->query_safe(RESOLVE . $count), 0, 'an older snapshot is right') }),
	'unresolved_too_old', 'because it is left alone');
$reader->quit;

# It sees the others as overflowed, and prunes while its own xid is in no list.
my $writer = open_writer($node, 100);
churn($node, 300);
is(outcomes_of($node, sub { $writer->query_safe(RESOLVE . 'SELECT 1') }),
	'resolved', 'a writer reads the parents');
commit_something($node);
is(resolving($node, 'SELECT test_snapshot_shape()'), '2 xids, 170 subxids', 'its own are among them');
is($writer->query_safe($count), $committed + 101, 'it sees its own rows');

# A parallel worker has the writer's snapshot, but not its xid.
$node->safe_psql('postgres', q{
	CREATE FUNCTION resolved_shape() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
	SET snapcache.resolve_overflow = on AS 'SELECT test_snapshot_shape()'});
my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
churn($node, 500);
is( $writer->query_safe(
		"SET snapcache.resolve_overflow = off; SET $parallel = on; SELECT resolved_shape()"),
	'1 xids, 70 subxids', "the writer's parallel worker reads the parents");
is(resolving($node, 'SELECT test_snapshot_shape()'), '2 xids, 170 subxids', "its leader's are still among them");

# The commit leaves xmax as it was, so xmax can't tell which snapshot is newer.
churn($node, 300);
$reader = old_reader();
my $seen = $committed;
commit($writer, 101);
is(resolved_rows($node), $committed, "a newer snapshot prunes the writer's subxids");
is(outcomes_of($node, sub { is($reader->query_safe(RESOLVE . $count), $seen, 'the older one is right') }),
	'unresolved_too_old', 'because it is left alone');
$reader->quit;

# These were resolved in time, and come back after many others.
$writer = open_writer($node, 100);
commit_something($node);
$seen = $committed;
my $repeatable = session($node, RESOLVE . 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
my $cursor = session($node,
	RESOLVE . 'BEGIN; DECLARE c SCROLL CURSOR FOR SELECT test_snapshot_shape() FROM t; FETCH c');
commit($writer, 101);
for (1 .. 10)
{
	churn($node, 40);
	$cursor->query_safe('SELECT 1');
}
is( $repeatable->query_safe('SELECT count(*), test_snapshot_shape() FROM t'),
	"$seen|2 xids, 170 subxids",
	'REPEATABLE READ keeps its resolved snapshot');
is($cursor->query_safe('FETCH ALL c'), join("\n", ('2 xids, 170 subxids') x ($seen - 1)), 'so does a cursor');
$_->quit for $repeatable, $cursor;

# Each savepoint is the child of the one before, and some are rolled back.
$writer = session($node,
		'BEGIN;'
	  . 'SAVEPOINT a; INSERT INTO t VALUES (1);' x 80
	  . 'SAVEPOINT b; INSERT INTO t VALUES (1); ROLLBACK TO b; RELEASE b;' x 20);
churn($node, 300);
is(resolving($node, 'SELECT test_snapshot_shape()'), '2 xids, 150 subxids', 'nested, but not aborted ones');
is(resolved_rows($node), $committed, 'their rows are hidden');

$writer->query_safe(q{PREPARE TRANSACTION 'p'});
$writer->quit;
is(resolved_rows($node), $committed, 'also when prepared');
$node->safe_psql('postgres', q{COMMIT PREPARED 'p'});
$committed += 80;
is(resolved_rows($node), $committed, 'and show once committed');

commit($oldest, 71);
is($node->safe_psql('postgres', $count), $committed, 'no row was marked dead');

done_testing();
