
# A backend is held while it reads pg_subtrans for all.
#
# needs: only-stock one-run injection-points

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePause;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node');
attach_pauses($node);

my $reader = session($node);
my $pid = $reader->query_safe('SELECT pg_backend_pid()');
my $writer = open_writer($node, 70);
commit_something($node);
is(resolved_rows($node), 0, 'the list is current');

my $xid = $writer->query_safe('SELECT test_begin_subxid()');
commit_something($node);
my $paused = pause_in($reader, $pid, 'no-parent', RESOLVE . "SELECT test_sees_running('$xid')");
$writer->query_safe("SELECT test_record_parent('$xid'), test_mark_committed('$xid')");
resume($paused);
is($reader->query_safe(''), 't', 'a subxid gets its parent and commits between two reads');

commit_something($node);
$paused = pause_in($reader, $pid, 'no-parent', 'SELECT count(*) FROM t');
is(resolved_rows($node), 0, 'nobody waits for a short read');
resume($paused);
is($reader->query_safe(''), 0, 'which ends as it would have');

churn($node, 100);
$paused = pause_in($reader, $pid, 'no-parent', 'SELECT count(*) FROM t');
is(outcomes_of($node, sub { is(resolving($node, 'SELECT count(*) FROM t'), 0, 'nor for a long one') }),
	'unresolved_catching_up', 'which is not repeated');

# The reader then prunes by a newer snapshot than its query's.
my $other = open_writer($node, 70);
$writer->query_safe('COMMIT');
commit_something($node);
resume($paused);
is($reader->query_safe(''), 0, 'a commit during the read stays hidden');
is(resolved_rows($node), 71, 'and shows to the next snapshot');

$_->quit for $reader, $writer, $other;

done_testing();
