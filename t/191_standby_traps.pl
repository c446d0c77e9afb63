
# What else could cancel a query on a standby, or give it a wrong answer, once versions
# are removed around it: truncation, a pinned page and an index-only scan.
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

my $node = new_prune_node('node', conf => 'log_min_messages = debug1');
my $table = hot_table($node, 'hot');
hot_table($node, 'other');
my $standby = reporting_standby($node, 'standby', FEEDBACK);

sub wait_for_feedback
{
	$node->poll_query_until('postgres', 'SELECT count(backend_xmin) = 1 FROM pg_stat_replication') or die 'no feedback';
	return;
}

sub remove_rows
{
	my ($name, $count, $insert) = @_;

	$node->safe_psql('postgres', "$insert; DELETE FROM $name WHERE k IS NULL");
	wait_until(sub { commit_something($node); removed($node, $name) >= $count });
	return;
}

$node->safe_psql('postgres', q{CREATE TABLE jobs AS SELECT 1 AS k; CREATE INDEX ON jobs (k); SELECT snapcache_prune_add('jobs')});
wait_for_feedback();
my $reader = remote_session($node, $standby, DUMP . 'LOCK jobs IN ACCESS SHARE MODE; SELECT');
remove_rows('jobs', 5000, 'INSERT INTO jobs SELECT NULL FROM generate_series(1, 5000)');
my $vacuum = session($node);
send_query($vacuum, 'VACUUM jobs');
$node->poll_query_until('postgres',
	q{SELECT state = 'idle' OR wait_event = 'VacuumTruncate' FROM pg_stat_activity WHERE query ^@ 'VACUUM jobs'})
  or die 'no VACUUM';
$node->safe_psql('postgres', q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ^@ 'VACUUM jobs'});
$vacuum->{run}->kill_kill;
keeps_rows($node, $standby, $reader, 'TABLE jobs', 1, 'beside VACUUM, a dump that has locked the table');

# That lock is in nobody's way.
$reader = remote_session($node, $standby, DUMP . 'SELECT');
remove_rows('jobs', 5100, 'INSERT INTO jobs SELECT NULL FROM generate_series(1, 100)');
my $is_locked = q{SELECT count(*) FROM pg_locks WHERE relation = 'jobs'::regclass AND mode = 'AccessShareLock'};
for my $sql ('DROP INDEX CONCURRENTLY jobs_k_idx', 'ALTER TABLE jobs ADD note text')
{
	wait_until(sub { $node->safe_psql('postgres', $is_locked) == 1 });
	is($node->psql('postgres', "SET lock_timeout = '10s'; $sql"), 0, "the share lock does not stop $sql");
}
$reader->quit;
ok(wait_until(sub { commit_something($node); $node->safe_psql('postgres', $is_locked) == 0 }), 'and ends with the query');

# The worker asks for that lock at once, also in a table that it has never stopped pruning.
my $app = session($node);
my $oid = $app->query_safe(q{SELECT 'hot'::regclass::oid});
$reader = session($standby);
for my $nth ('first', 'second')
{
	my $offset = -s $node->logfile;

	$reader->query_safe(DUMP . 'SELECT');
	my $died_before = $app->query_safe('SELECT sum(n) FROM hot');
	wait_until(
		sub {
			$app->query_safe('UPDATE hot SET n = n + 1;' x 10 . q{SELECT removed FROM snapcache_pruning WHERE relation = 'hot'::regclass}) >
			  $died_before;
		});
	like(slurp_file($node->logfile, $offset), qr/pruned table $oid past a standby's query/, "the receiver hears of the $nth query's loss");
	$reader->query_safe('COMMIT');
	replayed($node, $standby);
}
$_->quit for $app, $reader;

# The cursor keeps the first page pinned, which has versions that died before it began.
my $old = remote_session($node, $standby, DUMP . 'SELECT');
my $lock = session($node, 'BEGIN; LOCK other IN ACCESS SHARE MODE; DECLARE c CURSOR FOR TABLE other FOR UPDATE');
$node->safe_psql('postgres', 'INSERT INTO other VALUES (4); DELETE FROM other WHERE id = 4');
$reader = remote_session($node, $standby, 'BEGIN; DECLARE c CURSOR FOR SELECT id FROM other; FETCH c');
is_pruned($node, $table, 'in another table, a cursor');
wait_until(
	sub {
		commit_something($node);
		$standby->safe_psql('postgres', q{SELECT max(now() - xact_start) > '0.5 s' FROM pg_stat_activity WHERE query ^@ 'FETCH'}) eq 't';
	});
$lock->quit;
is_kept($node, 'other', qr/cursor on a standby is reading this table/, 'in its own, it');
keeps_rows($node, $standby, $reader, 'FETCH c', 2, 'an idle cursor');
is_pruned($node, 'other', 'after it, the old reader');

# Records for its page are on their way when the cursor opens.
$node->safe_psql('postgres', q{CREATE TABLE one AS SELECT 0 AS n; SELECT snapcache_prune_add('one')});
is_pruned($node, $table, 'the standby');
$node->safe_psql('postgres', 'UPDATE one SET n = n + 1;' x 3);
my $script = PostgreSQL::Test::Utils::tempdir() . '/script';
append_to_file($script, "UPDATE one SET n = n + 1;\n\\sleep 500 us\n");
my $load = IPC::Run::start([ $node->installed_command('pgbench'), qw(-n -T 86400 -f), $script, $node->connstr('postgres') ],
	'&>', "$script.log");
my $stalls = 0;
$reader = session($standby);
for my $begin (('DECLARE c CURSOR FOR TABLE one; FETCH c') x 8)
{
	my $before = removed($node, 'one');

	wait_until(sub { removed($node, 'one') > $before + 20 });
	$reader->query_safe("BEGIN; $begin");
	replayed($node, $standby);
	last if $stalls = conflicts($standby) - $standby->{conflicts_seen};
	$reader->query_safe('COMMIT');
}
$load->kill_kill;
is($stalls, 0, 'a cursor that opens on a page which is being pruned does not stop replay');
$standby->{conflicts_seen} = conflicts($standby);
$_->{run}->kill_kill for $reader, $old;

# The second page has only rows that the scan must not see, and then no room.  Their
# entries leave the scan's index page by a split, so that VACUUM need not wait for it.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE keys (k int, pad text);
	ALTER TABLE keys ALTER pad SET STORAGE PLAIN;
	CREATE INDEX ON keys (k) WITH (deduplicate_items = off);
	INSERT INTO keys VALUES (1, repeat('x', 8120));
	SELECT snapcache_prune_add('keys')});
$reader = remote_session($node, $standby, DUMP . 'SET enable_seqscan = off; SET enable_bitmapscan = off; SELECT');
remove_rows('keys', 291, 'INSERT INTO keys SELECT FROM generate_series(1, 291)');
replayed($node, $standby);
$reader->query_safe('DECLARE c CURSOR FOR SELECT coalesce(k, -1) FROM keys ORDER BY k; FETCH c');
$node->safe_psql('postgres', 'INSERT INTO keys SELECT generate_series(2, 900); CREATE EXTENSION pg_visibility');
wait_until(sub { $node->safe_psql('postgres', q{VACUUM (INDEX_CLEANUP on) keys; SELECT all_visible FROM pg_visibility('keys', 1)}) eq 't' });

# The session learns that there is a visibility map only when it next takes a lock.
replayed($node, $standby);
$reader->query_safe('SELECT FROM hot LIMIT 0');
keeps_rows($node, $standby, $reader, 'FETCH 2 FROM c; SELECT 0', 0, 'an index-only scan');

done_testing();
