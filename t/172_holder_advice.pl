# The advice names a table that dead row versions are slowing, what holds them and
# the cheapest step that would work.  A holder that hurts nothing is left alone.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheHolders;
use SnapcacheTest;
use Test::More;

my $node = holders_node();

$node->safe_psql(
	'postgres', q{
	CREATE TABLE jobs (id int PRIMARY KEY, payload text);
	CREATE TABLE spare (LIKE jobs INCLUDING ALL);
	CREATE TABLE unread (LIKE jobs INCLUDING ALL);
	CREATE TABLE healthy (LIKE jobs INCLUDING ALL);
	CREATE TABLE U&"it's\000a" (LIKE jobs) PARTITION BY RANGE (id);
	CREATE TABLE parted PARTITION OF U&"it's\000a" DEFAULT PARTITION BY RANGE (id);
	CREATE TABLE leaf PARTITION OF parted DEFAULT;
	CREATE TABLE unfit (id int, payload text) WITH (user_catalog_table)});

# Leave about 300 pages of versions, of which all but so many are dead.
sub fill
{
	my ($table, $live) = @_;

	$node->safe_psql(
		'postgres', "
		INSERT INTO $table SELECT g, repeat('x', 1000) FROM generate_series(1, 2000) g;
		DELETE FROM $table WHERE id <= 2000 - $live");
	return;
}

my $dequeue = 'SET enable_seqscan = off; SET enable_bitmapscan = off;'
  . 'SELECT id FROM jobs ORDER BY id FOR UPDATE SKIP LOCKED LIMIT 1;' x 16;
my $reason = 'SELECT reason FROM snapcache_advice()';

sub slowed
{
	return $node->safe_psql('postgres',
		'SELECT relation, n_dead_tup, listed, prunable FROM snapcache_slowed_tables ORDER BY 1');
}

# Run the load until the answer to a question matches, and return that answer.
sub expect
{
	my ($load, $pattern, $test, %options) = @_;
	my $role = $options{role} ? "SET ROLE $options{role};" : '';
	my $answer;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_until(
		sub {
			$node->safe_psql('postgres', $load);
			$answer = $node->safe_psql($options{database} // 'postgres', $role . ($options{ask} // $reason));
			return $answer =~ $pattern;
		}) or note 'timed out';
	note $answer;
	like($answer, $pattern, $test);
	return $answer;
}

# Wait until the holders have lasted, and statements are being watched.
sub let_holders_last
{
	$node->poll_query_until('postgres',
		"SELECT bool_and(coalesce(first_seen < now() - interval '2.2 s', false)) FROM snapcache_horizons()")
	  or die 'the holders were not noticed';
	return;
}

my $elsewhere = open_reader($node, 'other', 'elsewhere', 'SERIALIZABLE');
commit_something($node);
my $dump = open_reader($node, 'postgres', 'dump');
fill($_, 10) for qw(jobs unread parted unfit);
fill('healthy', 2000);
fill('spare', 10);
let_holders_last();

$node->safe_psql('postgres', 'SELECT count(*) FROM healthy; SELECT * FROM unread WHERE id = 1995;' x 8) for 1 .. 3;
is(slowed(), '', 'dead versions that nobody meets slow no table');
unlike($node->safe_psql('postgres', $reason), qr/held back/, 'and their holder raises no alarm');

my $advice = expect(
	$dequeue,
	qr/Dead row versions are slowing table "public\.jobs": it has 1990, .* about 28\d page reads\. .* held back by process \d+ \(application "dump", user "alice", database "postgres"\), whose age is \d+ transactions\. Pruning would get past that\. For that table, the cheapest step is to run SELECT snapcache_prune_add\('public\.jobs'::regclass\)\.$/,
	'the advice names table, holder and step, and not an older reader of another database');
unlike($advice, qr/cost this load little/, 'and does not call the load harmless');
is(slowed(), 'jobs|1990|f|t', 'the view has that table alone');

expect(
	$dequeue,
	qr/slowing table "jobs" in database "postgres"\. .* "dump".* ask for this advice in that database/,
	'it is noticed from another database',
	database => 'other');
$advice = expect($dequeue, qr/slowing .* in database "postgres"/, 'by any role', database => 'other', role => 'monitor');
unlike($advice, qr/jobs|1990/, 'but the table is named there only to a superuser');
is($node->safe_psql('other', 'TABLE snapcache_slowed_tables'), '', "and is not in that database's view");

$advice = expect($dequeue, qr/slowing table "public\.jobs"/, 'bob is told of the table', role => 'bob');
unlike($advice, qr/get past/, "but not what kind of transaction alice's is");

$node->safe_psql('postgres', 'REVOKE SELECT ON pg_stat_all_tables FROM PUBLIC');
$node->safe_psql('postgres', $dequeue);
unlike(as_role($node, 'bob', "$reason; TABLE snapcache_slowed_tables"), qr/jobs/, 'nor of any table, if their statistics are revoked');

# Each further holder is younger than the dump, which pruning would get past.
my $strict = open_reader($node, 'postgres', 'strict', 'SERIALIZABLE');
commit_something($node);
expect(
	$dequeue,
	qr/"dump".* oldest of several\. Pruning does not get past process \d+ \(application "strict".*SERIALIZABLE.* the cheapest step is to end what holds it/,
	'pruning is not offered where a second holder would stop it');
$strict->quit;

$node->safe_psql('postgres', 'CREATE TABLE steps (job int REFERENCES jobs)');
my $locker = open_reader($node, 'postgres', 'locker', 'REPEATABLE READ');
commit_something($node);
expect($dequeue, qr/does not get past .*"locker".* foreign key/, 'nor where a foreign key would');
$locker->quit;
$node->safe_psql('postgres', 'DROP TABLE steps; DROP TABLE jobs');

expect(
	'SELECT count(*) FROM unfit;' x 16,
	qr/slowing table "public\.unfit".* cannot be pruned, because it is a catalog table.* end what holds it/,
	'nor for a table that cannot be listed, which is scanned sequentially');
is(slowed(), 'unfit|1990|f|f', 'as the view says too');
$node->safe_psql('postgres', 'DROP TABLE unfit');

$node->safe_psql('postgres', 'CREATE SCHEMA tools; ALTER EXTENSION snapcache SET SCHEMA tools');
$advice = expect(
	'SELECT count(*) FROM parted;' x 16,
	qr/slowing table "public\.it's\\x0a", in its partition "public\.leaf":.* run SELECT tools\.snapcache_prune_add\(E'public\."it''s\\x0a"'::regclass\)\.$/,
	"the step names a partition's topmost parent, and names stay text",
	ask => 'SELECT reason FROM tools.snapcache_advice()');
my $step = $advice =~ s/.* run (.*)\.$/$1/r;
my $overload = 'CREATE FUNCTION tools.snapcache_prune_add(text) RETURNS bool RETURN false';
is($node->safe_psql('postgres', "BEGIN; $overload; $step; ROLLBACK"), 't', 'which works, and calls no overload');
$node->safe_psql('postgres', 'ALTER EXTENSION snapcache SET SCHEMA public');

# A transaction with an xid holds every database.
$node->safe_psql('other', "BEGIN; INSERT INTO t VALUES (0); PREPARE TRANSACTION 'p'");
$node->safe_psql('postgres', 'DROP TABLE parted; CREATE TABLE parted (LIKE spare) PARTITION BY RANGE (id);
	CREATE TABLE part PARTITION OF parted DEFAULT');
$dump->quit;
fill('parted', 10);
my $scan = 'SELECT count(*) FROM parted;' x 16;
expect(
	$scan,
	qr/slowing table "public\.parted", in its partition "public\.part".* by prepared transaction "p" \(user ".*", database "other"\).*snapcache_prune_add/,
	'a prepared transaction of another database is named');

$node->safe_psql('postgres', "SELECT pg_create_physical_replication_slot('kept', true); SELECT snapcache_prune_add('parted')");
expect($scan, qr/does not get past that, because .* standby/, 'a standby keeps pruning from getting past it');
is(slowed(), 'part|1990|t|t', 'a partition counts as listed with its parent');

$node->safe_psql('other', "ROLLBACK PREPARED 'p'");
unlike($node->safe_psql('postgres', $reason), qr/held back/, 'the alarm ends with its holder');
$elsewhere->quit;

my $standby = feedback_standby($node, 'replica', 'fed');
my $report = open_reader($standby, 'postgres', 'report');
$node->poll_query_until('postgres', 'SELECT count(xmin) = 1 FROM pg_replication_slots') or die 'no feedback';
fill('parted', 10);
expect($scan, qr/held back by a standby \(slot "fed", application "replica", process \d+\).* have that standby report its queries/, 'a standby is named');
$standby->stop('immediate');
$report->{run}->kill_kill;
expect($scan, qr/held back by physical slot "fed".* end what holds it/, 'and then the slot that it leaves');

done_testing();
