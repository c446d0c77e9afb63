
# snapcache.prune: hot tables are found with nothing stored, other changes cost no work,
# and sessions that are open follow the setting.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "snapcache.prune = all\nsnapcache.prune_max_tables = 4");
$node->safe_psql(
	'postgres', q{
	CREATE ROLE outsider;
	CREATE DATABASE bare;
	CREATE TABLE big WITH (fillfactor = 50) AS SELECT generate_series(1, 20000) AS id, 0 AS n;
	CREATE INDEX ON big (id);
	CREATE TABLE events (n int);
	CREATE TABLE parts (id int PRIMARY KEY, n int) PARTITION BY LIST (id);
	CREATE TABLE part PARTITION OF parts DEFAULT;
	DO 'BEGIN FOR i IN 1 .. 300 LOOP EXECUTE format(''CREATE TABLE cold%s AS SELECT 0 AS n'', i); END LOOP; END'});

sub set_mode
{
	my ($mode) = @_;

	$node->safe_psql('postgres', "ALTER SYSTEM SET snapcache.prune = '$mode'; SELECT pg_reload_conf()");
	$node->poll_query_until('postgres', 'SHOW snapcache.prune', $mode) or die 'no reload';
	return;
}

sub rows_of_view { return $node->safe_psql('postgres', 'SELECT relation FROM snapcache_pruning ORDER BY relation::text') }

# Repeat a statement in this session until pruning has removed 500 more versions.
sub gets_pruned
{
	my ($session, $table, $sql) = @_;
	my $goal = (removed($node, $table) || 0) + 500;

	return wait_until(sub { $session->query_safe("$sql;" x 100); (removed($node, $table) || 0) >= $goal });
}

my $app = session($node, 'CREATE TABLE hot AS SELECT 0 AS n');
$app->query_safe('UPDATE hot SET n = n + 1;' x 1000);
is(rows_of_view(), '', 'with nothing old, no table is hot');

my $dump = session($node, DUMP . 'SELECT');
give_time($node);
$app->query_safe('UPDATE big SET n = n + 1; UPDATE big SET n = n + 1');
$app->query_safe('INSERT INTO events VALUES (1);' x 500);
$app->query_safe(join '', map { "UPDATE cold$_ SET n = n + 1;" x 5 } 1 .. 300);
$app->query_safe('CREATE TEMP TABLE own AS SELECT 0 AS n;' . 'UPDATE own SET n = n + 1;' x 1000);
give_time($node);
is(rows_of_view() . pruners($node), '0', 'bulk updates, inserts, cold and temporary tables start no worker');

$dump->query_safe('COMMIT;' . DUMP . 'SELECT');
give_time($node);
$app->query_safe(join '', map { "UPDATE big SET n = n + 1 WHERE id = $_;" } 1 .. 3000, 1 .. 100);
is(rows_of_view() . pruners($node), '0', 'nor do rows that seldom change twice');

my $expected = $dump->query_safe('TABLE hot');
ok(gets_pruned($app, 'hot', 'UPDATE hot SET n = n + 1'), 'a hot table is pruned');
is($dump->query_safe('TABLE hot'), $expected, 'and the dump has its row');
is($node->safe_psql('postgres', 'SELECT count(*) FROM pg_seclabel'), 0, 'nothing is stored');
ok(gets_pruned($app, 'parts', 'INSERT INTO parts VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET n = parts.n + 1'),
	'a partition is counted as its parent');
is(rows_of_view(), "hot\nparts", 'the view has those two');
$node->safe_psql('postgres', 'REVOKE SELECT ON pg_stat_all_tables FROM PUBLIC');
is($node->safe_psql('postgres', 'SET ROLE outsider; SELECT count(*) FROM snapcache_pruning'),
	0, 'but not for a role that may not see how busy tables are');

# The worker is running, so only a sweep finds what died before this table was hot.
$app->query_safe(
	q{DROP TABLE parts; CREATE TABLE jobs (id int); SELECT snapcache_prune_add('jobs');
	  INSERT INTO jobs VALUES (0); DELETE FROM jobs});
wait_until(sub { commit_something($node); removed($node, 'jobs') == 1 });
give_time($node) for 1, 2;
$app->query_safe(
	q{SECURITY LABEL FOR snapcache ON TABLE jobs IS NULL; INSERT INTO jobs SELECT generate_series(1, 5000); DELETE FROM jobs});
$app->query_safe('INSERT INTO jobs VALUES (0); DELETE FROM jobs; UPDATE hot SET n = n + 1;' x 500);
for (1 .. 30)
{
	last if removed($node, 'jobs') > 5000;
	gets_pruned($app, 'hot', 'UPDATE hot SET n = n + 1');
	give_time($node);
}
cmp_ok(removed($node, 'jobs'), '>', 5000, 'what has piled up goes too');

is($node->safe_psql('postgres', q{SELECT snapcache_prune_remove('hot'), snapcache_prune_remove('hot')}),
	't|f', 'a table can be excluded');
