
# Snapshots that are imported, or passed to parallel workers, are searched
# rightly and never reach the cache.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node');
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

# The exporter's xids are the oldest, and an export lists them last.  A short list
# is searched from end to end, so it takes a long one to show a wrong order.
my $exporter = session($node,
	'BEGIN; INSERT INTO t VALUES (0);'
	  . in_subxacts(3, 'INSERT INTO t VALUES (i)'));
my @writers = map { open_writer($node, 12) } 1 .. 4;
commit_something($node);
my $id = $exporter->query_safe('SELECT pg_export_snapshot()');
$_->query_safe('COMMIT') for @writers;

my $importer = session($node,
	"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$id'");
is($node->safe_psql('postgres', 'SELECT count(*) FROM t'),
	52, 'others go on seeing the present');
is($importer->query_safe('SELECT count(*) FROM t'),
	0, 'the importer sees the past');
is( $importer->query_safe('SELECT test_snapshot_shape()'),
	'5 xids, 51 subxids, sorted',
	'through a sorted snapshot');
is($importer->query_safe('COMMIT; SELECT count(*) FROM t'),
	52, 'and the present afterwards, though nothing has committed');

$exporter->query_safe('COMMIT');
is($importer->query_safe('SELECT count(*) FROM t'), 56, 'no row was lost');

# Start writers so that their xids descend in the ProcArray.
my $force =
  $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
$_->query_safe('BEGIN; INSERT INTO t VALUES (0)') for reverse @writers;
$importer->query_safe(
	"SET $force = on; BEGIN; INSERT INTO t VALUES (0);"
	  . in_subxacts(3, 'INSERT INTO t VALUES (i)'));
commit_something($node);

my $query = 'SELECT count(*), min(test_snapshot_shape()) FROM t';
like($importer->query_safe("EXPLAIN (ANALYZE) $query"),
	qr/Workers Launched: 1/, 'the query runs in a worker');
is( $importer->query_safe($query),
	'60|4 xids, 0 subxids, sorted',
	"which sees its leader's rows and no other writer's");

# A scan into a static snapshot that was sorted before must clear the mark.
$exporter->query_safe('SELECT; SET snapcache.enabled = off');
commit_something($node);
is($exporter->query_safe($query),
	'56|5 xids, 3 subxids', "core's own snapshot is not marked as sorted");

$_->query_safe('COMMIT') for @writers, $importer;
is($exporter->query_safe('SELECT count(*) FROM t'), 64, 'no row was lost');

served_cleanly($node);
$_->quit for @writers, $importer, $exporter;

done_testing();
