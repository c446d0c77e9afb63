
# Each counter counts what it says, at once, and outlives its backend.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node', conf => 'max_connections = 500');
my $watch = counter_session($node);
my $committer = counter_session($node);
my ($one, $two) = map { session($node) } 1, 2;

# A REPEATABLE READ transaction that needs no catalog takes just one snapshot.
my $snapshot = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; COMMIT';
my $columns = 'local_hits, shared_hits, misses, invalidations';

$_->query_safe($snapshot) for $one, $two;
$committer->query_safe('SELECT pg_current_xact_id()');
$watch->query_safe('SELECT snapcache_reset()');
is(counter($watch, 'hits, misses, hit_ratio'), '0|0|', 'a reset gives zeroes');

$committer->query_safe('SELECT pg_current_xact_id()');
is(counter($watch, $columns), '0|0|0|1', 'a commit is an invalidation');
is($watch->query_safe('SELECT valid FROM snapcache_snapshot()'),
	incremental() ? 't' : 'f',
	'only the incremental strategy has a snapshot ready after it');

$one->query_safe($snapshot);
is( counter($watch, $columns),
	incremental() ? '0|1|0|1' : '0|0|1|1',
	'the first reader copies, or scans for all');
$two->query_safe($snapshot);
$two->query_safe($snapshot);
is( counter($watch, $columns),
	incremental() ? '1|2|0|1' : '1|1|1|1',
	'the second copies, and then reuses its copy');
is(counter($watch, 'fallbacks_locked'), 0, 'none of which took a lock');

my $before = counter($watch, 'hits');
$_->quit for $one, $two;
cmp_ok(counter($watch, 'hits'), '>=', $before, 'counts survive an exit');

$watch->query_safe('SELECT snapcache_reset()');
$committer->query_safe(
	q{BEGIN; SAVEPOINT s; SELECT pg_logical_emit_message(true, '', '');
	  ROLLBACK TO s; PREPARE TRANSACTION 'p'});
is(counter($watch, 'invalidations'),
	1, 'a subtransaction abort ends an xid, and PREPARE does not');
$committer->query_safe(q{ROLLBACK PREPARED 'p'});
is(counter($watch, 'invalidations'), 2, 'ROLLBACK PREPARED does');

my ($per_slot, $map, $pruning) = split /\|/, $watch->query_safe(
	q{SELECT sum(size) FILTER (WHERE name !~ 'map|prun|changed|backends|removed|insert|clock|heat|reports') / 500,
		coalesce(sum(size) FILTER (WHERE name ~ 'map'), 0),
		sum(size) FILTER (WHERE name ~ 'prun|changed|backends|removed|insert|clock|heat|reports')
	  FROM pg_shmem_allocations WHERE name ~ '^snapcache'});
cmp_ok($per_slot, '<=', incremental() ? 2048 : 1024, 'memory per connection');
cmp_ok($map, '<=', incremental() ? 32 * 1024 * 1024 : 0, 'fixed memory');
cmp_ok($pruning, '<=', 1536 * 1024, 'memory for pruning');

$_->quit for $watch, $committer;

done_testing();
