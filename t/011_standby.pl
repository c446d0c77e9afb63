
# A standby serves from the cache, and the cache follows replay.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $primary = new_node('primary', streaming => 1);
load_test_module($primary);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int)');
my $standby = new_standby($primary, 'standby');
my $reader = session($standby);
my $look = 'SELECT count(*), pg_current_snapshot() FROM t';

sub check
{
	my ($rows, $name) = @_;

	commit_something($primary);
	$primary->wait_for_catchup($standby);
	my $seen = $reader->query_safe($look);
	like($seen, qr/^$rows\|/, "rows $name");
	is($seen, uncached($standby, $look), "bounds $name");
	return;
}

my @writers = map { open_writer($primary, $_) } 0, 10, 10;
check(0, 'with writers open');
$writers[1]->query_safe('COMMIT');
check(11, 'after a commit');
$writers[2]->query_safe(
	q{SAVEPOINT s; INSERT INTO t VALUES (0); ROLLBACK TO s; PREPARE TRANSACTION 'p'}
);
check(11, 'after a subtransaction abort and PREPARE');
$primary->safe_psql('postgres', q{COMMIT PREPARED 'p'});
check(22, 'after COMMIT PREPARED');

# The 64th subxid moves those before it to pg_subtrans, with no commit.
$writers[0]->query_safe(in_subxacts(60, 'INSERT INTO t VALUES (i)'));
check(22, 'just short of an overflow');
$writers[0]->query_safe(in_subxacts(500, 'INSERT INTO t VALUES (i)'));
check(22, 'after an overflow');
like(
	$reader->query_safe('SELECT test_snapshot_shape()'),
	qr/^0 xids, 49 subxids, overflowed, sorted, recovery$/,
	'which the snapshot admits');
is( counter($reader, 'misses, fallbacks_subtrans, subtrans_map_hits >= 512'),
	'0|0|t',
	'with no scan and no use of pg_subtrans') if incremental();
$writers[0]->query_safe('COMMIT');
check(583, 'after that commits');

# Crashed transactions end only when a running-xacts record prunes them.  The
# standby has seen WAL from the first of these, and none from the others.
$writers[0]->query_safe('BEGIN; INSERT INTO t VALUES (0)');
check(583, 'before a crash');
$_->query_safe('BEGIN; SELECT pg_current_xact_id()') for @writers[ 1, 2 ];
$primary->safe_psql('postgres', 'CHECKPOINT');
$primary->stop('immediate');
$_->{run}->kill_kill for @writers;
$primary->start;
$primary->safe_psql('postgres', 'CHECKPOINT');
check(583, 'after a crash');
$primary->safe_psql('postgres', 'CHECKPOINT');
check(583, 'after pruning');
like($reader->query_safe('SELECT test_snapshot_shape()'),
	qr/^0 xids, 0 subxids, sorted/, 'nothing is left running');

served_cleanly($standby);
$reader->quit;

done_testing();
