
# The pruning workers find their work, and get in nobody's way.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => <<'CONF');
max_worker_processes = 2
max_logical_replication_workers = 0
snapcache.prune_max_tables = 12
CONF
my $kill = q{SELECT pg_terminate_backend(pid, 100000) FROM pg_stat_activity WHERE backend_type = 'snapcache pruner'};

sub reason
{
	my ($table, $database) = @_;

	return $node->safe_psql($database // 'postgres',
		"SELECT reason FROM snapcache_pruning WHERE relation = '$table'::regclass");
}

sub catches_up
{
	my ($table, $goal, $name, $database) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok(wait_until(sub { removed($node, $table, $database) >= $goal }), $name);
}

# A worker is killed before it has been able to read the list.
hot_table($node, 'first');
$node->restart;
my $keeper = session($node, 'BEGIN; LOCK snapcache_prune_list');
$node->safe_psql('postgres', 'UPDATE first SET n = 0');
wait_until(sub { pruners($node) });
$node->poll_query_until('postgres', q{SELECT wait_event = 'Extension' FROM pg_stat_activity WHERE backend_type = 'snapcache pruner'})
  or die 'no round';
$node->safe_psql('postgres', $kill);
$keeper->quit;
ok(wait_until(sub { $node->safe_psql('postgres', 'UPDATE first SET n = 0'); pruners($node) }),
	'a worker that never got to the list is replaced');
$node->safe_psql('postgres', 'DROP TABLE first');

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
catches_up('late', 100, 'a table that is listed in the middle of an incident is cleaned');
is($node->safe_psql('postgres', q{SELECT last_pruned <= now() FROM snapcache_pruning WHERE removed > 0}),
	't', 'and the view says when');

$node->safe_psql('postgres', 'UPDATE jobs SET done = true;' . q{
	INSERT INTO jobs (args) SELECT args() FROM generate_series(1, 10);
	WITH done AS (UPDATE jobs SET done = true WHERE NOT done RETURNING id) INSERT INTO results TABLE done;
	DELETE FROM jobs WHERE id > 1;} x 30);
catches_up('jobs', 400, 'so is a queue with TOAST, GIN, triggers, row security and foreign keys');

