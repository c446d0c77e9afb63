# snapcache_pruning shows a role no more than snapcache_holders does, waits for no table,
# and keeps none locked.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');

$node->safe_psql(
	'postgres', q{
	CREATE ROLE bob; CREATE ROLE monitor IN ROLE pg_read_all_stats;
	CREATE TABLE parts (n int) PARTITION BY LIST (n);
	SELECT format('CREATE TABLE part_%s PARTITION OF parts FOR VALUES IN (%1$s)', g) FROM generate_series(1, 50) g \gexec
	SELECT snapcache_prune_add('parts')});

my $strict = session($node, STRICT);
my $pid = pid_of($strict);
my $view = 'SELECT holder_pid, reason FROM snapcache_pruning';

wait_until(sub { commit_something($node); reason_of($node, 'parts') ne '' });
like($node->safe_psql('postgres', "SET ROLE monitor; $view"), qr/^$pid\|.*SERIALIZABLE/, 'a monitor sees the holder and the reason');
like(
	$node->safe_psql('postgres', "SET ROLE bob; $view"),
	qr/^\|something old is not passed; a member of pg_read_all_stats/,
	'another role is told only that there is one');

my $monitor = session($node, "BEGIN; $view");
is($node->safe_psql('postgres', q{SELECT count(*) FROM pg_locks WHERE relation IN (SELECT relid FROM pg_partition_tree('parts'))}),
	0, 'a transaction that has read the view has no lock on a listed table');

my $locker = session($node, 'BEGIN; LOCK parts');
is(errors_of($node, "SET lock_timeout = '1s'; $view"), '', 'and the view waits for none');
$_->quit for $locker, $monitor, $strict;

done_testing();
