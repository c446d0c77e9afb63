
# One backend ends the transactions of several, and hits go on meanwhile.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

# A statement that is sampled would wait for the lock that this test keeps held.
my $node = new_node('node', conf => 'snapcache.sample = off');
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my @writers = map { open_writer($node, $_) } 3, 0, 100, 300, 7;
my $stays = open_writer($node, 2);
my ($reader, $holder) = map { session($node) } 1, 2;
my $look = 'SELECT count(*), test_snapshot_shape() FROM t';
commit_something($node);

# With ProcArrayLock taken, the committers have to form a group.
my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
append_to_file($gate, '');
send_query($holder, "SELECT test_hold_procarray('$gate')");
wait_for_file("$gate.paused");
send_query($_, 'COMMIT') for @writers;

ok(wait_until_waiting($reader, 'ProcArrayGroupUpdate', $#writers),
	'all but the leader follow');
like($reader->query_safe($look),
	qr/^0\|6 xids/, 'they count as running though their commits are logged');

unlink "$gate.paused";
$_->query_safe('SELECT') for @writers;
like(
	$reader->query_safe($look),
	qr/^415\|1 xids, 2 subxids(, sorted)?$/,
	'then all of their xids are gone, and no others');

served_cleanly($node);
$_->quit for @writers, $stays, $reader, $holder;

done_testing();
