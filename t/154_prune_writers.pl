
# A transaction that has written is passed, although it holds every xmin at its xid.
# Standbys without snapcache are not passed, and keep it from being passed.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'wal_level = logical');
my $table = hot_table($node, 'hot');
my $look = 'SELECT count(*), sum(n) FROM hot';

hot_table($node, 'shared');
$node->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE DATABASE other');

# With the extended protocol, the last statement's portal keeps its snapshot.
for my $case (
	[ 'READ COMMITTED', "UPDATE shared SET n = n + 1;\nSELECT FROM hot" ],
	[ 'READ COMMITTED', 'INSERT INTO t VALUES (1) RETURNING n' ],
	[ 'READ COMMITTED', 'SELECT FROM shared LIMIT 1 FOR UPDATE SKIP LOCKED' ],
	[ 'REPEATABLE READ', 'INSERT INTO t VALUES (1)' ])
{
	my ($isolation, $sql) = @$case;
	my $script = PostgreSQL::Test::Utils::tempdir() . '/script';
	my $pid;

	append_to_file($script, "BEGIN ISOLATION LEVEL $isolation;\n$sql;\n\\sleep 1000 s\n");
	my $client = IPC::Run::start(
		[ $node->installed_command('pgbench'), qw(-n -M extended -t 1 -f), $script, $node->connstr('postgres') ],
		'&>', "$script.log");
	wait_until(
		sub {
			$pid = $node->safe_psql('postgres',
				q{SELECT pid FROM pg_stat_activity WHERE state = 'idle in transaction' AND backend_xid IS NOT NULL
				  AND backend_xmin IS NOT NULL});
		});
	is_passed($node, $table, $pid, "$isolation, idle after " . $sql =~ s/\n/ /r . ',');
	$client->kill_kill;
	$node->poll_query_until('postgres', "SELECT count(*) = 0 FROM pg_stat_activity WHERE pid = $pid") or die 'no exit';
}

my $writer = open_writer($node, 0);
is_passed($node, $table, 0, 'an idle writer');
$writer->query_safe(q{PREPARE TRANSACTION 'p'});
is_passed($node, $table, 0, 'a prepared transaction');
$node->restart;
is_passed($node, $table, 0, 'after a restart, it');

# These have the same xmin as everybody, so that does not tell their age.  A worker
# that took a snapshot to be as new as its last look would be wrong by the third, if
# it came back to the reader's rows.  So those are on a page that goes on changing.
$node->safe_psql('postgres', q{CREATE TABLE one_page AS SELECT 0 n FROM generate_series(1, 3); SELECT snapcache_prune_add('one_page')});
my $expected = $node->safe_psql('postgres', $look);
my $reader = session($node, DUMP . 'SELECT');
for my $round (1 .. 4)
{
	$node->safe_psql('postgres', 'UPDATE one_page SET n = n + 1');
	is_passed($node, $table, 0, "in round $round, a reader beside a writer");
}
is($reader->query_safe('SELECT count(*), sum(n) FROM one_page'), '3|0', 'it has its rows on that page');
is($reader->query_safe("$look; COMMIT"), $expected, 'the reader has its rows');

$expected = $node->safe_psql('postgres', $look);
my $exported = $reader->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT pg_export_snapshot()');
is_held_by($node, $table, pid_of($reader), qr/SERIALIZABLE/, 'an exporter');
my $importer = session($node);
my $pid = pid_of($importer);
$importer->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$exported'; SELECT FROM snapcache_snapshot()");
$reader->quit;
is_held_by($node, $table, $pid, qr/C function/, 'an importer that has used a C function');
is_held_by($node, $table, $pid, qr/C function/, 'later too, it');
is($importer->query_safe($look), $expected, 'it has its rows');
$importer->query_safe('COMMIT');

$expected = $node->safe_psql('postgres', $look);
$importer->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT');
is_held_by($node, $table, $pid, qr/SERIALIZABLE/, 'beside a writer, SERIALIZABLE');
is_held_by($node, $table, $pid, qr/SERIALIZABLE/, 'later too, it');
is($importer->query_safe($look), $expected, 'it has its rows');
$importer->quit;
$node->safe_psql('postgres', q{COMMIT PREPARED 'p'});

# A snapshot that saw the writer running keeps what the writer has replaced.
for my $isolation ('SERIALIZABLE', 'REPEATABLE READ')
{
	$expected = $node->safe_psql('postgres', 'SELECT count(*), sum(n) FROM shared');
	$writer = session($node, 'BEGIN;' . in_subxacts(70, 'UPDATE shared SET n = n + 1'));
	is_passed($node, $table, 0, 'a writer with many subtransactions');
	$reader = session($node, "BEGIN ISOLATION LEVEL $isolation; SELECT");
	$writer->query_safe('COMMIT');
	churn($node, 'shared');
	$isolation eq 'SERIALIZABLE' ? churn($node, $table) : is_passed($node, 'shared', 0, 'its reader');
	is($reader->query_safe('SELECT count(*), sum(n) FROM shared'), $expected, "$isolation does not see it commit");
	$_->quit for $writer, $reader;
}

