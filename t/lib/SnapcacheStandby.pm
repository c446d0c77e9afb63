
# Standbys of servers that prune, and ways to watch their queries.

package SnapcacheStandby;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

our @EXPORT = qw(
  FEEDBACK LOOK receivers reporting_standby replayed remote_session conflicts
  pruning_outcome is_pruned is_kept keeps_rows reporter_pid);

use constant FEEDBACK => "hot_standby_feedback = on\nwal_receiver_status_interval = 1\n";

use constant LOOK => 'SELECT count(*), sum(n) FROM hot';

# How many standbys are connected to report to a server
sub receivers
{
	my ($node) = @_;

	return $node->safe_psql('postgres',
		q{SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SET snapcache.standby_reports%' AND state = 'idle'});
}

# A standby on which a conflict soon cancels a query.  Takes more lines for postgresql.conf.
sub reporting_standby
{
	my ($upstream, $name, $conf) = @_;
	my $before = receivers($upstream);
	my $standby = new_standby($upstream, $name, conf => "max_standby_streaming_delay = 2s\n" . ($conf // ''));

	wait_until(sub { receivers($upstream) > $before });
	return $standby;
}

# Wait until the standbys have replayed all that the primary has written.
sub replayed
{
	my ($node, @standbys) = @_;

	commit_something($node);
	my $lsn = $node->lsn('flush');
	for my $standby (@standbys)
	{
		wait_until(sub { $standby->safe_psql('postgres', "SELECT pg_last_wal_replay_lsn() >= '$lsn'") eq 't' });
	}
	return;
}

# A session on a standby that is up to date
sub remote_session
{
	my ($node, $standby, $sql) = @_;

	replayed($node, $standby);
	return session($standby, $sql);
}

sub conflicts
{
	my ($standby) = @_;

	return scalar(() = slurp_file($standby->logfile) =~ /conflict with recovery/g);
}

# It is not in pg_stat_activity.
sub reporter_pid
{
	my ($standby) = @_;
	my ($postmaster) = slurp_file($standby->data_dir . '/postmaster.pid') =~ /^(\d+)/;
	my ($pid) = grep { -r "/proc/$_/cmdline" && slurp_file("/proc/$_/cmdline") =~ /snapcache reporter/ }
	  split ' ', slurp_file("/proc/$postmaster/task/$postmaster/children");

	return $pid;
}

# Churn, and wait until most of that is removed, or the view gives this reason.  Returns
# "passed" or the reason, unless the view and the table disagree.
sub pruning_outcome
{
	my ($node, $table, $reason) = @_;
	my $watch = session($node, 'SELECT pg_current_xact_id()');
	my $goal = removed($node, $table) + 100;
	my $outcome;

	churn($node, $table);
	wait_until(
		sub {
			$outcome = $watch->query_safe(
				"SELECT pg_current_xact_id() \\gset\nSELECT CASE WHEN removed >= $goal THEN 'passed' ELSE reason END
				 FROM snapcache_pruning WHERE relation = '$table'::regclass");
			$outcome eq 'passed' || (defined $reason && $outcome =~ $reason);
		}) or $outcome = "timed out: $outcome";
	$watch->quit;
	return $outcome if $outcome =~ /^(passed|timed out)/;

	give_time($node);
	return removed($node, $table) < $goal ? $outcome : 'removed, although the view gives a reason';
}

sub is_pruned
{
	my ($node, $table, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(pruning_outcome($node, $table), 'passed', "$name is passed");
}

sub is_kept
{
	my ($node, $table, $reason, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like(pruning_outcome($node, $table, $reason), qr/^(?!timed out).*$reason/, "$name is not passed");
}

# One test: when all has been replayed, a session is still there and gets this answer.
# It is then ended.
sub keeps_rows
{
	my ($node, $standby, $session, $sql, $expected, $name) = @_;
	my $before = $standby->{conflicts_seen} // 0;

	replayed($node, $standby);
	$standby->{conflicts_seen} = conflicts($standby);
	my $answer = $standby->{conflicts_seen} > $before ? 'canceled' : $session->query_safe($sql);
	$session->{run}->kill_kill;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($answer, $expected, "$name keeps its rows");
}

1;
