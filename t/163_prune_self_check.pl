
# If a version goes that a snapshot sees, its query fails and pruning stops.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $checks = 'SELECT checked > 0, mismatches FROM snapcache_prune_checks()';
my $failure = qr/^XX000 pruning has removed a row version that this snapshot sees/;

hot_table($node, 'hot');
$node->safe_psql('postgres',
	"CREATE FUNCTION test_misstate_snapshots(int) RETURNS void LANGUAGE C AS '$ENV{SNAPCACHE_TEST_MODULE}'");

my ($reader, $pid) = begin_with($node, DUMP . 'SELECT; SAVEPOINT s');
is_passed($node, 'hot', $pid, 'a reader');
is($reader->query_safe('SELECT count(*) FROM hot'), 3, 'it has its rows');
is($node->safe_psql('postgres', $checks), 't|0', 'which has been checked');
$reader->query_safe('COMMIT;' . DUMP . 'SELECT; SAVEPOINT s');

$node->safe_psql('postgres', "SELECT test_misstate_snapshots($pid)");
is_passed($node, 'hot', $pid, 'one whose slot is wrong');
like(error_of($reader, 'SELECT count(*) FROM hot'), $failure, 'its query fails');
like(error_of($reader, q{ROLLBACK TO s; COPY hot TO '/dev/null'}), $failure, 'and so does COPY');
is($node->safe_psql('postgres', $checks), 't|2', 'that is counted');
like(slurp_file($node->logfile), qr/LOG: +snapcache has suspended pruning.*\n.*DETAIL: .*table "hot"/, 'and logged');

$reader->query_safe('ROLLBACK;' . DUMP . 'SELECT');
is_stopped($node, 'hot', 'nothing more is removed');
like($node->safe_psql('postgres', 'SELECT reason FROM snapcache_pruning'), qr/suspended/, 'and the view says why');
is($reader->query_safe('SELECT count(*) FROM hot'), 3, 'a new transaction works');
$reader->quit;

$node->restart;
($reader, $pid) = begin_with($node, DUMP . 'SELECT');
is_passed($node, 'hot', $pid, 'after a restart, a reader');
$reader->quit;

done_testing();
