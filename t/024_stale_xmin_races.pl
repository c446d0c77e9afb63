
# Nothing acts on an xmin that a reader has advertised and may yet take back.
#
# needs: injection-points

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePause;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	streaming => 1,
	conf => q{
hot_standby_feedback = on
wal_receiver_status_interval = 1s
max_standby_streaming_delay = 0
});
load_test_module($node);
attach_pauses($node);
$node->safe_psql(
	'postgres', q{
	CREATE TABLE t (n int PRIMARY KEY, body text);
	ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
	CREATE TABLE u (n int)});

my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ';
my $count = 'SELECT count(*) FROM u';
my ($reader, $pid);

sub connect_reader
{
	my ($server) = @_;

	$reader->quit if $reader;
	$reader = session($server, $count);
	$pid = $reader->query_safe('SELECT pg_backend_pid()');
	return;
}

# Hold the reader in a hit on the present snapshot, at the given point.
sub hold_reader
{
	my ($point) = @_;

	$reader->query_safe($count);
	return pause_in($reader, $pid, $point, "$begin; $count");
}

# Let it go on from "before-xmin" just far enough to advertise its xmin.
sub advertise
{
	my ($paused) = @_;
	my $next = arm($pid, 'after-xmin');

	resume($paused);
	wait_for_file($next);
	return $next;
}

sub finish
{
	my ($paused) = @_;

	resume($paused);
	return $reader->query_safe('COMMIT');
}

# A dead row has lost its TOAST data.  A horizon from before its deletion would
# have it copied or indexed.
connect_reader($node);
for my $command ('VACUUM FULL t', 'CLUSTER t USING t_pkey', 'CREATE INDEX ON t (md5(body))')
{
	my $toast = $node->safe_psql(
		'postgres', q{
		INSERT INTO t VALUES (1, repeat('x', 10000));
		SELECT reltoastrelid::regclass FROM pg_class WHERE oid = 't'::regclass});
	my $paused = hold_reader('before-xmin');

	$node->safe_psql('postgres', "DELETE FROM t; VACUUM $toast");
	$paused = advertise($paused);
	is(($node->psql('postgres', $command))[2], '', "$command takes no notice");
	finish($paused);
}

# A concurrent index build waits for older snapshots, and this is none.
my $paused = hold_reader('before-xmin');
commit_something($node);
$paused = advertise($paused);
is( (   $node->psql(
			'postgres', "SET lock_timeout = '5s'; CREATE INDEX CONCURRENTLY ON t (n)"))[2],
	'',
	'nor does CREATE INDEX CONCURRENTLY');
finish($paused);

# The reader has found its snapshot current, but has not said so yet.  If VACUUM
# passes over its xmin, it must not use that snapshot.  That would show the commit
# in u, which is then all visible, and not in t.
$node->safe_psql('postgres', 'INSERT INTO u VALUES (1), (2)');
$paused = hold_reader('confirming');
$node->safe_psql(
	'postgres',
	'BEGIN; DELETE FROM u; INSERT INTO u VALUES (3); INSERT INTO t VALUES (3); COMMIT; VACUUM u');

# Under the rebuild strategy, this commit makes the next attempt take the lock.
commit_something($node);
resume($paused);
is($reader->query_safe('SELECT count(*) FROM t'),
	"1\n1", 'a reader whose xmin was revoked starts over');
$node->safe_psql(
	'postgres', 'DELETE FROM u; VACUUM (TRUNCATE false) u; INSERT INTO u VALUES (4)');
is($reader->query_safe("$count; COMMIT"), 1, 'and its new xmin counts');

# Otherwise it may, and from then on its xmin counts.
$paused = hold_reader('confirming');
$node->safe_psql('postgres', 'DELETE FROM u');
resume($paused);
is($reader->query_safe(''), 1, 'one that nobody has revoked goes ahead');
$node->safe_psql('postgres', 'VACUUM u');
is($reader->query_safe("$count; COMMIT"), 1, 'and VACUUM respects it');
served_cleanly($node);

# On a standby the outdated xmin turns up after the primary has removed rows,
# and before that is replayed.
my $standby = new_standby($node, 'standby');
attach_pauses($standby);
connect_reader($standby);
$node->safe_psql('postgres', 'INSERT INTO u VALUES (1), (2)');
$node->wait_for_catchup($standby);

my $feedback = 'SELECT backend_xmin FROM pg_stat_replication';
my $caught_up = "SELECT ($feedback) = pg_snapshot_xmax(pg_current_snapshot())::xid";

$paused = hold_reader('before-xmin');
$node->safe_psql('postgres', 'DELETE FROM u WHERE n = 1');
$node->poll_query_until('postgres', $caught_up) or die 'no feedback has come';
$standby->safe_psql('postgres', 'SELECT pg_wal_replay_pause()');
$standby->poll_query_until('postgres', q{SELECT pg_get_wal_replay_pause_state() = 'paused'})
  or die 'replay did not pause';
$node->safe_psql('postgres', 'VACUUM (TRUNCATE false) u');
commit_something($node);

$paused = advertise($paused);
$standby->safe_psql('postgres', 'SELECT pg_wal_replay_resume()');
my $lsn = $node->lsn('flush');
ok($standby->poll_query_until('postgres', "SELECT pg_last_wal_replay_lsn() >= '$lsn'"),
	'replay does not wait for the reader');
ok($node->poll_query_until('postgres', $caught_up), 'the feedback passes over its xmin');
is(finish($paused), 1, 'and it is not cancelled');

served_cleanly($standby);
$reader->quit;

done_testing();