is($node->safe_psql('postgres', 'SELECT objname, label FROM pg_seclabels; TABLE snapcache_prune_list'),
	'hot|exclude', 'by a label, which does not list it');
my $size = q{SELECT pg_relation_size('hot') / 8192};
my $pages = $node->safe_psql('postgres', $size);
ok(gets_pruned($app, 'jobs', 'INSERT INTO jobs VALUES (0); DELETE FROM jobs;' . 'UPDATE hot SET n = n + 1;' x 10), 'others are pruned still');
cmp_ok($node->safe_psql('postgres', $size), '>', $pages + 10, 'but not that one');

# Returns what the view says of a table, once statements have been seen to suffer there.
sub reason_for
{
	my ($table) = @_;
	my $reason;

	wait_until(
		sub {
			$app->query_safe("SELECT count(*) FROM $table;" x 20 . 'SELECT pg_current_xact_id()');
			$reason = $node->safe_psql('postgres', "SELECT reason FROM snapcache_pruning WHERE relation = '$table'::regclass");
		});
	return $reason;
}

like(reason_for('hot'), qr/has been excluded/, 'when it suffers, the view says why');
$app->query_safe('UPDATE big SET n = n + 1;' x 2);
like(reason_for('big'), qr/is not hot.*list it/, 'so it does for a table that is slowed by bulk updates');
$app->query_safe('ALTER TABLE events SET (user_catalog_table); INSERT INTO events SELECT generate_series(1, 9000); DELETE FROM events');
like(reason_for('events'), qr/catalog table/, 'and for one that cannot be pruned');

# A session that is open follows the database's value, and then the server's.
my $churn = 'INSERT INTO jobs VALUES (0); DELETE FROM jobs';
$node->safe_psql('postgres', q{SELECT snapcache_prune_add('jobs'); ALTER DATABASE postgres SET snapcache.prune = 'OFF'});
is($app->query_safe('SHOW snapcache.prune'), 'off', "a session sees its database's new value");
$app->query_safe('SELECT');
ok(wait_until(sub { pruners($node) == 0 }), 'the worker exits');
my $before = removed($node, 'jobs');
$app->query_safe("$churn;" x 100);
give_time($node);
is(removed($node, 'jobs'), $before, 'a listed table is not pruned');
is( $node->safe_psql('postgres', 'SELECT reason FROM snapcache_pruning; SELECT reason FROM snapcache_holders'),
	join("\n", ('"snapcache.prune" is off') x 2),
	'and the views say why');

$node->safe_psql('postgres', 'ALTER ROLE ALL IN DATABASE postgres SET snapcache.prune = listed');
is($app->query_safe('SHOW snapcache.prune'), 'listed', 'ALTER ROLE ALL IN DATABASE is followed too');
$node->safe_psql('postgres', 'ALTER DATABASE postgres SET snapcache.prune = off');

my $later = session($node);
set_mode('off');
$node->safe_psql('postgres', q{ALTER DATABASE postgres RESET ALL; SECURITY LABEL FOR snapcache ON TABLE jobs IS NULL});
set_mode('all');
ok(gets_pruned($later, 'jobs', $churn), "one that began with the database's value goes back to the server's");
$later->quit;
like(($node->psql('postgres', 'SET snapcache.prune = off'))[2], qr/cannot be set for a session.*ALTER DATABASE/s,
	'a session has no value of its own');
like(($node->psql('postgres', "ALTER ROLE $_ SET snapcache.prune = off"))[2], qr/ERROR: .* cannot be set for a session or role/,
	"nor has role $_") for 'outsider', 'outsider IN DATABASE postgres', 'ALL';
$node->safe_psql('postgres', 'ALTER ROLE ALL RESET snapcache.prune');
$dump->quit;

# A database without the extension, on a server that otherwise prunes only listed tables
set_mode('listed');
$node->restart;
$app->{run}->kill_kill;
$app = $node->background_psql('bare');
$app->query_safe(q{CREATE TABLE hot AS SELECT 0 AS n, repeat('x', 1000) AS pad});
$node->safe_psql('postgres', 'ALTER DATABASE bare SET snapcache.prune = "all"');
my $standby = reporting_standby($node, 'standby', FEEDBACK);
replayed($node, $standby);
$dump = $standby->background_psql('bare');
$dump->query_safe(DUMP . 'SELECT');
$node->poll_query_until('postgres', 'SELECT count(backend_xmin) = 1 FROM pg_stat_replication') or die 'no feedback';
ok( wait_until(
		sub {
			$pages = $app->query_safe($size);
			$app->query_safe('UPDATE hot SET n = n + 1;' x 100);
			$app->query_safe($size) == $pages;
		}),
	'without the extension, a hot table stops growing beside a dump on a standby');
keeps_rows($node, $standby, $dump, 'SELECT n FROM hot', 0, 'that dump');
$app->quit;

done_testing();
