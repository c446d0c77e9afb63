
# Every xid is found in a list of any length, across a wraparound and after a
# restart.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	conf => q{
snapcache.strategy = incremental
snapcache.verify_rate = 0
max_prepared_transactions = 100
});
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');
jump_to_wraparound($node, 30);

# Every other xid stays open.
my $session = session($node);
my @open;
my @wrong;

sub look
{
	my ($viewer) = @_;
	my $seen = $viewer->query_safe(
		"SELECT string_agg(x::text, ' ') FROM generate_series($open[0], $open[-1] + 1) x
		 WHERE x % (2 ^ 32)::bigint > 2 AND test_sees_running((x % (2 ^ 32)::bigint)::text::xid)");

	return $seen eq "@open";
}

for my $i (1 .. 100)
{
	push @open, $session->query_safe("BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'p$i'");
	$session->query_safe('SELECT pg_current_xact_id()');
	push @wrong, $i unless look($session);
}
ok($open[0] < 2**32 && $open[-1] > 2**32, 'the xids have wrapped around');
is("@wrong", '', 'each length');
$session->quit;

$node->restart;
$session = session($node);
ok(look($session), 'after a restart');
is(counter($session, 'misses'), 0, 'a restart with prepared transactions leads to no scan');

# Core has room for this subxid again, and so knows of it before its parent is.
my $writer = session($node,
		'BEGIN; SAVEPOINT s;'
	  . in_subxacts(300, 'INSERT INTO t VALUES (i)')
	  . 'ROLLBACK TO s');
my $subxid = $writer->query_safe('SELECT test_begin_subxid()');
commit_something($node);
is($session->query_safe("SELECT test_in_progress($subxid)"),
	't', 'a subxid that has no parent yet is in progress');

# Core goes on listing a subxid that xact.c knows nothing of, and the cache does not.
$subxid = $writer->query_safe(
	'ROLLBACK; BEGIN; SAVEPOINT s; INSERT INTO t VALUES (1); SELECT test_begin_subxid()');
commit_something($node);
$writer->query_safe('ROLLBACK TO s');
is($session->query_safe("SET snapcache.verify_rate = 1; SELECT test_in_progress($subxid)"),
	't', 'an unused subxid is verified');
is(counter($session, 'state'), 'active', 'and raises no alarm');

# It is noted by a transaction that aborts, and is old when the next one ends.
$session->query_safe("COMMIT PREPARED 'p$_'") for 1 .. 100;
$session->query_safe("BEGIN; SELECT test_in_progress($subxid); ROLLBACK");
$writer->query_safe('COMMIT');
is($session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; COMMIT'),
	1, 'an old suspect is dropped');

# Core has no room for this one, and remembers that it had no parent.
$writer->query_safe('BEGIN;' . in_subxacts(70, 'INSERT INTO t VALUES (i)'));
$subxid = $writer->query_safe('SELECT test_begin_subxid()');
commit_something($node);
$session->query_safe("BEGIN; SELECT test_in_progress($subxid)");
$writer->query_safe("SELECT test_record_parent('$subxid'), test_mark_committed('$subxid')");
$session->query_safe('COMMIT');
is(counter($session, 'state'), 'active', "core's outdated answer raises no alarm");

$_->quit for $session, $writer;

done_testing();
