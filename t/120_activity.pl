# snapcache_activity tells the transaction that has overflowed from harmless
# ones, and shows a role no more than pg_stat_activity does.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock');
my $write = 'INSERT INTO t VALUES (0);';

$node->safe_psql(
	'postgres', q{
	CREATE TABLE t (n int);
	GRANT ALL ON t TO PUBLIC;
	CREATE ROLE alice LOGIN;
	CREATE ROLE bob;
	CREATE ROLE monitor IN ROLE pg_read_all_stats});

sub activity
{
	my ($columns, $condition, $role) = @_;

	return $node->safe_psql(
		'postgres', ($role ? "SET ROLE $role;" : '') . "
		SELECT $columns FROM snapcache_activity
		WHERE pid IS DISTINCT FROM pg_backend_pid() AND $condition ORDER BY xid_age DESC");
}

my $idle = session($node, 'SELECT 1');
my $reader = session($node,
	'SET application_name = reader; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
my ($older, $old, $batch) = open_batch($node, 200);

is( activity('application_name, subxid_count, overflowed, xid_age, xmin_age', 'true'),
	"reader|0|f||206\nolder|0|f|206|\nold|3|f|205|\nbatch|200|t|201|",
	'each holder of an xid or xmin has a row, and only the batch has overflowed');

my $shared = 'pid, datname, usename, application_name, state, xact_start, query,
	backend_xid, backend_xmin';

sub agrees
{
	my ($role) = @_;

	return activity($shared, 'pid IS NOT NULL', $role) eq $node->safe_psql(
		'postgres', "SET ROLE $role;
		SELECT $shared FROM pg_stat_activity
		WHERE pid <> pg_backend_pid() AND (backend_xid IS NOT NULL OR backend_xmin IS NOT NULL)
		ORDER BY age(backend_xid) DESC");
}

ok(agrees($_), "$_ sees what pg_stat_activity shows") for qw(monitor bob);
$_->quit for $idle, $reader, $older, $old;

# The count follows the transaction.  Each step: its SQL, and the result.
for my $step (
	[ 'ROLLBACK; BEGIN;' . in_subxacts(64, 'INSERT INTO t VALUES (i)'), '64|f', '64 fit' ],
	[ in_subxacts(100, 'PERFORM i'), '64|f', 'those that do not write are free' ],
	[ "SAVEPOINT a; $write", '65|t', 'the 65th overflows' ],
	[ 'SAVEPOINT b;' x 10 . $write, '75|t', 'a write counts for all that enclose it' ],
	[ in_subxacts(25, 'INSERT INTO t VALUES (i)'), '100|t', 'released ones count' ],
	[ in_subxacts(25, "$write PERFORM i / 0"), '100|t', 'failed ones do not' ],
	[ 'ROLLBACK TO a', '64|t', 'a rollback lowers the count, but the overflow stays' ],
	[ 'COMMIT; BEGIN;' . "SAVEPOINT s; $write" x 70, '70|t', 'the next starts afresh' ],
	[ "COMMIT; BEGIN; $write", '0|f', 'and need not overflow' ])
{
	$batch->query_safe($step->[0]);
	is(activity('subxid_count, overflowed', 'true'), $step->[1], $step->[2]);
}
$batch->quit;

# Privileges
my $alice = $node->background_psql('postgres', extra_params => [ '-U', 'alice' ]);
$alice->query_safe('BEGIN;' . in_subxacts(100, 'INSERT INTO t VALUES (i)'));

is(activity('subxid_count, overflowed', 'true', $_), '100|t', "$_ sees alice's subtransactions")
  for qw(alice monitor);
is( activity('usename, query, subxid_count, overflowed', 'true', 'bob'),
	'alice|<insufficient privilege>||',
	'bob does not');
is($node->safe_psql('postgres', 'SET ROLE bob; SELECT count(*) FROM snapcache_subxids()'),
	0, 'nor through the function');

sub reason_for
{
	my ($role) = @_;

	return $node->safe_psql('postgres', "SET ROLE $role; SELECT reason FROM snapcache_advice()");
}

like(reason_for('monitor'), qr/user "alice".* has 100 subtransactions/, 'the advice names her');
like(reason_for('bob'), qr/A transaction of another role has overflowed/, 'but not to bob');

$node->safe_psql('postgres', 'REVOKE SELECT ON pg_stat_activity FROM PUBLIC');
like(
	($node->psql('postgres', 'SET ROLE bob; TABLE snapcache_activity'))[2],
	qr/permission denied for view pg_stat_activity/,
	'the view is no way around a revoked pg_stat_activity');
like(reason_for('alice'), qr/process \d+ has overflowed/, 'nor is the advice, which still works');
$node->safe_psql('postgres', 'GRANT SELECT ON pg_stat_activity TO PUBLIC');

# Prepared transactions
my $prepared = 'pid, gid, datname, usename, state, subxid_count, overflowed';

$alice->query_safe(
	"PREPARE TRANSACTION 'large'; BEGIN; SAVEPOINT s; $write PREPARE TRANSACTION 'small'");
$alice->quit;
is( activity($prepared, 'true'),
	"|large|postgres|alice|prepared|100|t\n|small|postgres|alice|prepared|1|f",
	'prepared transactions have rows');
is(activity('gid, subxid_count, overflowed', 'true', 'bob'),
	"large||\nsmall||", 'with the same privileges');
like(
	reason_for('monitor'),
	qr/Prepared transaction "large" \(user "alice", database "postgres"\) has overflowed, and has 100 /,
	'the advice names one');

$node->restart;
is(activity('gid, subxid_count, overflowed', 'true'),
	"large|64|t\nsmall|1|f", 'after a restart the overflow is known, but not its size');
like(reason_for('monitor'), qr/"large" .* has overflowed\.$/, 'and the advice gives none');

$node->safe_psql('postgres', "COMMIT PREPARED 'large'; ROLLBACK PREPARED 'small'");
is(activity('gid', 'true'), '', 'finished ones are gone');
unlike(reason_for('monitor'), qr/has overflowed/, 'from the advice too');

done_testing();
