
# Subtransactions past the 64 that a PGPROC holds, and their aborts.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node');
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $shape = 'SELECT test_snapshot_shape()';
my $count = 'SELECT count(*) FROM t';

# Count the rows, and the accesses to pg_subtrans that it takes.
sub count_with_lookups
{
	my $lookups = q{SELECT blks_hit + blks_read FROM pg_stat_slru
		WHERE lower(name) LIKE 'subtrans%'};

	# A backend has reported its statistics by the time that it is gone.
	my $others = $node->safe_psql('postgres', $lookups);
	my $rows = $node->safe_psql('postgres',
		"SET snapcache.verify_rate = 0; $count; SELECT pg_stat_force_next_flush(); SELECT"
	);
	return ($rows + 0, $node->safe_psql('postgres', $lookups) - $others);
}

# Verification and sampling read pg_subtrans, so keep them out of all connections.
$node->safe_psql('postgres',
	'ALTER SYSTEM SET snapcache.verify_rate = 0; ALTER SYSTEM SET snapcache.sample = off');
$node->restart;

for my $subxacts (100, 5000)
{
	my $writer = open_writer($node, $subxacts);
	$node->safe_psql('postgres',
		in_subxacts(1000, 'INSERT INTO t VALUES (i)')
		  . 'SELECT pg_stat_force_next_flush(); SELECT');

	my ($rows, $lookups) = count_with_lookups();
	is($rows, 1000, "rows beside $subxacts open subxacts");
	if (incremental())
	{
		is($lookups, 0, 'found without pg_subtrans');
		is( $node->safe_psql('postgres', $shape),
			$subxacts == 100
			? '1 xids, 100 subxids, sorted'
			: '1 xids, 0 subxids, overflowed, sorted',
			'through a small snapshot');
	}
	else
	{
		cmp_ok($lookups, '>=', 1000, 'found through pg_subtrans, as on stock');
	}

	$writer->query_safe('COMMIT');
	is($node->safe_psql('postgres', $count),
		1001 + $subxacts, 'all show after the commit');
	$writer->query_safe('TRUNCATE t');
	$writer->quit;
}

$node->safe_psql('postgres', 'ALTER SYSTEM RESET ALL');
$node->restart;

# Two writers whose subxids alternate, with nested rollbacks in one of them
my @writers = map { open_writer($node, 0) } 1, 2;
for my $level (1 .. 6)
{
	$_->query_safe("SAVEPOINT s$level; INSERT INTO t VALUES ($level)")
	  for @writers;
	commit_something($node) if $level == 4;
}
$writers[0]->query_safe('ROLLBACK TO s3; INSERT INTO t VALUES (7)');
commit_something($node);
like($node->safe_psql('postgres', $shape),
	qr/^2 xids, 9 subxids/, 'a rollback removes its descendants and no more');
is($node->safe_psql('postgres', $count), 0, 'nothing shows yet');

# Savepoints that are rolled back do not add up to an overflow.
$writers[1]
  ->query_safe(in_subxacts(1000, 'INSERT INTO t VALUES (i); PERFORM 1 / 0'));
like(
	$node->safe_psql('postgres', $shape),
	qr/^2 xids, 9 subxids(, sorted)?$/,
	'after 1000 more rollbacks');

$_->query_safe('COMMIT') for @writers;
is($node->safe_psql('postgres', 'SELECT count(*), sum(n) FROM t'),
	'11|31', 'what was not rolled back is committed');

# Deep nesting: a row's top-level parent is 400 levels up.
$writers[0]->query_safe(
	'TRUNCATE t; BEGIN;' . 'SAVEPOINT s; INSERT INTO t VALUES (1);' x 400);
commit_something($node);
is($node->safe_psql('postgres', $count), 0, 'nested subxacts are invisible');
$writers[0]->query_safe('COMMIT');
is($node->safe_psql('postgres', $count), 400, 'until they commit');

served_cleanly($node);
$_->quit for @writers;

done_testing();
