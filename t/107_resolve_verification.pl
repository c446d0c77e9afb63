
# Verification notices a damaged list, and suspends resolving.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node');
my $verify = 'SET snapcache.verify_rate = 1;';

for my $damage ('lost entry', 'extra entry')
{
	my $writer = open_writer($node, 70);
	$node->safe_psql('postgres', "TRUNCATE u; INSERT INTO u VALUES (1)");
	is(resolving($node, "$verify SELECT count(*) FROM t"), 0, 'a sound list');
	my $stats = stats($node);
	ok($stats->{verified} > 0 && $stats->{mismatches} == 0, 'is verified');

	my $offset = -s $node->logfile;
	$node->safe_psql('postgres',
		"SELECT test_damage('$damage', name, size) FROM pg_shmem_allocations WHERE name = 'snapcache parents'");
	is( resolving($node, "$verify SELECT (SELECT count(*) FROM t), count(*), test_snapshot_shape() ~ 'overflowed' FROM u"),
		'0|1|t', "$damage: the query gets core's snapshot");
	like(slurp_file($node->logfile, $offset), qr/snapshot mismatch.*\n.*A resolved snapshot/, 'it is logged');
	is(resolving($node, 'SELECT state, mismatches, test_snapshot_shape() ~ $$overflowed$$ FROM snapcache_stats'),
		'suspended|1|t', 'and resolving is suspended for all');

	$writer->quit;
	$node->restart;
	is(resolving($node, 'SELECT state FROM snapcache_stats'), 'assisting', 'until a restart');
}

my $writer = open_writer($node, 70);
$node->safe_psql('postgres', 'BEGIN;' . 'SAVEPOINT s;' x 1500 . 'INSERT INTO u VALUES (1); COMMIT');
catch_up($node);
cmp_ok((subtrans_reads($node, RESOLVE . $verify . 'SELECT 1;' x 30))[0],
	'<', 30 * 10_000, 'deep savepoints do not prolong a check');
$writer->quit;

done_testing();
