
# A backend that has the cache off takes nothing from it, and still tells it of
# its transactions.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node');
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $reader = session($node);
my $writer = counter_session($node);
my $count = 'SELECT count(*) FROM t';

is(counter($writer, 'state'), 'disabled', 'the state is per backend');
is(counter($reader, 'state'), 'active', 'and others stay active');

my $rows = 0;
for my $subxacts (0, 10, 300)
{
	$writer->query_safe('BEGIN; INSERT INTO t VALUES (0);'
		  . in_subxacts($subxacts, 'INSERT INTO t VALUES (i)'));
	commit_something($node);
	is($reader->query_safe($count), $rows, "$subxacts subxacts: begin is seen");
	$writer->query_safe('COMMIT');
	$rows += $subxacts + 1;
	is($reader->query_safe($count), $rows, 'and so is the end');
}

# Off for the whole server, and on again, with a transaction open throughout
for my $value ('off', 'on')
{
	$node->safe_psql('postgres', "ALTER SYSTEM SET snapcache.enabled = $value");
	$node->reload;
	$node->poll_query_until('postgres', 'SHOW snapcache.enabled', $value)
	  or die 'the reload had no effect';
	next if $value eq 'on';

	my $served = counter($reader, 'hits + misses');
	$writer->query_safe('BEGIN; INSERT INTO t VALUES (0)');
	commit_something($node);
	is(counter($reader, 'hits + misses'), $served, 'nothing is served when off');
}
is($reader->query_safe($count), $rows, 'what began meanwhile is running');
$writer->query_safe('COMMIT');
is($reader->query_safe($count), $rows + 1, 'until it commits');

served_cleanly($node);

# Switching off takes effect with no commit to outdate the backend's copy.
load_test_module($node);
$writer->query_safe('BEGIN; INSERT INTO t VALUES (0)');
$reader->query_safe('SET snapcache.verify_rate = 0');
my $builder = session($node, 'SET snapcache.verify_rate = 0');
my $xmax = 'SELECT pg_snapshot_xmax(pg_current_snapshot())';
for my $time ('first', 'second')
{
	my $right = $builder->query_safe("INSERT INTO t VALUES (0); $xmax");
	$writer->query_safe(
		q{SELECT test_damage('xmax', name, size) FROM pg_shmem_allocations
		  WHERE name = 'snapcache shared snapshot'});
	is($reader->query_safe("SET snapcache.enabled = on; $xmax"),
		$right - 1, 'a wrong snapshot is served');
	is($reader->query_safe("SET snapcache.enabled = off; $xmax"),
		$right, "and dropped the $time time that the cache goes off");
}

# The same goes for any number of snapshots that other libraries keep.
my $reused = 'SELECT test_own_snapshots()';
$builder->query_safe("INSERT INTO t VALUES (0); $reused; SET snapcache.enabled = off");
is($builder->query_safe($reused), 0, "core does not reuse the cache's copies");
is($builder->query_safe($reused), 5, 'but does reuse all of its own');

$_->quit for $reader, $writer, $builder;

done_testing();
