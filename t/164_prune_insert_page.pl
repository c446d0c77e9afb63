
# In a listed table, backends insert into the same page.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'autovacuum = off');

hot_table($node, 'hot');
$node->safe_psql('postgres', q{CREATE TABLE jobs (id serial); SELECT snapcache_prune_add('jobs')});

my $reader = session($node, DUMP . 'SELECT');
my @producers = map { session($node) } 1 .. 4;

$node->safe_psql('postgres', 'INSERT INTO jobs SELECT FROM generate_series(1, 3000); DELETE FROM jobs');
wait_until(sub { removed($node, 'jobs') == 3000 });
$node->safe_psql('postgres', 'VACUUM (TRUNCATE off) jobs');
is_passed($node, 'hot', 0, 'a reader');

for (1 .. 10)
{
	$_->query_safe('INSERT INTO jobs DEFAULT VALUES') for @producers;
}
is($node->safe_psql('postgres', 'SELECT count(DISTINCT (ctid::text::point)[0]) FROM jobs WHERE id > 3008'),
	1, 'once they have heard of each other, they fill one page');

$producers[0]->query_safe('INSERT INTO jobs SELECT FROM generate_series(1, 2000); INSERT INTO jobs DEFAULT VALUES');
$node->safe_psql('postgres', 'TRUNCATE jobs');
is(error_of($producers[1], 'INSERT INTO jobs DEFAULT VALUES'), 'none', 'a page that has gone is not used');
$_->quit for $reader, @producers;

done_testing();
