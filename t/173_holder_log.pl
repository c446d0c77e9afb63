# A holder that lasts gets one line in the log, while it lasts.  The backend that
# writes the line is none the worse for it.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheHolders;
use SnapcacheTest;
use Test::More;

my $node = holders_node();

sub set_duration
{
	my ($value) = @_;

	$node->safe_psql('postgres',
		"ALTER SYSTEM SET snapcache.log_holder_min_duration = '$value'; SELECT pg_reload_conf()");
	return;
}

sub logged
{
	return [ sort(slurp_file($node->logfile) =~ /LOG: +(.* has held back the cleanup of \w+) for \d+ s$/mg) ];
}

# Commit for long enough that the holders are looked at again.
sub let_time_pass
{
	$node->safe_psql('postgres', 'SELECT pg_current_xact_id(), pg_sleep(0.2);' x 12);
	return;
}

my $standby = feedback_standby($node, 'replica', 'kept');
my $report = open_reader($standby, 'postgres', 'report');
$node->poll_query_until('postgres', 'SELECT xmin IS NOT NULL FROM pg_replication_slots') or die 'no feedback';
$node->safe_psql('other', "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')");
my $dump = open_reader($node, 'other', 'a "dump"');
my $pid = $dump->query_safe('SELECT pg_backend_pid()');
commit_something($node);
my $xid = $node->safe_psql('postgres', "BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'p'");
my $victim = open_reader($node, 'postgres', 'victim');

let_time_pass();
is_deeply(logged(), [], 'nothing is logged before the time has passed');

set_duration('1s');
my @expected = (
	'logical slot "feed" has held back the cleanup of catalogs',
	"prepared transaction $xid has held back the cleanup of tables",
	"session with PID $pid has held back the cleanup of tables",
	'standby with slot "kept" has held back the cleanup of tables');
wait_until(sub { $node->safe_psql('postgres', 'SELECT pg_sleep(0.2)'); @{ logged() } >= @expected })
  or note 'timed out';
let_time_pass();
is_deeply(logged(), \@expected, 'then each holder is, once, and not their victim');

my $log = slurp_file($node->logfile);
like(
	$log,
	qr/PID $pid .*\n.*DETAIL: +Oldest transaction ID \d+, age \d+, database \d+, role \d+, application "a \\"dump\\""\./,
	"with a session's application");
like($log, qr/"kept" .*\n.*DETAIL: .*, application "replica"/, "and a standby's name");

$_->quit for $dump, $victim, $report;
$standby->stop;
$node->safe_psql('postgres',
	"ROLLBACK PREPARED 'p'; SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active");

# The one backend that commits from now on fails to write the line.
$node->safe_psql('postgres',
	"CREATE FUNCTION test_disturb_log(text, text) RETURNS void AS '$ENV{SNAPCACHE_TEST_MODULE}' LANGUAGE C");
my $worker = session($node, "SELECT test_disturb_log('has held back', 'error')");
my $holder = open_session($node, 'postgres', 'holder', 'BEGIN; INSERT INTO t VALUES (0)');
my $commits = 0;

ok( wait_until(
		sub {
			$worker->query_safe('INSERT INTO t SELECT 1 FROM pg_sleep(0.2)');
			$commits++;
			return slurp_file($node->logfile) =~ /test_disturb_log: error/;
		}),
	'writing a line fails');
is($worker->query_safe('SELECT count(*) FROM t'), $commits, 'but no commit does');
$_->quit for $holder, $worker;

done_testing();
