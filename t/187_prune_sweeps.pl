# A table that is not in the cache is read at autovacuum's pace, and only sampled if it
# has nothing to remove.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');

sub pages_of
{
	my ($table) = @_;

	$node->safe_psql('postgres', 'CHECKPOINT');
	open my $file, '<:raw', $node->data_dir . '/' . $node->safe_psql('postgres', "SELECT pg_relation_filepath('$table')")
	  or die "$table: $!";
	local $/ = \8192;
	my @pages = <$file>;
	close $file or die "$table: $!";
	return @pages;
}

# The holder outlasts the restart that empties the cache.  No row has hint bits.
$node->safe_psql(
	'postgres', q{
	BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'holder';
	CREATE TABLE cold AS SELECT repeat('x', 1000) FROM generate_series(1, 7 * 3000);
	CREATE TABLE dead AS SELECT repeat('x', 1000) FROM generate_series(1, 7 * 300);
	DELETE FROM dead});
$node->restart;

# Versions at its end, which are in the cache, show when the sweep has got there.
my @before = pages_of('cold');
$node->safe_psql(
	'postgres', q{
	SELECT pg_stat_reset();
	INSERT INTO cold SELECT repeat('x', 1000) FROM generate_series(1, 7);
	DELETE FROM cold WHERE ctid >= '(3000,0)';
	SELECT snapcache_prune_add('cold')});
catches_up($node, 'cold', 7, 'a sweep gets to the end of a cold table');
signal_pruners($node, 'terminate');

my @after = pages_of('cold');
cmp_ok($node->safe_psql('postgres', q{SELECT heap_blks_read FROM pg_statio_user_tables WHERE relname = 'cold'}),
	'<', 100, 'having read few of its 3000 pages');
cmp_ok(scalar(grep { $before[$_] ne $after[$_] } 0 .. $#before), '<', 100, 'and rewritten few');

# At this pace, a page that is read and changed is paid for in over two seconds.
$node->append_conf('postgresql.conf', "autovacuum_vacuum_cost_delay = 100ms\nautovacuum_vacuum_cost_limit = 1");
$node->restart;
my $start = time;
$node->safe_psql('postgres', q{SELECT snapcache_prune_add('dead')});
catches_up($node, 'dead', 8, 'versions on disk are removed');
cmp_ok(removed($node, 'dead') / 7, '<=', 3 + time - $start, "no faster than autovacuum's settings allow");

$node->append_conf('postgresql.conf', 'autovacuum_vacuum_cost_delay = 0');
$node->reload;
catches_up($node, 'dead', 7 * 300, 'and in the end all of them');

done_testing();
