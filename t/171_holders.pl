# snapcache_holders has a row for each kind of holder, and none for those who only
# reflect one.  Its commands work, and it shows a role no more than core's views.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheHolders;
use SnapcacheTest;
use Test::More;

my $node = holders_node();

sub holders
{
	my ($columns, $condition) = @_;

	$condition //= 'true';
	return $node->safe_psql('postgres',
		"SELECT $columns FROM snapcache_holders WHERE $condition ORDER BY age DESC, name");
}

sub wait_for_holders
{
	my ($columns, $condition, $expected, $test) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_until(sub { holders($columns, $condition) eq $expected }) or note 'timed out';
	return is(holders($columns, $condition), $expected, $test);
}

is(holders('kind'), '', 'nothing holds an idle server');

# Sessions and prepared transactions
my $dump = open_reader($node, 'other', 'dump');
commit_something($node);
my $strict = open_reader($node, 'postgres', 'strict', 'SERIALIZABLE');
commit_something($node);
my $writer = open_session($node, 'other', 'writer', 'BEGIN; INSERT INTO t VALUES (0)');
$node->safe_psql('postgres', "BEGIN; INSERT INTO t VALUES (0); PREPARE TRANSACTION 'p'");
commit_something($node);
my $victim = open_reader($node, 'postgres', 'victim');

is( holders('kind, name, age, datname, holds, all_databases, pruning_passes, since < now()'),
	join("\n",
		'session|dump|5|other|tables|f|t|t',
		'session|strict|4|postgres|tables|f|f|t',
		'session|writer|3|other|tables|t|t|t',
		'prepared transaction|p|2|postgres|tables|t|t|t'),
	'each holder has a row, and a snapshot that only reflects the writer has none');
like(holders('reason', 'NOT pruning_passes'), qr/SERIALIZABLE/, 'it says why pruning does not get past one');

$victim->query_safe('COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO t VALUES (0)');
is(holders('age, pruning_passes', "name = 'victim'"), '1|f', 'with an xid, it has the age of that');
$writer->query_safe('COMMIT');
is(holders('age', "name = 'victim'"), 4, 'and that of its snapshot once the writer has gone');

# Privileges
my $private = "SELECT usename, age, since IS NOT NULL, pruning_passes, reason IS NOT NULL, state
	FROM snapcache_holders WHERE name = 'strict'";
is(as_role($node, $_, $private), 'alice|5|t|f|t|idle in transaction', "$_ sees the state of alice's session")
  for qw(alice monitor);

# Wait until it has been noticed, so that there is a time to give away.
$node->poll_query_until('postgres', 'SELECT bool_and(first_seen IS NOT NULL) FROM snapcache_horizons()')
  or die 'the holders were not noticed';
is(as_role($node, 'bob', $private), 'alice|5|f||f|', 'bob sees only what pg_stat_activity shows him');

$node->safe_psql('postgres', 'REVOKE SELECT ON pg_stat_activity FROM PUBLIC');
like(
	($node->psql('postgres', 'SET ROLE bob; TABLE snapcache_holders'))[2],
	qr/permission denied for view pg_stat_activity/,
	'the view is no way around a revoked pg_stat_activity');
is(as_role($node, 'bob', 'SELECT kind FROM snapcache_horizons()'), 'prepared transaction', 'nor is its function');
$node->safe_psql('postgres', 'GRANT SELECT ON pg_stat_activity TO PUBLIC');

$_->quit for $strict, $writer, $victim;
$node->safe_psql('postgres', holders('command', "name IN ('dump', 'p')"));
wait_for_holders('kind', 'true', '', 'the commands end a session and a prepared transaction');
$dump->{run}->kill_kill;

# Parallel workers have their leader's snapshot.
my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
my $report = open_session($node, 'postgres', 'report', "SET $parallel = on");
send_query($report, 'SELECT pg_sleep(600)');
$node->poll_query_until('postgres', "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND leader_pid IS NOT NULL")
  or die 'no parallel worker';
commit_something($node);
is(holders('name'), 'report', 'a parallel query has one row');
$node->safe_psql('postgres', holders('command'));
$report->{run}->kill_kill;
wait_for_holders('kind', 'true', '', 'until it is ended');

# A name from a database of another encoding
$node->safe_psql('postgres', "CREATE DATABASE latin1 ENCODING 'latin1' LOCALE 'C' TEMPLATE template0");
$node->safe_psql('latin1', q{BEGIN; PREPARE TRANSACTION E'a\'; \\\\ \n\x1b\xe9'});
is(holders('name'), q{a'; \\\\ \x0a\x1b\xe9}, 'a name is escaped');
is(holders('command'), q{ROLLBACK PREPARED E'a''; \\\\ \x0a\x1b\xe9';}, 'and stays text in the command');
$node->psql('latin1', holders('command'));
is(holders('kind'), '', 'which works');

# Standbys and slots
$node->safe_psql('other', "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')");
my @standbys = (feedback_standby($node, 'plain'), feedback_standby($node, 'slotted', 'kept'));
commit_something($node);
$node->wait_for_catchup($_) for @standbys;
my @readers = map { open_reader($_, 'postgres', 'report') } @standbys;
commit_something($node);

wait_for_holders(
	'kind, name, age, slot_name, datname, holds, all_databases, pruning_passes',
	'true',
	"logical slot|feed|2|feed|other|catalogs|t|f\nstandby|plain|1|||tables|t|f\nstandby|slotted|1|kept||tables|t|f",
	'a standby has one row, with or without a slot, and a logical slot holds catalogs');

$node->wait_for_catchup($standbys[0]);
is($standbys[0]->safe_psql('postgres', 'SELECT kind, name, age FROM snapcache_holders'),
	'session|report|1', "the standby's own view has the query");

$writer = open_session($node, 'postgres', 'writer', 'BEGIN; INSERT INTO t VALUES (0)');
like(holders('reason', "name = 'writer'"), qr/standby/, 'with a standby, pruning does not get past a writer');
$writer->quit;

$standbys[0]->safe_psql('postgres', holders('command', "name = 'plain'"));
wait_for_holders('name', "kind = 'standby'", 'slotted', "the command ends a standby's feedback");

$standbys[0]->safe_psql('postgres', 'ALTER SYSTEM RESET hot_standby_feedback; SELECT pg_reload_conf()');
wait_for_holders('name', "kind = 'standby'", "plain\nslotted", 'which can be undone');

# They get no chance to report that their queries have ended.
$_->stop('immediate') for @standbys;
$_->{run}->kill_kill for @readers;
$node->poll_query_until('postgres', 'SELECT count(*) = 0 FROM pg_stat_replication') or die 'a walsender stays';
wait_for_holders('kind, name', 'true', "logical slot|feed\nphysical slot|kept",
	'a standby that has gone leaves only its slot');

$node->safe_psql('postgres', 'REVOKE SELECT ON pg_replication_slots FROM PUBLIC');
is(as_role($node, 'bob', 'SELECT kind FROM snapcache_holders'), '', 'slots are hidden if their view is');

$node->safe_psql('other', holders('command'));
is(holders('kind'), '', 'the commands drop the slots');

done_testing();
