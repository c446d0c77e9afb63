
# Readers on a standby with feedback are passed, keep their rows and are not canceled.
# One that is not passed is named on the primary.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'wal_consistency_checking = heap2');
my $table = hot_table($node, 'hot');
$node->safe_psql(
	'postgres', q{
	CREATE ROLE outsider;
	CREATE TABLE cold AS SELECT generate_series(1, 3) AS n;
	CREATE TABLE a_big AS SELECT repeat('x', 100) FROM generate_series(1, 20000);
	CREATE FUNCTION pause() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT gate()); END'});

# Its feedback stands still.  A reload has the first sent.
my $standby = reporting_standby($node, 'standby', "hot_standby_feedback = on\nwal_receiver_status_interval = 1h");
$standby->reload;
$node->poll_query_until('postgres', 'SELECT count(backend_xmin) = 1 FROM pg_stat_replication') or die 'no feedback';
is_pruned($node, $table, "an idle standby's feedback");
is($node->safe_psql('postgres', 'SELECT kind, pruning_passes, reason FROM snapcache_holders'),
	'standby|t|', 'and the view says so');

for my $case (
	[ 'a dump', DUMP . 'LOCK hot IN ACCESS SHARE MODE; SELECT', LOOK ],
	[ 'a transaction that has read the table', DUMP . LOOK, LOOK ],
	[ 'a cursor on another table', 'BEGIN; DECLARE c CURSOR FOR TABLE cold; FETCH c', 'FETCH c', 2 ])
{
	my ($name, $begin, $look, $expected) = @$case;
	my $reader = remote_session($node, $standby, $begin);

	$expected //= $node->safe_psql('postgres', $look);
	is_pruned($node, $table, $name);
	keeps_rows($node, $standby, $reader, $look, $expected, $name);
}

for my $case ([ 'a long query', 'SELECT gate() FROM cold' ],
	[ 'a report that calls a volatile function', 'SELECT pause() FROM cold' ])
{
	my ($name, $sql) = @$case;
	my $gate = close_gate($standby);
	my $reader = remote_session($node, $standby);

	at_gate($standby, $reader, $sql);
	is_pruned($node, $table, $name);
	replayed($node, $standby);
	$gate->quit;
	keeps_rows($node, $standby, $reader, '', "0\n0\n0", $name);
}

# The dump writes the large table first, into a pipe that nobody reads yet.
my $folder = PostgreSQL::Test::Utils::tempdir();
my $expected = $node->safe_psql('postgres', 'COPY hot TO STDOUT');
my $output = '';
replayed($node, $standby);
my $dump = IPC::Run::start([ $node->installed_command('pg_dump'), $standby->connstr('postgres') ], '>', \$output);
$standby->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_stat_activity WHERE query ^@ 'COPY public.a_big'})
  or die 'no dump';
is_pruned($node, $table, 'pg_dump');
replayed($node, $standby);
ok($dump->finish && index($output, $expected) >= 0, 'it has the rows of its snapshot');

$dump = IPC::Run::start(
	[ $node->installed_command('pg_dump'), qw(-Fd -j2 -f), "$folder/dump", $standby->connstr('postgres') ]);
wait_until(sub { churn($node, $table); !$dump->pumpable || !$dump->pump_nb });
ok($dump->finish, 'pg_dump -j ends well beside pruning');

my $exporter = remote_session($node, $standby);
my $snapshot = $exporter->query_safe(DUMP . 'SELECT pg_export_snapshot()');
$expected = $node->safe_psql('postgres', LOOK);
is_pruned($node, $table, 'an exporter');
my $reader = session($standby, DUMP . "SET TRANSACTION SNAPSHOT '$snapshot'");
$exporter->quit;
is_pruned($node, $table, 'its importer');
is($reader->query_safe(LOOK), $expected, 'which has its rows');
is($standby->safe_psql('postgres', 'SELECT checked > 0, mismatches FROM snapcache_prune_checks()'),
	't|0', 'the standby checks what it has replayed');

# With feedback that is new, the primary names the query.
$reader->quit;
$standby->safe_psql('postgres', q{ALTER SYSTEM SET wal_receiver_status_interval = 1; SELECT pg_reload_conf()});
$reader = remote_session($node, $standby, q{SET application_name = 'nightly'});
my $pid = pid_of($reader);
$reader->query_safe(DUMP . "SELECT snapcache_reset(), 'it''s \xc3\xa9' FROM cold LIMIT 1");
$expected = $node->safe_psql('postgres', LOOK);
is_kept($node, $table, qr/volatile C function/, 'a query that calls C code');
my $columns = 'standby_name, standby_pid, standby_application, standby_xact_start IS NOT NULL, standby_query';
wait_until(sub { $node->safe_psql('postgres', "SELECT standby_pid FROM snapcache_holders WHERE NOT pruning_passes") eq $pid });
like($node->safe_psql('postgres', "SELECT $columns FROM snapcache_holders"),
	qr/^standby\|$pid\|nightly\|t\|SELECT snapcache_reset\(\), 'it''s /, 'the primary names it');
is($node->safe_psql('postgres', "SET ROLE outsider; SELECT $columns FROM snapcache_holders"),
	'|||f|', 'but not to any user');
my $command = $node->safe_psql('postgres', 'SELECT command FROM snapcache_holders');
is($node->safe_psql('postgres', $command), '', 'its command does nothing on the primary');
is($reader->query_safe(LOOK), $expected, 'it has its rows');
is($standby->safe_psql('postgres', $command), 't', 'on the standby the command ends it');
$reader->{run}->kill_kill;
is_pruned($node, $table, 'the standby then');

# A snapshot outlives a promotion, and so do the gaps around it.
$node->safe_psql('postgres', 'CREATE TABLE child (id int REFERENCES hot)');
$reader = remote_session($node, $standby, DUMP . 'SELECT');
$expected = $node->safe_psql('postgres', LOOK);
is_pruned($node, $table, 'a reader');
replayed($node, $standby);
$standby->promote;
$snapshot = $reader->query_safe('SELECT pg_export_snapshot()');
my $writer = session($standby, "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$snapshot'");
like(error_of($writer, 'INSERT INTO child VALUES (1)'), qr/^40001 .*concurrent pruning/, 'after a promotion its gaps are known');
$writer->quit;
is_passed($standby, $table, pid_of($reader), 'the same reader, by the new primary,');
is($reader->query_safe(LOOK), $expected, 'it still has its rows');
$reader->quit;
ok(wait_until(sub { !reporter_pid($standby) }), 'the reporter has given back its slot');
is(conflicts($standby), 0, 'no query was canceled');

done_testing();