my $upsert = 'INSERT INTO %s AS c SELECT generate_series(1, 3) ON CONFLICT (id) DO UPDATE SET n = c.n + 1;';
my $merge = 'MERGE INTO %s c USING generate_series(1, 4) i ON id = i WHEN MATCHED THEN UPDATE SET n = n + 1;';
for my $table (qw(counters split))
{
	for my $sql ($upsert, $merge)
	{
		my $goal = removed($node, $table) + 100;

		$node->safe_psql('postgres', sprintf($sql, $table) x 50);
		catches_up($table, $goal, "$table, after " . $sql =~ s/ .*//r);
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
my $blocker = session($node, 'BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT');
churn($node, 'late');
my $locker = session($node, 'BEGIN; LOCK late IN SHARE MODE');
$blocker->quit;
is_passed($node, 'counters', 0, 'while one table is locked, the reader of another');
cmp_ok(removed($node, 'late'), '<', $goal - 50, 'the locked one is left alone');
$node->safe_psql('postgres', $kill);
$locker->quit;
ok(wait_until(sub { $node->safe_psql('postgres', 'UPDATE counters SET n = 0'); pruners($node) }),
	'a worker that was killed is replaced');
catches_up('late', $goal, 'and its work is done');

$node->safe_psql('postgres', 'CREATE INDEX unfit ON late USING spgist (pad)');
like(reason('late'), qr/index of type "spgist"/, 'DDL can pause a table');
$goal = removed($node, 'late') + 100;
churn($node, 'late');
is_passed($node, 'counters', 0, 'while one table is paused, the reader of another');
cmp_ok(removed($node, 'late'), '<', $goal - 50, 'the paused one is left alone');
$node->safe_psql('postgres', 'DROP INDEX unfit');
catches_up('late', $goal, 'until it is fit again');
$reader->quit;

# Each database has a worker of its own, while there are slots.
my %readers;
for my $database (qw(second third))
{
	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->safe_psql($database, 'CREATE EXTENSION snapcache; CREATE TABLE first ()');
	$node->safe_psql('postgres', 'UPDATE counters SET n = 0');
	my (undef, undef, $warning) = $node->psql($database, q{SELECT snapcache_prune_add('first')});
	like($warning, $database eq 'third' ? qr/WARNING: .*no background worker slot.*max_worker_processes/s : qr/^$/,
		"what the $database database is told");

	hot_table($node, 'hot', $database);
	$readers{$database} = $node->background_psql($database);
	$readers{$database}->query_safe(DUMP . 'SELECT');
	churn($node, 'hot', $database);
}
catches_up('hot', 100, 'a second database is pruned', 'second');
like(reason('hot', 'third'), qr/max_worker_processes/, 'the view says that the third is not');

$readers{second}->quit;
for my $sql ('CREATE DATABASE copy TEMPLATE second', 'DROP DATABASE second')
{
	wait_until(sub { $node->safe_psql('second', 'UPDATE hot SET n = 0'); pruners($node) == 2 });
	is(($node->psql('postgres', $sql))[2], '', "a worker does not hold up $sql");
}
ok(wait_until(sub { $node->safe_psql('third', 'UPDATE hot SET n = 0'); removed($node, 'hot', 'third') >= 100 }),
	'the third gets the free slot, and catches up');
$readers{third}->quit;

$node->safe_psql('postgres',
	join '', map { "CREATE TABLE split_$_ PARTITION OF split FOR VALUES FROM (${_}0) TO (${_}9);" } 1 .. 12);
ok(wait_until(sub { $node->safe_psql('postgres', 'UPDATE split SET n = 0'); reason('split') =~ /prune_max_tables/ }),
	'the view says when there are too many tables');

$node->stop('smart');
unlike(slurp_file($node->logfile), qr/snapcache pruner\S* (ERROR|WARNING)/, 'no worker has complained');

# A page or file that cannot be read stops the pruning of its table, and of no other.
$node = new_prune_node('damaged', conf => "autovacuum = off\nautovacuum_naptime = 1h\n");
my @broken = qw(damaged no_file no_map);
my %path;
hot_table($node, 'sound');
for my $table (@broken)
{
	hot_table($node, $table);
	$node->safe_psql('postgres', "INSERT INTO $table SELECT generate_series(4, 30); VACUUM $table");
	$path{$table} = $node->data_dir . '/' . $node->safe_psql('postgres', "SELECT pg_relation_filepath('$table')");
}
$node->safe_psql('postgres', 'DELETE FROM damaged WHERE id = 1');
$node->stop;
open my $file, '+<:raw', $path{damaged} or die "$path{damaged}: $!";
print $file "\xff" x 24;
close $file or die "$path{damaged}: $!";
unlink $path{no_file} or die "$path{no_file}: $!";
chmod 0, "$path{no_map}_vm" or die "$path{no_map}_vm: $!";
$node->start;

$reader = session($node, DUMP . 'SELECT');
churn($node, 'sound');
my $count_errors = sub { scalar(() = slurp_file($node->logfile) =~ /ERROR: +(?:invalid page|could not open file)/g) };
wait_until(sub { churn($node, 'sound'); $count_errors->() >= @broken });
like(reason($_), qr/failed to read or prune it/, "a broken table is paused: $_") for @broken;
$goal = removed($node, 'sound') + 100;
ok(wait_until(sub { churn($node, 'sound'); removed($node, 'sound') >= $goal }), 'another is pruned meanwhile');
is($count_errors->(), scalar @broken, 'and no error is repeated');

$node->safe_psql('postgres', q{DROP TABLE no_file, no_map; TRUNCATE damaged; INSERT INTO damaged SELECT generate_series(1, 3)});
churn($node, 'damaged');
$node->append_conf('postgresql.conf', 'autovacuum_naptime = 1s');
$node->reload;
catches_up('damaged', 100, 'it is tried again after autovacuum_naptime');
$reader->quit;

done_testing();
