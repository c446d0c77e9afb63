# Under load and every disturbance at once, transfers keep their total, an
# acknowledged commit is visible to the next statement on any connection, and
# an index that is rebuilt concurrently has every row.  None of these checks
# relies on the cache's own verification.
#
# The run is measured in rounds and in snapshots served, never in time.  With
# SNAPCACHE_FULL set, SNAPCACHE_STRESS_SNAPSHOTS says how many to serve.
#
# needs: no-sanitizer

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheBank;
use SnapcacheTest;
use Test::More;

my ($min_rounds, $min_snapshots) =
  $ENV{SNAPCACHE_FULL}
  ? (20, $ENV{SNAPCACHE_STRESS_SNAPSHOTS} // 2_500_000)
  : (6, 50_000);
BAIL_OUT('SNAPCACHE_STRESS_SNAPSHOTS must be a whole number')
  unless $min_snapshots =~ /\A[0-9]+\z/;

my $node = new_bank(
	'node',
	conf => q{
max_connections = 40
logging_collector = on
log_filename = 'collected.log'
log_rotation_size = 0
log_rotation_age = 0
restart_after_crash = on
snapcache.subtrans_map_size = 64kB
});
$node->safe_psql('postgres', 'CREATE EXTENSION amcheck');
my $verify_rate = $node->safe_psql('postgres', 'SHOW snapcache.verify_rate');

my %roles = (
	teller1 => ['keep_transferring'],
	teller2 => ['keep_transferring'],
	auditor1 => [ 'keep_auditing', 'read committed' ],
	auditor2 => [ 'keep_auditing', 'repeatable read' ],
	auditor3 => [ 'keep_auditing', 'serializable' ],
	counter => ['keep_counting'],
	watcher1 => ['keep_watching'],
	watcher2 => ['keep_watching'],
	stamper => ['keep_stamping'],
	tally => ['keep_tallying']);
my @names = sort keys %roles;
my (%workers, $admin, $witness);

# Visitors connect for one transaction, and commit it in two phases.  An error
# between those would leave it prepared, and the others waiting for its locks.
my $script = $node->basedir . '/visitor.sql';
append_to_file(
	$script, q{
\set subxacts random(0, 1) * 70
BEGIN;
CALL transfer(:subxacts);
PREPARE TRANSACTION 'visitor:client_id';
DO $$ BEGIN CALL audit(); EXCEPTION WHEN raise_exception THEN RAISE WARNING '%', SQLERRM; END $$;
COMMIT PREPARED 'visitor:client_id';
});

sub hire
{
	my ($name) = @_;

	$workers{$name} = start_worker($node, $name, @{ $roles{$name} });
	return;
}

sub open_for_business
{
	$admin = session($node);
	$witness = session($node);
	hire($_) for @names;
	return;
}

sub flip_settings
{
	my ($round) = @_;
	my %settings = (
		enabled => $round % 4 == 1 ? 'off' : 'on',
		single_flight => $round % 3 ? 'on' : 'off',
		verify_rate => $round % 2 ? 0 : $verify_rate);

	$admin->query_safe("ALTER SYSTEM SET snapcache.$_ = $settings{$_}")
	  for sort keys %settings;
	$admin->query_safe('SELECT pg_reload_conf()');
	return;
}

sub replace_worker
{
	my ($name) = @_;

	stop_worker($admin, $workers{$name});
	hire($name);
	return;
}

sub crash
{
	worker_pid($admin, $_) for values %workers;
	kill 'KILL', worker_pid($admin, $workers{teller1});

	my $errors = join '', map { client_errors($_) } values %workers;
	die $errors if $errors =~ /ERROR/;
	$_->quit for $admin, $witness;

	wait_until(sub { run_log([ 'pg_isready', '-d', $node->connstr('postgres') ]) })
	  or die 'the server did not restart';
	open_for_business();
	return;
}

sub one_round
{
	my ($round) = @_;
	my $table = $round % 2 ? 'checking' : 'savings';
	my $visitors = start_client(
		'visitors', 'pgbench', '--no-vacuum', '--connect',
		'--client' => 2,
		'--transactions' => 3,
		'--file' => $script,
		$node->connstr('postgres'));
	flip_settings($round);
	replace_worker($names[ $round % @names ]);

	$admin->query_safe("REINDEX INDEX CONCURRENTLY $_; SELECT bt_index_check('$_', true)")
	  for "${table}_pkey", 'slow_index';
	$admin->query_safe('VACUUM checking, savings, counter, tally, passbooks');

	# The same as the watchers check, but as a client sees it
	for (1 .. 5)
	{
		my $xid = $admin->query_safe('SELECT pg_current_xact_id()');
		die "the commit of $xid is not visible"
		  unless $witness->query_safe(
			"SELECT pg_visible_in_snapshot('$xid', pg_current_snapshot())") eq 't';
	}

	my $errors = client_errors($visitors);
	die $errors if $errors;
	die $visitors->{stderr} if $visitors->{stderr} =~ /WARNING/;
	return;
}

my ($rounds, $served, $stalled) = (0, 0, time);
my $survived = eval {
	open_for_business();
	while ($rounds < $min_rounds || $served < $min_snapshots)
	{
		one_round($rounds);
		crash() if ++$rounds == $min_rounds / 2;

		my $before = $served;
		$served = $admin->query_safe('SELECT hits FROM tally');
		$stalled = time if $served > $before;
		die 'the cache has stopped serving'
		  if time - $stalled > $PostgreSQL::Test::Utils::timeout_default;
	}
	1;
};
my $log = $node->data_dir . '/log/collected.log';

unless (ok($survived, 'the invariants held in every round'))
{
	diag "in round $rounds: $@";
	diag grep { /ERROR|PANIC|TRAP/ } split /^/, slurp_file($log);
	$node->stop('immediate');
	done_testing();
	exit;
}

stop_workers($node, values %workers);
is($admin->query_safe('SELECT summary FROM books'), BALANCED, 'the total is kept');
is( $admin->query_safe(
		q{SELECT pg_stat_get_tuples_hot_updated('checking'::regclass) > 0
		  AND pg_stat_get_tuples_hot_updated('passbooks'::regclass) > 0
		  AND (SELECT n > 1 FROM counter)}),
	't',
	'there were HOT updates and commits to watch');

my ($hits, $shared) = split /\|/, $admin->query_safe('TABLE tally');
cmp_ok($shared, '>', 0, 'the cache served');
diag "$hits snapshots served in $rounds rounds, $shared of them from shared memory";
$_->quit for $admin, $witness;
$node->stop;

my $collected = slurp_file($log);
like($collected, qr/"snapcache.enabled" changed to "off"/, 'reloads took effect');
is(scalar(() = $collected =~ /was terminated by signal/g),
	1, 'no process crashed but the one that was killed');
unlike($collected, qr/snapshot mismatch|ERROR|PANIC/, 'nothing else went wrong');

done_testing();
