
# Old writers are passed beside standbys that report, with feedback or without.  Where
# the primary has not spared a query, replay cancels it only if it is harmed.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $table = hot_table($node, 'hot');
$node->safe_psql('postgres', q{CREATE TABLE t (n int); CREATE TABLE jobs (n int); SELECT snapcache_prune_add('jobs')});
my $writer = open_writer($node, 70);

my $folder = PostgreSQL::Test::Utils::tempdir();
$node->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('wal')});
my $receiver = IPC::Run::start([ $node->installed_command('pg_receivewal'), qw(-S wal -n -D), $folder, '-d', $node->connstr ],
	'&>', "$folder.log");
$node->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_stat_replication WHERE state = 'streaming'}) or die 'no receiver';
is(pruning_outcome($node, $table, qr/standby/), 'passed', 'beside pg_receivewal, a writer is passed');
$receiver->kill_kill;
is_kept($node, $table, qr/slot that is not in use/, 'beside its slot, a writer');
$node->safe_psql('postgres', q{SELECT pg_drop_replication_slot('wal')});

# A standby opens only when no transaction has overflowed.
$writer->quit;
my $standby = reporting_standby($node, 'standby');
$writer = open_writer($node, 70);

for my $feedback ('on', 'off')
{
	$standby->append_conf('postgresql.conf', FEEDBACK . "hot_standby_feedback = $feedback");
	$standby->reload;
	$node->poll_query_until('postgres', "SELECT (backend_xmin IS NOT NULL) = '$feedback' FROM pg_stat_replication")
	  or die 'no change of feedback';
	is_pruned($node, $table, "with feedback $feedback, a writer");

	my $reader = remote_session($node, $standby, DUMP . 'SELECT');
	my $expected = $node->safe_psql('postgres', LOOK);
	is_pruned($node, $table, 'and beside it a dump');
	replayed($node, $standby);
	is(conflicts($standby), 0, 'which is not canceled');

	# It was passed, and now begins a statement that is not.
	my $gate = close_gate($standby);
	at_gate($standby, $reader, 'SELECT gate() AS ignored FROM snapcache_snapshot() \gset' . "\n");
	is_kept($node, $table, $feedback eq 'on' ? qr/C function/ : qr/would cancel a query on a standby/, 'a query that calls C code');
	$gate->quit;
	keeps_rows($node, $standby, $reader, LOOK, $expected, 'the dump');
}
$writer->quit;

# From here on the primary knows nothing of the standby's queries, as with a false report.
my $local = session($node, DUMP . 'SELECT');
sub insert_and_remove
{
	my ($between) = @_;
	my $before = removed($node, 'jobs');

	$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (1)');
	my $result = $between && $between->();
	$node->safe_psql('postgres', 'DELETE FROM jobs');
	wait_until(sub { commit_something($node); removed($node, 'jobs') > $before });
	return $result;
}

my $unharmed = remote_session($node, $standby, DUMP . 'SELECT');
my $harmed = insert_and_remove(sub { remote_session($node, $standby, DUMP . 'TABLE jobs') });
replayed($node, $standby);
is(conflicts($standby), 1, 'a query that sees a removed version is canceled');
$harmed->{run}->kill_kill;
$standby->{conflicts_seen} = 1;
keeps_rows($node, $standby, $unharmed, 'SELECT count(*) FROM jobs', 0, 'an older one that sees none');

# Core's own records are not relaxed, not even for a page that we have pruned.
$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (2)');
$harmed = remote_session($node, $standby, DUMP . 'TABLE jobs');
$local->quit;
$node->safe_psql('postgres', 'DELETE FROM jobs; VACUUM (TRUNCATE off) jobs');
replayed($node, $standby);
is(conflicts($standby), 2, "VACUUM's record cancels a query as ever");
$harmed->{run}->kill_kill;
$standby->{conflicts_seen} = 2;

# A standby that is not connected, as one that restores archived WAL.  The queries begin
# between a version's death and its removal.
sub set_conninfo
{
	my ($conninfo) = @_;

	$standby->safe_psql('postgres', "ALTER SYSTEM SET primary_conninfo = \$\$$conninfo\$\$; SELECT pg_reload_conf()");
	return;
}

$writer = open_writer($node, 0);
$node->safe_psql('postgres', q{SELECT snapcache_prune_remove('jobs'); INSERT INTO jobs VALUES (3)});
is_pruned($node, $table, 'a writer');
$node->safe_psql('postgres', 'DELETE FROM jobs');
is_pruned($node, $table, 'later too, it');
replayed($node, $standby);
set_conninfo('');
$node->poll_query_until('postgres', 'SELECT count(*) = 0 FROM pg_stat_replication') or die 'still connected';
$standby->safe_psql('postgres', 'SELECT pg_sleep(0.6)');
my $exporter = session($standby);
my $snapshot = $exporter->query_safe(DUMP . 'SELECT pg_export_snapshot()');
my $importer = session($standby, DUMP . "SET TRANSACTION SNAPSHOT '$snapshot'");
$node->safe_psql('postgres', q{SELECT snapcache_prune_add('jobs')});
wait_until(sub { commit_something($node); removed($node, 'jobs') == 1 });
set_conninfo($node->connstr);
keeps_rows($node, $standby, $exporter, 'SELECT count(*) FROM jobs', 0, 'beside a writer, a query that is newer than the deletion');
keeps_rows($node, $standby, $importer, 'SELECT count(*) FROM jobs', 0, 'its importer');

# Without snapcache there, the writer stays, and a removal is an ordinary conflict.
$standby->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$standby->restart;
$node->wait_for_catchup($standby);
is_kept($node, $table, qr/standby that does not report them; preload snapcache there/, 'with a stock standby, a writer');
$writer->quit;
$local = session($node, DUMP . 'SELECT');
$unharmed = remote_session($node, $standby, DUMP . 'SELECT');
$node->safe_psql('postgres', 'BEGIN; INSERT INTO jobs VALUES (4); DELETE FROM jobs; COMMIT');
wait_until(sub { commit_something($node); removed($node, 'jobs') == 2 });
keeps_rows($node, $standby, $unharmed, 'SELECT count(*) FROM jobs', 0, 'beside a row that nobody has seen, a query there');
$harmed = insert_and_remove(sub { remote_session($node, $standby, DUMP . 'TABLE jobs') });
replayed($node, $standby);
is(conflicts($standby), $standby->{conflicts_seen} + 1, 'one that is harmed is canceled');
$harmed->{run}->kill_kill;
$local->quit;

done_testing();
