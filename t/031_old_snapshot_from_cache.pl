# A snapshot served by the cache ages from the moment it is served: it raises
# "snapshot too old" when it should, and not before.
#
# needs: pg15 one-run

use strict;
use warnings FATAL => 'all';

use OldSnapshotTest;
use Test::More;

# With verification off, nothing but the cache can have made the snapshot.
my $server = OldSnapshotTest->start('cached', 2, 'snapcache.verify_rate = 0');
my $count = 'SELECT count(*) FROM t';
my $counters = 'SELECT local_hits, shared_hits, misses FROM snapcache_stats()';

$server->sql('CREATE TABLE t AS SELECT generate_series(1, 1000) AS id');

# Open a reader, and return what taking its snapshot added to the counters.
# They are read by a session that holds a snapshot, and so needs no more.
sub open_counted
{
	my ($session) = @_;

	open_reader($server->{session});
	$server->sql($counters);

	my @before = split /\|/, $server->sql($counters);
	open_reader($session);
	my @after = split /\|/, $server->sql($counters);

	$server->sql('COMMIT');
	return join '|', map { $after[$_] - $before[$_] } 0 .. 2;
}

my ($shared, $local, $late) = map { $server->session } 1 .. 3;
$_->query_safe($count) foreach $shared, $local, $late;

# Outdate every backend's own snapshot, then renew two of them.
$server->sql('SELECT pg_current_xact_id()');
$server->tick(1, 10);
$_->query_safe('SELECT 1') foreach $local, $late;

is(open_counted($shared), '0|1|0', 'one reader has a shared hit');
is(open_counted($local), '1|0|0', 'one reader has a local hit');

# No transaction ends, so four minutes later it is still the same snapshot.
$server->tick($_, 10) foreach 2 .. 5;
is(open_counted($late), '1|0|0', 'a late reader has a local hit');
is(read_as($_, $count), 1000, 'age alone is no error') foreach $shared, $local;

$server->sql('DELETE FROM t WHERE id % 2 = 0; VACUUM t');
is(read_as($shared, $count), 'too old', 'the shared hit is too old');
is(read_as($local, $count), 'too old', 'the local hit is too old');
is(read_as($late, $count), 1000, 'the same snapshot, served later, is not');

$server->tick($_, 10) foreach 6 .. 8;
$server->sql('VACUUM t');
is(read_as($late, $count), 'too old', 'until its own time is up');

$server->stop;
done_testing();
