# PostgreSQL's own snapshot_too_old suite passes on the patched server, with
# and without the cache.  It covers the test-only threshold of zero.
#
# needs: pg15 source one-run

use strict;
use warnings FATAL => 'all';

use File::Basename;
use IPC::Run;
use OldSnapshotTest;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'SNAPCACHE_PG_SOURCE does not name a PostgreSQL source tree'
  unless $ENV{SNAPCACHE_PG_SOURCE};

my $suite = "$ENV{SNAPCACHE_PG_SOURCE}/src/test/modules/snapshot_too_old";
my @specs = map { basename($_, '.spec') } glob "'$suite/specs/*.spec'";
cmp_ok(scalar @specs, '>=', 3, 'found the suite');

my ($pgxs) = run_command([ 'pg_config', '--pgxs' ]);
my $driver = dirname($pgxs) . '/../test/isolation/pg_isolation_regress';

# The suite mostly sleeps, so run both servers at once.
my @runs;
foreach my $kind (qw(patched cached))
{
	my $node = init_node($kind);
	my $run = { node => $node, output => '', dir => $node->basedir };

	$node->append_conf('postgresql.conf', slurp_file("$suite/sto.conf"));
	$node->start;
	$run->{handle} = IPC::Run::start(
		[
			$driver, '--bindir=',
			'--host=' . $node->host, '--port=' . $node->port,
			"--inputdir=$suite", "--outputdir=$run->{dir}",
			@specs
		],
		'>&',
		\$run->{output});
	push @runs, $run;
}

foreach my $run (@runs)
{
	my $diffs = "$run->{dir}/regression.diffs";

	ok($run->{handle}->finish, $run->{node}->name . ': the suite passes')
	  or diag $run->{output}, -e $diffs ? slurp_file($diffs) : '';
}

is( $runs[1]{node}->safe_psql(
		'postgres', q{
		CREATE EXTENSION snapcache;
		SELECT state, hits > 0, mismatches FROM snapcache_stats()}),
	'active|t|0',
	'the cache served snapshots to the suite');

done_testing();
