
# A page of the subtrans map is shared by old and young transactions, and is
# used again for later xids.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	conf => q{
snapcache.strategy = incremental
snapcache.subtrans_map_size = 40kB
});
$node->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE TABLE u (n int)');

# These subxids go round the ring, and leave their parent in every place.
my $old = open_writer($node, 10_000);
$node->safe_psql('postgres', 'INSERT INTO u VALUES (0)');
is($node->safe_psql('postgres', 'SELECT count(*) FROM u'),
	1, 'a top-level xid does not inherit the parent that was in its place');

# A young transaction starts a page, and then the old one joins it there.
$node->safe_psql('postgres', in_subxacts(3000, 'INSERT INTO u VALUES (i)'));
$old->query_safe('SAVEPOINT s; INSERT INTO t VALUES (0)');
commit_something($node);
is($node->safe_psql('postgres', 'SELECT count(*) FROM t'),
	0, 'the old transaction is invisible');
$old->query_safe('COMMIT');
is($node->safe_psql('postgres', 'SELECT count(*) FROM t'),
	10_002, "and its row on the young one's page is not lost");

served_cleanly($node);
$old->quit;

done_testing();
