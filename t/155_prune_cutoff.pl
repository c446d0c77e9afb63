
# The cutoff removes no version that a snapshot needs; see module/prune_property.c.
# SNAPCACHE_SEED chooses other histories; SNAPCACHE_FULL runs more of them.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheStock;
use Test::More;

my $seed = $ENV{SNAPCACHE_SEED} // 1;
my $histories = $ENV{SNAPCACHE_FULL} ? 100_000 : 2000;
my $node = new_stock_node('node');

my (undef, $removed, $error) = $node->psql(
	'postgres', qq{
	CREATE FUNCTION test_prune_cutoffs(int, int) RETURNS bigint AS '$ENV{SNAPCACHE_TEST_MODULE}' LANGUAGE C;
	SELECT test_prune_cutoffs($seed, $histories)});

is($error, '', 'no version is removed that a snapshot needs');
cmp_ok($removed || 0, '>', $histories, 'many are that PostgreSQL would have kept');

done_testing();
