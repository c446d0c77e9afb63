
# Verification finds each kind of wrong snapshot, gives the query a right one,
# and suspends the cache until a restart.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node('node', conf => 'snapcache.verify_rate = 0');
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

# The damage, where it is done, the open writer's subxacts, and the report
my @cases = (
	[ 'xmin', 'shared snapshot', 0, 'bounds differ' ],
	[ 'xmax', 'shared snapshot', 0, 'bounds differ' ],
	[ 'lost xid', 'shared snapshot', 0, 'lacks a running' ],
	[ 'extra xid', 'shared snapshot', 0, 'is not running' ],
	[ 'lost subxid', 'shared snapshot', 5, 'lacks a running' ],
	[ 'stale subxid', 'shared snapshot', 5, 'out of order' ]);
push @cases, [ 'huge counts', 'shared snapshot', 0, 'lacks a running' ] unless incremental();
push @cases, [ 'order', 'shared snapshot', 5, 'out of order' ],
  [ 'lost subxid', 'shared snapshot', 100, 'disagree with pg_subtrans' ],
  [ 'lost overflow', 'shared snapshot', 300, 'disagree with pg_subtrans' ],
  [ 'lost parents', 'subtrans map', 300, 'disagree with pg_subtrans' ]
  if incremental();

for my $case (@cases)
{
	my ($damage, $area, $subxacts, $report) = @$case;
	my $offset = -s $node->logfile;
	my $writer = open_writer($node, $subxacts);
	my ($checked, $unchecked) = map { session($node) } 1, 2;
	my $vandal = counter_session($node);

	commit_something($node);
	$writer->query_safe('SELECT');    # has the shared snapshot built, under rebuild
	$vandal->query_safe(
		"SELECT test_damage('$damage', name, size) FROM pg_shmem_allocations
		 WHERE name = 'snapcache $area'");
	$unchecked->query_safe('SELECT');

	my $look = 'SELECT count(*), pg_current_snapshot() FROM t';
	my $seen = $checked->query_safe("SET snapcache.verify_rate = 1; $look");
	is($seen, uncached($node, $look), "$damage: the query gets core's snapshot");
	like(
		slurp_file($node->logfile, $offset),
		qr/snapshot mismatch.*$report.*Cached: xmin \d+.*Scanned: xmin \d+/s,
		'both snapshots are logged');
	is($unchecked->query_safe($look), $seen, 'bad copies are not reused');
	is(counter($vandal, 'mismatches'), 1, 'it is counted');

	$vandal->query_safe('SELECT snapcache_reset()');
	$writer->query_safe('COMMIT');
	is($checked->query_safe('SELECT count(*) FROM t'),
		$subxacts + 1, 'no row is lost');
	is(counter($unchecked, 'state, hits'), 'suspended|0', 'the cache stays off');

	$_->quit for $writer, $checked, $unchecked, $vandal;
	$node->safe_psql('postgres', 'TRUNCATE t');
	$node->restart;
	is(stats($node)->{state}, 'active', 'until a restart');
}

# The rate is honoured.  The bounds are more than six deviations wide.
for my $case ([ 0, 0, 0 ], [ 0.1, 0.08, 0.12 ], [ 1, 0.99, 1 ])
{
	my ($rate, $low, $high) = @$case;

	is( $node->safe_psql(
			'postgres', qq{
		SET snapcache.verify_rate = $rate;
		DO \$\$ BEGIN
			PERFORM snapcache_reset();
			FOR i IN 1..20000 LOOP PERFORM 1; END LOOP;
		END \$\$;
		SELECT verified::float8 / hits BETWEEN $low AND $high, mismatches
		FROM snapcache_stats}),
		't|0',
		"verify_rate = $rate");
}

done_testing();
