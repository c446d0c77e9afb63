# A worker finds what there is to remove, and forgets nothing that has to wait.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');

# What job queues use
$node->safe_psql(
	'postgres', q{
	CREATE TABLE late (id int PRIMARY KEY, n int DEFAULT 0, pad text DEFAULT repeat('x', 1000));
	INSERT INTO late SELECT generate_series(1, 3);
	CREATE TABLE queues (id int PRIMARY KEY); INSERT INTO queues VALUES (1);
	CREATE TABLE jobs (id serial PRIMARY KEY, queue int DEFAULT 1 REFERENCES queues,
		done bool DEFAULT false, args jsonb);
	CREATE TABLE results (job int REFERENCES jobs ON DELETE CASCADE);
	CREATE INDEX ON jobs USING gin (args); CREATE INDEX waiting ON jobs (id) WHERE NOT done;
	ALTER TABLE jobs ENABLE ROW LEVEL SECURITY;
	CREATE TRIGGER t BEFORE UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
	CREATE FUNCTION args() RETURNS jsonb LANGUAGE sql
		AS 'SELECT jsonb_build_array(string_agg(md5(random()::text), $$$$)) FROM generate_series(1, 200)';
	INSERT INTO jobs (args) VALUES (args());
	CREATE UNLOGGED TABLE counters (LIKE late INCLUDING ALL);
	CREATE TABLE split (LIKE late INCLUDING ALL) PARTITION BY RANGE (id);
	CREATE TABLE split_all PARTITION OF split DEFAULT});

my $checksum = 'SELECT sum(n), (SELECT md5(string_agg(args::text, $$$$)) FROM jobs) FROM late';
my $reader = session($node, DUMP);
my $seen = $reader->query_safe($checksum);

churn($node, 'late');
$node->safe_psql('postgres', q{SELECT snapcache_prune_add(t) FROM unnest('{late,jobs,counters,split}'::regclass[]) t});
catches_up($node, 'late', 100, 'a table that is listed in the middle of an incident is cleaned');
is($node->safe_psql('postgres', q{SELECT last_pruned <= now() FROM snapcache_pruning WHERE removed > 0}),
	't', 'and the view says when');

$node->safe_psql('postgres', 'UPDATE jobs SET done = true;' . q{
	INSERT INTO jobs (args) SELECT args() FROM generate_series(1, 10);
	WITH done AS (UPDATE jobs SET done = true WHERE NOT done RETURNING id) INSERT INTO results TABLE done;
	DELETE FROM jobs WHERE id > 1;} x 30);
catches_up($node, 'jobs', 400, 'so is a queue with TOAST, GIN, triggers, row security and foreign keys');

my $upsert = 'INSERT INTO %s AS c SELECT generate_series(1, 3) ON CONFLICT (id) DO UPDATE SET n = c.n + 1;';
my $merge = 'MERGE INTO %s c USING generate_series(1, 4) i ON id = i WHEN MATCHED THEN UPDATE SET n = n + 1;';
for my $table (qw(counters split))
{
	for my $sql ($upsert, $merge)
	{
		my $goal = removed($node, $table) + 100;

		$node->safe_psql('postgres', sprintf($sql, $table) x 50);
		catches_up($node, $table, $goal, "$table, after " . $sql =~ s/ .*//r);
	}
}

# Others can use what was freed.
$node->safe_psql('postgres', q{CREATE EXTENSION pg_freespacemap});
cmp_ok($node->safe_psql('postgres', q{SELECT count(*) FROM pg_freespace('late') WHERE avail > 4000}),
	'>', 10, 'the free space map knows');
ok( $node->poll_query_until(
		'postgres', q{SELECT n_dead_tup BETWEEN 1 AND 100 AND n_tup_upd = 150 FROM pg_stat_user_tables WHERE relname = 'late'}),
	'the statistics count only the dead line pointers');
my (undef, undef, $report) = $node->psql('postgres', 'VACUUM (VERBOSE, PROCESS_TOAST off) jobs');
like($report, qr/index scan needed: .* had \d{3} dead item identifiers removed/, 'VACUUM cleans the indexes');
is($reader->query_safe($checksum), $seen, 'the reader has its rows');
$reader->query_safe('COMMIT;' . DUMP . 'SELECT');

# Nothing is removed while an index may be built, and nothing is forgotten.
my $goal = removed($node, 'late') + 100;
my $blocker = session($node, STRICT);
churn($node, 'late');
my $locker = session($node, 'BEGIN; LOCK late IN SHARE MODE');
$blocker->quit;
is_passed($node, 'counters', 0, 'while one table is locked, the reader of another');
cmp_ok(removed($node, 'late'), '<', $goal - 50, 'the locked one is left alone');
signal_pruners($node, 'terminate');
$locker->quit;
ok(wait_until(sub { $node->safe_psql('postgres', 'UPDATE counters SET n = 0'); pruners($node) }),
	'a worker that was killed is replaced');
catches_up($node, 'late', $goal, 'and its work is done');

$node->safe_psql('postgres', 'ALTER TABLE late SET (user_catalog_table)');
like(reason_of($node, 'late'), qr/catalog table/, 'DDL can pause a table');
$goal = removed($node, 'late') + 100;
churn($node, 'late');
is_passed($node, 'counters', 0, 'while one table is paused, the reader of another');
cmp_ok(removed($node, 'late'), '<', $goal - 50, 'the paused one is left alone');
$node->safe_psql('postgres', 'ALTER TABLE late RESET (user_catalog_table)');
catches_up($node, 'late', $goal, 'until it is fit again');
$reader->quit;

$node->stop('smart');
unlike(slurp_file($node->logfile), qr/snapcache pruner\S* (ERROR|WARNING)/, 'no worker has complained');

done_testing();
