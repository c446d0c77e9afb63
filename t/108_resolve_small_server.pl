
# A parallel worker has room for 65 subxids per connection slot, which on a small
# server is less than could be listed.  Only from 16 on are so many listed.
#
# needs: only-stock one-run not-pg15

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node(
	'node',
	conf => q{
max_connections = 4
superuser_reserved_connections = 0
max_prepared_transactions = 0
max_wal_senders = 0
max_worker_processes = 1
max_logical_replication_workers = 0
autovacuum_max_workers = 1
} . (check_pg_config('#define PG_MAJORVERSION_NUM 1[67]') ? '' : 'autovacuum_worker_slots = 1'));
my $in_worker = q{SET debug_parallel_query = on;
	SELECT count(*), test_snapshot_shape() ~ 'overflowed' FROM t};

my $writer = open_writer($node, 400);
commit_something($node);
is(resolving($node, $in_worker), '0|f', 'subxids that fit are listed');

$writer->query_safe(in_subxacts(200, 'INSERT INTO t VALUES (i)'));
commit_something($node);
is(resolving($node, $in_worker), '0|t', 'more are not');
$writer->quit;

done_testing();