$writer = $node->background_psql('other');
$writer->query_safe('BEGIN; SELECT pg_current_xact_id()');
is_passed($node, $table, 0, 'a writer in another database');

sub is_held_for
{
	my ($reason, $name) = @_;
	my $before = removed($node, $table);
	my $outcome;

	churn($node, $table);
	wait_until(
		sub {
			$outcome = $node->safe_psql('postgres',
				"SELECT CASE WHEN removed > $before + 100 THEN 'passed' ELSE reason END
				 FROM snapcache_pruning WHERE relation = 'hot'::regclass");
			$outcome =~ /passed|$reason/;
		});

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($outcome, $reason, "$name is not passed");
}

# A logical slot's first snapshot is its walsender's.
$writer->query_safe('COMMIT');
my $walsender = $node->background_psql('postgres', replication => 'database');
$walsender->query_safe(DUMP . "\nCREATE_REPLICATION_SLOT s TEMPORARY LOGICAL pgoutput USE_SNAPSHOT;");
$expected = $node->safe_psql('postgres', $look);
$writer->query_safe('BEGIN; SELECT pg_current_xact_id()');
is_passed($node, $table, 0, "a logical slot's snapshot");
is($walsender->query_safe($look), $expected, 'a subscriber would get its rows');
is_passed($node, $table, 0, 'after a query too, it');
is($walsender->query_safe($look), $expected, 'and it would get them again');
$walsender->quit;

$writer->query_safe('COMMIT');
$walsender = $node->background_psql('postgres', replication => 'database');
$exported = (split /\|/, $walsender->query_safe('CREATE_REPLICATION_SLOT e TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT'))[2];
$expected = $node->safe_psql('postgres', $look);
$writer->query_safe('BEGIN; SELECT pg_current_xact_id()');
is_passed($node, $table, 0, "a slot's exported snapshot");
is($node->safe_psql('postgres', DUMP . "SET TRANSACTION SNAPSHOT '$exported'; $look"), $expected, 'its importer has its rows');
$walsender->quit;

$node->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('slot', true)});
is_held_for(qr/cancel queries on the standby of a slot/, 'with a physical slot, a writer');
my $standby = new_standby($node, 'standby',
	conf => "shared_preload_libraries = ''\nhot_standby_feedback = on\nwal_receiver_status_interval = 1");
$node->poll_query_until('postgres', 'SELECT count(backend_xmin) = 1 FROM pg_stat_replication') or die 'no feedback';
$node->safe_psql('postgres', q{SELECT pg_drop_replication_slot('slot')});
is_held_for(qr/cancel queries on a standby/, 'with a standby, a writer');
$writer->quit;

for my $through ('feedback', 'slot')
{
	if ($through eq 'slot')
	{
		$node->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('slot')});
		$standby->append_conf('postgresql.conf', 'primary_slot_name = slot');
		$standby->restart;
		$node->poll_query_until('postgres', 'SELECT count(xmin) = 1 FROM pg_replication_slots') or die 'no feedback';
	}
	commit_something($node);
	$node->wait_for_catchup($standby);
	my $remote = session($standby, DUMP);
	$expected = $remote->query_safe($look);
	$reader = session($node, DUMP . 'SELECT');
	is_held_for(qr/does not report/, "a standby's $through");
	$node->wait_for_catchup($standby);
	is($remote->query_safe($look), $expected, 'its query is not canceled');
	$_->quit for $remote, $reader;
}

# Without feedback, a removal conflicts with a standby's query as any other does.
# The reader keeps the first row, and with it the page's cutoff.
$standby->append_conf('postgresql.conf', "hot_standby_feedback = off\nmax_standby_streaming_delay = 0");
$standby->restart;
$node->poll_query_until('postgres', 'SELECT count(xmin) = 0 FROM pg_replication_slots') or die 'still feedback';
$node->safe_psql('postgres', q{CREATE TABLE jobs AS SELECT 1 n; SELECT snapcache_prune_add('jobs')});
$reader = session($node, DUMP . 'SELECT');
$node->safe_psql('postgres', 'DELETE FROM jobs; INSERT INTO jobs VALUES (2)');
$node->wait_for_catchup($standby);

my $offset = -s $standby->logfile;
my $remote = session($standby, DUMP . 'TABLE jobs');
$node->safe_psql('postgres', 'BEGIN; INSERT INTO jobs VALUES (3); DELETE FROM jobs WHERE n = 3; COMMIT');
wait_until(sub { removed($node, 'jobs') == 1 });
commit_something($node);
$node->wait_for_catchup($standby);
unlike(slurp_file($standby->logfile, $offset), qr/conflict with recovery/, 'a row that nobody has seen cancels no query');

$node->safe_psql('postgres', 'DELETE FROM jobs');
ok(wait_until(sub { removed($node, 'jobs') == 2 }), 'a row goes from a page that has one which must stay');
commit_something($node);
$node->wait_for_catchup($standby);
like(slurp_file($standby->logfile, $offset), qr/conflict with recovery/, 'without feedback, its query is canceled');
is($reader->query_safe('TABLE jobs'), 1, 'the reader has its row');
$remote->{run}->kill_kill;
$reader->quit;

done_testing();
