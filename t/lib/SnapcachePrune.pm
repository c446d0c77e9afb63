
# Servers that prune listed tables, and ways to watch them.

package SnapcachePrune;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;
use Time::HiRes qw(usleep);

our @EXPORT = qw(
  PRUNE_SETTINGS DUMP new_prune_node hot_table churn removed
  pruners pid_of outcome is_passed is_held_by close_gate at_gate error_of last_error
  begin_with give_time is_stopped);

# A transaction is passed as soon as another has committed.
use constant PRUNE_SETTINGS => "snapcache.debug_prune_min_age = 0\n";

use constant DUMP => 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;';

# gate() waits while close_gate's session exists.  It is inlined, so its caller runs
# only core's code.
sub prepare_for_pruning
{
	my ($node) = @_;

	$node->safe_psql(
		'postgres', q{
		CREATE FUNCTION wait_at(bigint) RETURNS void STABLE PARALLEL SAFE LANGUAGE internal
			AS 'pg_advisory_xact_lock_shared_int8';
		CREATE FUNCTION gate(key int DEFAULT 1) RETURNS int STABLE PARALLEL SAFE
			RETURN length(wait_at(key)::text)});
	return $node;
}

# Unpatched, unless SNAPCACHE_PRUNE_PATCHED is set.  Takes "conf".
sub new_prune_node
{
	my ($name, %options) = @_;
	my $conf = PRUNE_SETTINGS . "log_statement = none\n" . ($options{conf} // '');

	return prepare_for_pruning(
		$ENV{SNAPCACHE_PRUNE_PATCHED} ? new_node($name, streaming => 1, conf => $conf) : new_stock_node($name, conf => $conf));
}

# A listed table of three rows.  A page holds seven versions.
sub hot_table
{
	my ($node, $table, $database) = @_;

	$node->safe_psql(
		$database // 'postgres', qq{
		CREATE TABLE $table (id int PRIMARY KEY, n int DEFAULT 0, pad text DEFAULT repeat('x', 1000));
		INSERT INTO $table SELECT generate_series(1, 3);
		SELECT snapcache_prune_add('$table')});
	return $table;
}

# Add 50 to n in each row, in as many transactions.
sub churn
{
	my ($node, $table, $database) = @_;

	$node->safe_psql($database // 'postgres', "UPDATE $table SET n = n + 1;" x 50);
	return;
}

sub removed
{
	my ($node, $table, $database) = @_;

	return $node->safe_psql($database // 'postgres',
		"SELECT removed FROM snapcache_pruning WHERE relation = '$table'::regclass");
}

sub pruners
{
	my ($node) = @_;

	return $node->safe_psql('postgres',
		q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'snapcache pruner'});
}

sub pid_of
{
	my ($session) = @_;

	return $session->query_safe('SELECT pg_backend_pid()');
}

# A session that has run this SQL, and its pid
sub begin_with
{
	my ($node, $sql) = @_;
	my $session = session($node);
	my $pid = pid_of($session);

	$session->query_safe($sql // '');
	return ($session, $pid);
}

# Where a test shows that nothing goes, a worker must have had its chance.
sub give_time
{
	my ($node) = @_;
	my $session = session($node);

	for (1 .. 6)
	{
		$session->query_safe('SELECT');
		usleep(50_000);
	}
	$session->quit;
	return;
}

# Churn, and wait until most of that is removed, or until the holder is named.
# Returns the reason, or "passed".  If the views do not agree with what happens to
# the table, it says that instead.
sub outcome
{
	my ($node, $table, $pid) = @_;
	my $watch = session($node);

	# A snapshot that no hook has seen is taken to reach as far as the first look at it.
	$watch->query_safe('SELECT pg_current_xact_id()');
	my $before = removed($node, $table);
	my $status = "FROM snapcache_pruning WHERE relation = '$table'::regclass";
	my $outcome;

	churn($node, $table);
	wait_until(
		sub {
			# Snapshots that are taken anew look alike until something commits.
			$outcome = $watch->query_safe(
				"SELECT pg_current_xact_id() \\gset\nSELECT CASE WHEN removed >= $before + 100 THEN 'passed' WHEN holder_pid = $pid THEN reason END $status");

			# This is also said of a backend that a busy machine has left waiting.
			$outcome ne '' && ($outcome !~ /about to take a new snapshot/ || do { give_time($node); removed($node, $table) < $before + 100 });
		}) or diag 'timed out with ' . $watch->query_safe("SELECT removed - $before, holder_pid, reason $status");

	if ($outcome eq 'passed')
	{
		my $claim = $watch->query_safe("SELECT reason FROM snapcache_holders WHERE pid = $pid AND NOT pruning_passes");

		$outcome = "removed, although: $claim" if $claim ne '';
	}
	elsif ($outcome ne '')
	{
		give_time($node);
		$outcome = 'removed, although the view gives a reason' if removed($node, $table) >= $before + 100;
	}
	$watch->quit;
	return $outcome;
}

# One test: versions are removed while the process is there.
sub is_passed
{
	my ($node, $table, $pid, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(outcome($node, $table, $pid), 'passed', "$name is passed");
}

# One test: they are not, and the view says why.
sub is_held_by
{
	my ($node, $table, $pid, $reason, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like(outcome($node, $table, $pid), $reason, "$name is not passed");
}

# One test: the worker exits, and no other removes anything.
sub is_stopped
{
	my ($node, $table, $name) = @_;

	wait_until(sub { pruners($node) == 0 }) or die 'the worker stays';
	my $before = removed($node, $table);
	churn($node, $table);
	give_time($node);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(removed($node, $table), $before, $name);
}

sub close_gate
{
	my ($node, $key) = @_;

	return session($node, 'SELECT pg_advisory_lock(' . ($key // 1) . ')');
}

# Start SQL if any is given, and wait until something is at the gate.
sub at_gate
{
	my ($node, $session, $sql, $key) = @_;

	send_query($session, $sql) if defined $sql;
	wait_until(
		sub {
			$node->safe_psql('postgres',
				'SELECT count(*) FROM pg_locks WHERE NOT granted AND objid = ' . ($key // 1));
		});
	return;
}

# The SQLSTATE and message with which a session's last statement has failed
sub last_error
{
	my ($session) = @_;
	my ($output) = $session->query("\\if :ERROR\n\\echo error: :SQLSTATE :LAST_ERROR_MESSAGE\n\\endif\n");

	$session->{stderr} = '';
	return $output =~ /^error: (.*)/m ? $1 : 'none';
}

# Run SQL that may fail in an open session, and return the same.
sub error_of
{
	my ($session, $sql) = @_;

	send_query($session, "\\set ON_ERROR_STOP off\n$sql");
	return last_error($session);
}

1;
