
# The connection over which a standby reports: what it needs, what is said when that is
# missing, and that it is in nobody's way.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IO::Socket::UNIX;
use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $password = 'sesame-7';
my $node = new_prune_node('node');
my $table = hot_table($node, 'hot');
my $owner = $node->safe_psql('postgres', 'SELECT current_user');
$node->safe_psql('postgres', "CREATE ROLE copier LOGIN REPLICATION PASSWORD '$password'; CREATE ROLE plain LOGIN; CREATE DATABASE spare");

sub set_hba
{
	my ($lines) = @_;

	unlink $node->data_dir . '/pg_hba.conf';
	$node->append_conf('pg_hba.conf',
		"local all \"$owner\",plain trust\nlocal replication \"$owner\" trust\nlocal replication copier scram-sha-256\n$lines");
	$node->reload;
	return;
}

# As usual, the password is there only for replication.
my $passfile = PostgreSQL::Test::Utils::tempdir() . '/pgpass';
append_to_file($passfile, "*:*:replication:copier:$password\n");
chmod 0600, $passfile or die "cannot protect $passfile: $!";
set_hba('');
my $conninfo = 'host=' . $node->host . ' port=' . $node->port . " user=copier passfile=$passfile";

# Without a slot, PostgreSQL itself would forget the feedback when the connection is cut.
$node->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('kept')});
my $standby = new_standby($node, 'standby', conf => FEEDBACK . "primary_conninfo = '$conninfo'\nprimary_slot_name = kept");
$node->poll_query_until('postgres', 'SELECT count(xmin) = 1 FROM pg_replication_slots') or die 'no feedback';

my $reader = remote_session($node, $standby, DUMP . 'SELECT');
my $expected = $node->safe_psql('postgres', LOOK);
is_kept($node, $table, qr/standby does not report its queries.*pg_hba.conf/, 'a standby that is not let in');
$standby->wait_for_log(qr/snapcache cannot report/);
like(slurp_file($standby->logfile), qr/DETAIL: .*no pg_hba.conf entry.*\n.*HINT: .*connect to database "postgres"/,
	'its log says why, and what to do');

set_hba('local postgres,spare copier scram-sha-256');
$standby->reload;
is_pruned($node, $table, 'with one more line, it');
like(slurp_file($standby->logfile), qr/snapcache reports this standby's queries/, 'which its log says too');

# A report that is late leaves the feedback a hold.
my $reporter = reporter_pid($standby);
kill 'STOP', $reporter or die "cannot stop the reporter: $!";
is_kept($node, $table, qr/standby does not report/, 'a standby that has fallen silent');
is(receivers($node), 1, 'that is said long before its connection is given up');
kill 'CONT', $reporter or die "cannot continue the reporter: $!";
is_pruned($node, $table, 'when it goes on, it');

kill 'TERM', $reporter or die "cannot end the reporter: $!";
wait_until(sub { (reporter_pid($standby) // $reporter) != $reporter });
is_pruned($node, $table, 'with a new reporter, it');
$node->safe_psql('postgres', q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'copier'});
is_pruned($node, $table, 'after both connections were cut, it');

# A primary that ends each connection at once is not asked without pause.
my @starts;
wait_until(
	sub {
		push @starts, split ' ', $node->safe_psql(
			'postgres', q{
			SELECT extract(epoch FROM backend_start) FROM pg_stat_activity
			WHERE CASE WHEN query ^@ 'SET snapcache.standby_reports' AND state = 'idle' THEN pg_terminate_backend(pid, 60000) END});
		@starts >= 4;
	});
cmp_ok($starts[-1] - $starts[1], '>=', 2, 'the reporter waits a second before it connects again');
is_pruned($node, $table, 'after that, it');
keeps_rows($node, $standby, $reader, LOOK, $expected, 'through all that, its query');

$standby->append_conf('postgresql.conf', "primary_conninfo = '$conninfo dbname=spare'");
$standby->reload;
ok($node->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = 'spare' AND state = 'idle'}),
	'dbname chooses another database');
is($node->psql('postgres', 'CREATE DATABASE copy TEMPLATE spare'), 0, 'the connection does not keep that from being copied');
wait_until(sub { receivers($node) == 1 });
ok($node->stop('smart', fail_ok => 1), 'nor the primary from a smart shutdown');
$node->start;
unlike(slurp_file($node->logfile) . slurp_file($standby->logfile), qr/$password/, 'no log has the password');

like(($node->psql('postgres', 'SET snapcache.standby_reports = 1', extra_params => [qw(-U plain)]))[2],
	qr/permission denied to report.*REPLICATION/s, 'only a role with REPLICATION may report');
like(($node->psql('postgres', 'SET snapcache.standby_reports = 0'))[2], qr/same release of snapcache/, 'and only of this release');

# Returns all that the primary answers to one report.
sub answer_to
{
	my ($report) = @_;
	my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port) or die "cannot connect: $!";
	my $framed = sub { $_[0] . pack('N', length($_[1]) + 4) . $_[1] };

	print {$socket} $framed->('', pack('N', 3 << 16) . "user\0$owner\0database\0postgres\0\0"),
	  $framed->('Q', "SET snapcache.standby_reports = 1\0"), $framed->('d', $report), $framed->('c', '');
	local $/ = undef;
	return <$socket>;
}

my $header = sub { pack 'a64 L C x3 l l', '', 0, 0, @_ };
unlike(answer_to($header->(0, 0)), qr/FATAL/, 'an empty report is taken');
like(answer_to($_->[1]), qr/FATAL.*(invalid|insufficient data)/s, "a report $_->[0] is rejected")
  for [ 'that is cut short', 'x' ], [ 'with too many claims', $header->(1 << 20, 0) ],
  [ 'with fewer than none', $header->(0, -1) ], [ 'with a claim of no known kind', $header->(1, 0) . "\xff" x 32 ];

$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
my $offset = -s $standby->logfile;
$node->restart;
$standby->reload;
ok($standby->wait_for_log(qr/The primary has not loaded snapcache/, $offset), 'a standby says if its primary has no snapcache');

done_testing();
