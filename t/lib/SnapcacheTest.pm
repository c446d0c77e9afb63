
# Servers with snapcache preloaded, and ways to look at them.
#
# SNAPCACHE_STRATEGY and SNAPCACHE_VERIFY_RATE choose the settings; the
# Makefile points SNAPCACHE_TEST_MODULE at the library built from t/module.

package SnapcacheTest;

use strict;
use warnings FATAL => 'all';

use Carp;
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

our @EXPORT = qw(
  strategy incremental preload_conf new_node new_standby load_test_module
  session open_writer in_subxacts commit_something stats served_cleanly
  uncached counter_session counter send_query wait_until wait_for_file
  wait_until_waiting blocks_on needs_no_lock jump_to_wraparound row_of);

sub strategy { return $ENV{SNAPCACHE_STRATEGY} // 'incremental'; }

sub incremental { return strategy() eq 'incremental'; }

# The lines of postgresql.conf that turn snapcache on.
sub preload_conf
{
	my $strategy = strategy();
	my $rate = $ENV{SNAPCACHE_VERIFY_RATE} // 1;

	# With assertions, every test shares arrays and skips idle backends.  Without,
	# the thresholds are those of production.
	my $thresholds = check_pg_config('#define USE_ASSERT_CHECKING 1') ? <<'CONF' : '';
snapcache.debug_share_min_xids = 1
snapcache.debug_sweep_idle_visits = 4
CONF

	return <<"CONF" . $thresholds;
shared_preload_libraries = 'snapcache'
snapcache.strategy = $strategy
snapcache.verify_rate = $rate
CONF
}

# A running primary with the extension created.  Options: "conf", more lines
# for postgresql.conf; "streaming", as allows_streaming; "start", 0 to leave it
# stopped and without the extension.
sub new_node
{
	my ($name, %options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init(allows_streaming => $options{streaming} // 0);
	$node->append_conf('postgresql.conf', preload_conf() . <<'CONF');
max_connections = 20
max_prepared_transactions = 10
shared_buffers = 16MB
autovacuum = off
CONF
	$node->append_conf('postgresql.conf', $options{conf}) if $options{conf};
	return $node unless $options{start} // 1;

	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION snapcache');
	return $node;
}

# A running standby that streams from the primary.  Takes "conf".
sub new_standby
{
	my ($primary, $name, %options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name, install_path => $primary->install_path);

	$primary->backup($name);
	$node->init_from_backup($primary, $name, has_streaming => 1);
	$node->append_conf('postgresql.conf', $options{conf}) if $options{conf};
	$node->start;
	return $node;
}

# Create the SQL functions of t/module.
sub load_test_module
{
	my ($node) = @_;
	my $module = $ENV{SNAPCACHE_TEST_MODULE}
	  or BAIL_OUT('SNAPCACHE_TEST_MODULE is not set; use "make installcheck"');

	$node->safe_psql(
		'postgres',
		join '',
		map { "CREATE FUNCTION $_ AS '$module' LANGUAGE C;" }
		  'test_snapshot_shape() RETURNS text STABLE PARALLEL SAFE',
		'test_damage(text, text, bigint) RETURNS void',
		'test_own_snapshots() RETURNS int',
		'test_oldest_xid(bigint) RETURNS xid',
		'test_count_waiting(text) RETURNS int',
		'test_is_waiting(int, text) RETURNS bool',
		'test_hold_procarray(text) RETURNS void',
		'test_block_procarray(text) RETURNS void',
		'test_hold_subtrans(text) RETURNS void',
		'test_pause_at_exit(text) RETURNS void',
		'test_pause_after_commits(text) RETURNS void',
		'test_in_progress(bigint) RETURNS bool',
		'test_horizon() RETURNS bigint',
		'test_is_removable(regclass, bigint) RETURNS bool',
		'test_plant_xmin(int, bigint) RETURNS void',
		'test_copies_share() RETURNS bool STABLE',
		'test_attach_pause(text, text) RETURNS void',
		'test_start_worker(text) RETURNS bool',
		'test_waste_xids(int) RETURNS void',
		'test_take_top_xid() RETURNS void',
		'test_drop_xid() RETURNS void',
		'test_begin_subxid() RETURNS xid',
		'test_record_parent(xid) RETURNS void',
		'test_mark_committed(xid) RETURNS void',
		'test_sees_running(xid) RETURNS bool STABLE',
		'test_disturb_log(text, text) RETURNS void',
		'test_exit_with_xid() RETURNS void');
	return;
}

# A connection that stays open, after running the SQL if any is given.
sub session
{
	my ($node, $sql) = @_;
	my $session = $node->background_psql('postgres');

	$session->set_query_timer_restart;
	$session->query_safe($sql) if defined $sql;
	return $session;
}

# SQL that runs a statement in each of so many subtransactions, in which the
# variable i counts from 1.
sub in_subxacts
{
	my ($count, $statement) = @_;

	return "DO \$\$ BEGIN FOR i IN 1..$count LOOP BEGIN $statement; "
	  . "EXCEPTION WHEN division_by_zero THEN END; END LOOP; END \$\$;";
}

# A session in a transaction that has added a row to the table t(n int) at top
# level, and one more in each of so many subtransactions.
sub open_writer
{
	my ($node, $subxacts) = @_;

	return session($node,
		'BEGIN; INSERT INTO t VALUES (0);'
		  . in_subxacts($subxacts, 'INSERT INTO t VALUES (i)'));
}

# Commit an xid, so that xmax passes all that are open.  It is logged in a way
# that flushes WAL, so a standby gets everything before it.
sub commit_something
{
	my ($node) = @_;

	$node->safe_psql('postgres',
		q{SELECT pg_logical_emit_message(true, 'test', '')});
	return;
}

# Restart so many xids before a wraparound.  Freezing makes the jumps harmless.
sub jump_to_wraparound
{
	my ($node, $distance) = @_;
	my $data = $node->data_dir;
	my $per_segment = 32 * 4 * 8192;

	$node->safe_psql('postgres', 'ALTER DATABASE template0 ALLOW_CONNECTIONS true');
	for my $xid (1_500_000_000, 3_000_000_000, 2**32 - $distance)
	{
		$node->safe_psql($_, 'VACUUM FREEZE') for qw(template0 template1 postgres);
		$node->stop;
		append_to_file(sprintf('%s/pg_xact/%04X', $data, $xid / $per_segment),
			"\0" x ($per_segment / 4));
		system_or_bail($node->installed_command('pg_resetwal'), '-x', $xid, '-u', $xid - 1, $data);
		$node->start;
	}

	# Or else autovacuum would start, even though it is off.
	$node->safe_psql($_, 'VACUUM FREEZE') for qw(template0 template1 postgres);
	return;
}

# The one row of a view or function, as a hash.
sub row_of
{
	my ($node, $source) = @_;
	my $rows = $node->safe_psql('postgres',
		"SELECT key, value FROM $source r, json_each_text(to_json(r))");

	return { map { split /\|/, $_, 2 } split /\n/, $rows };
}

sub stats
{
	my ($node) = @_;

	return row_of($node, 'snapcache_stats');
}

# The result of a query that takes its snapshots as a stock server does.
sub uncached
{
	my ($node, $sql) = @_;

	return $node->safe_psql('postgres', "SET snapcache.enabled = off; $sql");
}

# A session that reads counters without changing them or rebuilding the shared snapshot.
sub counter_session
{
	my ($node) = @_;

	return session($node, 'SET snapcache.enabled = off');
}

sub counter
{
	my ($session, $expression) = @_;

	return $session->query_safe("SELECT $expression FROM snapcache_stats");
}

# Start SQL that may block.  The session's next query returns its output too.
sub send_query
{
	my ($session, $sql) = @_;

	$session->query_until(qr/sent\n/, "\\echo sent\n$sql;\n");
	return;
}

# Poll a condition, and return whether it came true in time.  A caller that
# ignores the result dies instead.
sub wait_until
{
	my ($condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	until ($condition->())
	{
		if (time > $deadline)
		{
			croak 'timed out waiting for a condition' unless defined wantarray;
			return 0;
		}
		usleep(5_000);
	}
	return 1;
}

sub wait_for_file
{
	my ($path) = @_;

	wait_until(sub { -e $path }) or die "timed out waiting for $path";
	return;
}

# Wait until so many backends show the wait event.  If snapshots may block, the
# session must have called this before in the same REPEATABLE READ transaction.
sub wait_until_waiting
{
	my ($session, $event, $count) = @_;

	return wait_until(
		sub {
			$session->query_safe("SELECT test_count_waiting('$event')") == $count;
		});
}

# Start SQL in a session, and return whether it comes to wait for the event
# instead of ending.  $watch is a session as for wait_until_waiting.
sub blocks_on
{
	my ($watch, $session, $pid, $sql, $event) = @_;
	my $done = PostgreSQL::Test::Utils::tempdir_short() . '/done';
	my $blocked;

	send_query($session, "$sql\n\\! touch $done\n");
	wait_until(
		sub { -e $done || ($blocked = $watch->query_safe("SELECT test_is_waiting($pid, '$event')") eq 't') });
	return !!$blocked;
}

# The result of a query that runs while ProcArrayLock is held exclusively, or
# "blocked".  The session must not verify or sample.  Needs load_test_module.
sub needs_no_lock
{
	my ($node, $session, $sql) = @_;
	my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
	my $blocker = session($node);
	my $watch = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
	my $pid = $session->query_safe('SELECT pg_backend_pid()');

	$watch->query_safe(
		"SET LOCAL snapcache.verify_rate = 0; SET LOCAL snapcache.sample = off; SELECT test_is_waiting(0, '')");
	append_to_file($gate, '');
	send_query($blocker, "SELECT test_block_procarray('$gate')");
	wait_for_file("$gate.paused");
	my $blocked = blocks_on($watch, $session, $pid, "$sql \\g $gate.out", 'ProcArray');
	unlink "$gate.paused" or die "could not remove $gate.paused: $!";
	$_->quit for $blocker, $watch;

	$session->query_safe('');
	return $blocked ? 'blocked' : slurp_file("$gate.out") =~ s/\n\z//r;
}

# One test: the cache has served snapshots, and none was found wrong.  Whatever
# the server's verify_rate, the shared snapshot is verified as it is now.
sub served_cleanly
{
	my ($node) = @_;
	my $before = stats($node);

	$node->safe_psql('postgres', 'SET snapcache.verify_rate = 1;' . 'SELECT;' x 10);
	my $stats = stats($node);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	ok( $stats->{state} eq 'active'
		  && $before->{shared_hits} > 0
		  && $stats->{verified} > $before->{verified}
		  && slurp_file($node->logfile) !~ /snapshot mismatch/,
		$node->name . ' served from the cache with no mismatch')
	  or diag explain $stats;
	return;
}

1;
