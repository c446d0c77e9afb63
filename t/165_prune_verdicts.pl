
# What snapcache_holders and snapcache_pruning say of a holder is what happens to the
# table.  is_passed and is_held_by check the same for the holders of the other files.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'max_connections = 50');

hot_table($node, 'hot');
$node->safe_psql('postgres', 'CREATE DATABASE other');
$node->safe_psql('other', 'CREATE EXTENSION snapcache');

sub passes
{
	my ($pid, $database) = @_;

	return $node->safe_psql($database // 'postgres', "SELECT pruning_passes FROM snapcache_holders WHERE pid = $pid");
}

my $elsewhere = $node->background_psql('other');
my $pid = pid_of($elsewhere);
$elsewhere->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT pg_current_xact_id()');
is_passed($node, 'hot', $pid, 'a SERIALIZABLE writer in another database');
is(passes($pid), 't', 'the view says so here');
is(passes($pid, 'other'), 'f', 'and not in its own');
$elsewhere->quit;

my @writers = map { [ begin_with($node, 'BEGIN; SELECT pg_current_xact_id()') ] } 1 .. 32;
is_passed($node, 'hot', $writers[-1][1], 'the 32nd writer');
push @writers, [ begin_with($node, 'BEGIN; SELECT pg_current_xact_id()') ];
is_held_by($node, 'hot', $writers[-1][1], qr/too many old transactions/, 'the 33rd');
is(join('', map { passes($_->[1]) } @writers[ -2, -1 ]), 'tf', 'the view tells the two apart');
$_->[0]->quit for @writers;

(my $reader, $pid) = begin_with($node, DUMP . 'SELECT');
is_passed($node, 'hot', $pid, 'a reader');
$node->safe_psql('postgres', 'ALTER SYSTEM SET snapcache.enabled = off; SELECT pg_reload_conf()');
is_stopped($node, 'hot', 'with snapcache.enabled off, nothing is removed');
is(passes($pid), 'f', 'and the view says so');
$reader->quit;

done_testing();
