
# A list of xids changes, or is rearranged, while a backend is reading it.
#
# needs: injection-points one-run

use strict;
use warnings FATAL => 'all';

use SnapcachePause;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	conf => q{
snapcache.strategy = incremental
snapcache.verify_rate = 0
snapcache.sample = off
});
load_test_module($node);
attach_pauses($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $look = 'SELECT count(*), pg_current_snapshot() FROM t';
my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ';
my $reader = session($node, "$look; SELECT test_in_progress(3)");
my $pid = $reader->query_safe('SELECT pg_backend_pid()');

my @writers = map { open_writer($node, 2) } 1 .. 3;
commit_something($node);

my $before = uncached($node, $look);
my $paused = pause_in($reader, $pid, 'mirroring', "$begin; $look");
$writers[1]->query_safe('COMMIT');
resume($paused);
is($reader->query_safe('COMMIT'), $before, 'a commit does not disturb a reader of the lists');

# The end of this transaction squeezes its subxids out from before the others'.
sub crowd
{
	my $crowd = open_writer($node, 200);
	my $last = open_writer($node, 2);

	push @writers, $last;
	commit_something($node);
	return ($crowd, $last->query_safe('SELECT max(xmin::text::int) FROM t'));
}

# The list of subxids is the second that is read.
my ($crowd, $subxid) = crowd();
$paused = pause_in($reader, $pid, 'mirroring', "$begin; $look");
arm($pid, 'mirroring');
resume($paused);
wait_for_file($paused);
$crowd->query_safe('COMMIT');
resume($paused);
is($reader->query_safe('COMMIT'), uncached($node, $look), 'a rearrangement makes it start over');
$crowd->quit;

($crowd, $subxid) = crowd();
$reader->query_safe("$begin; SELECT test_in_progress(3)");
$paused = pause_in($reader, $pid, 'searching', 'SELECT test_in_progress(' . ($subxid - 100) . ')');
$crowd->query_safe('COMMIT');
resume($paused);
is($reader->query_safe('COMMIT'), 'f', 'and a search too');
$crowd->quit;

# The shared snapshot still has the positions from before.
($crowd, $subxid) = crowd();
my $watch = session($node, $begin);
wait_until_waiting($watch, 'nothing', 0);
$paused = pause_in($crowd, $crowd->query_safe('SELECT pg_backend_pid()'), 'compacted', 'COMMIT');
send_query($reader, "$begin; $look");
ok(wait_until_waiting($watch, 'ProcArray', 1), 'a reader sleeps while a commit rearranges');
resume($paused);
is($reader->query_safe('COMMIT'), uncached($node, $look), 'and then sees that commit');

$_->query_safe('COMMIT') for @writers[ 0, 2 .. $#writers ];
is($reader->query_safe('SELECT count(*) FROM t'), 3 * @writers + 3 * 201, 'no row is lost');

served_cleanly($node);
$_->quit for $reader, $watch, $crowd, @writers;

done_testing();
