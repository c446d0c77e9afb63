# Under the SQL objects of version 1.2, whose list is a table, pruning goes on.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $rows = 'SELECT relation FROM snapcache_prune_list ORDER BY relation::text';

$node->safe_psql('postgres', q{DROP EXTENSION snapcache; CREATE EXTENSION snapcache VERSION '1.2'});
hot_table($node, 'added');

# The library of 1.2 has left only rows, also of a table that is gone.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE earlier (LIKE added INCLUDING ALL); INSERT INTO earlier TABLE added;
	CREATE TABLE gone (); CREATE TABLE later (); CREATE UNLOGGED TABLE unlogged ();
	INSERT INTO snapcache_prune_list VALUES ('earlier'), ('gone');
	DROP TABLE gone});
is(listed($node), 'added earlier', 'rows count as listed');
is_pruned($node, $_, "from the table $_") for qw(earlier added);

is($node->safe_psql('postgres', q{SELECT snapcache_prune_add('earlier'), snapcache_prune_add('unlogged')}),
	'f|t', 'a table that has a row is listed already');
like($node->safe_psql('postgres', $rows), qr/^\d+\nadded\nearlier$/, 'an unlogged table gets no row that could be published');
is($node->safe_psql('postgres', q{SELECT snapcache_prune_remove('earlier'), snapcache_prune_remove('added')}),
	't|t', 'tables are taken off');
is(listed($node), 'unlogged', 'with their rows and labels');

$node->safe_psql('postgres', q{SELECT snapcache_prune_add('earlier'); SECURITY LABEL FOR snapcache ON TABLE earlier IS 'exclude'});
is(listed($node), 'unlogged', 'a label that excludes a table takes its row away');

$node->safe_psql('postgres', 'CREATE INDEX ON snapcache_prune_list ((relation::oid::bigint + 1))');
is($node->safe_psql('postgres', q{SELECT snapcache_prune_add('later')}), 't', 'an expression index on the list does no harm');
is( $node->safe_psql(
		'postgres', q{
		SELECT count(*) FROM snapcache_prune_list;
		SET enable_seqscan = off; SELECT count(*) FROM snapcache_prune_list WHERE relation::oid::bigint + 1 > 0}),
	"1\n1",
	'and lacks no row');

$node->safe_psql('postgres', q{SELECT snapcache_prune_add('added')});
my $locker = session($node, 'BEGIN; LOCK snapcache_prune_list');
is(errors_of($node, q{SET lock_timeout = '1s'; UPDATE added SET n = 0}), '', 'a lock on the list holds up no writer');
$locker->quit;

$node->safe_psql('postgres', 'ALTER EXTENSION snapcache UPDATE');
is($node->safe_psql('postgres', $rows), "added\nlater\nunlogged", 'an update keeps the tables that have no row');

done_testing();
