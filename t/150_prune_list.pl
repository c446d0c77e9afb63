
# Who can list which tables for pruning, and what the list survives.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $list = q{SELECT string_agg(relation::text, ' ' ORDER BY relation::text) FROM snapcache_pruning};

sub refused
{
	my ($sql, $message, $name) = @_;
	my (undef, undef, $error) = $node->psql('postgres', $sql);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($error, qr/ERROR: .*$message/, "refused: $name");
}

sub is_pruned
{
	my ($server, $table, $name) = @_;
	my $reader = session($server, DUMP . 'SELECT');

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is_passed($server, $table, pid_of($reader), "$name, a reader");
	$reader->quit;
	return;
}

$node->safe_psql(
	'postgres', q{
	CREATE ROLE owner; CREATE ROLE other;
	CREATE TABLE owned (n int); ALTER TABLE owned OWNER TO owner; GRANT ALL ON owned TO other;
	CREATE VIEW a_view AS SELECT 1;
	CREATE TABLE boxes (b box); CREATE INDEX ON boxes USING gist (b);
	CREATE TABLE points (p point); CREATE INDEX ON points USING spgist (p);
	CREATE TABLE decoded (n int) WITH (user_catalog_table);
	CREATE TABLE shapes (n int, b box) PARTITION BY LIST (n);
	CREATE TABLE "odd""one" PARTITION OF shapes DEFAULT; CREATE INDEX ON "odd""one" USING gist (b);
	CREATE TABLE toasted (t text);
	UPDATE owned SET n = 1});
is(pruners($node), 0, 'with no table listed, no worker runs');

my $add = 'SELECT snapcache_prune_add';
refused("SET ROLE other; $add('owned')", 'must be owner', "another's table");
refused("$add('a_view')", 'not an ordinary', 'a view');
refused("$add('boxes')", 'index of type "gist"', 'GiST');
refused("$add('points')", 'index of type "spgist"', 'SP-GiST');
refused("$add('pg_class')", 'catalog', 'a catalog');
refused("$add('decoded')", 'catalog', 'a user catalog table');
refused("$add(reltoastrelid) FROM pg_class WHERE relname = 'toasted'", 'not an ordinary', 'a TOAST table');
refused("CREATE TEMP TABLE mine (); $add('mine')", 'temporary', 'a temporary table');
refused("$add('shapes')", 'partition "odd\\\\"one" cannot', 'an unfit partition');
refused("$add(1)", 'does not exist', 'no table');
refused("BEGIN READ ONLY; $add('owned')", 'read-only', 'a read-only transaction');
refused("BEGIN; $add('owned'); PREPARE TRANSACTION 'p'", 'cannot PREPARE', 'a prepared transaction');
refused(q{SET ROLE owner; INSERT INTO snapcache_prune_list VALUES ('owned')}, 'permission denied', 'a direct change');
is($node->safe_psql('postgres', "BEGIN; $add('owned') \\gset\nROLLBACK; $list"), '', 'nothing has been listed');

is($node->safe_psql('postgres', "SET ROLE owner; $add('owned'); $add('owned'); $list"),
	"t\nf\nowned", 'an owner lists a table once');
refused(q{SET ROLE other; SELECT snapcache_prune_remove('owned')}, 'must be owner', "removing another's table");
is($node->safe_psql('postgres', 'SET ROLE owner;' . q{SELECT snapcache_prune_remove('owned');} x 2 . $list),
	"t\nf\n", 'and takes it off');
ok(wait_until(sub { pruners($node) == 0 }), 'then no worker runs');

hot_table($node, 'hot');
is_pruned($node, 'hot', 'in a listed table');
$node->safe_psql('postgres', 'ALTER TABLE hot RENAME TO "Hot"; VACUUM FULL "Hot"');
is_pruned($node, '"Hot"', 'after a rename and VACUUM FULL');

$node->safe_psql(
	'postgres', qq{
	CREATE TABLE parts (LIKE "Hot" INCLUDING ALL) PARTITION BY RANGE (id);
	$add('parts')});
$node->restart;
is_pruned($node, '"Hot"', 'after a restart');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE middle PARTITION OF parts DEFAULT PARTITION BY RANGE (id);
	CREATE TABLE leaf PARTITION OF middle DEFAULT;
	INSERT INTO parts SELECT generate_series(1, 3)});
is_pruned($node, 'parts', 'in a later partition');

# pg_dump must not name a dropped table, even if no worker has seen it go.
hot_table($node, 'gone');
$node->restart;
$node->safe_psql('postgres', 'DROP TABLE gone');
is($node->safe_psql('postgres', $list), '"Hot" parts', 'a dropped table is forgotten');

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump.sql';
$node->command_ok([ 'pg_dump', '-f', $dump, 'postgres' ], 'pg_dump');
my $restored = stock_node('restored');
$restored->init;
$restored->append_conf('postgresql.conf', preload_conf() . PRUNE_SETTINGS);
$restored->start;
$restored->safe_psql('postgres', "CREATE ROLE owner; CREATE ROLE other; \\i $dump");
is($restored->safe_psql('postgres', 'SELECT count(*) FROM snapcache_prune_list'), 2, 'a restore has the list');
is_pruned($restored, 'parts', 'after a restore');
$restored->stop;

churn($node, 'parts');
ok($node->poll_query_until('postgres', 'SELECT count(*) = 2 FROM snapcache_prune_list'),
	"the worker deletes a dropped table's row");

my $standby = new_standby($node, 'standby');
$node->wait_for_catchup($standby);
like($standby->safe_psql('postgres', 'SELECT min(reason) FROM snapcache_pruning'),
	qr/is a standby/, 'a standby does not prune');
$node->stop;
$standby->promote;
is_pruned($standby, 'parts', 'after a failover');
$standby->stop;

# The last minor release that will not do; for 18 there is no such thing.
$node->append_conf('postgresql.conf', "shared_preload_libraries = '$ENV{SNAPCACHE_TEST_MODULE}, snapcache'");
{
	local $ENV{SNAPCACHE_TEST_MINOR} = { 15 => 12, 16 => 8, 17 => 4, 18 => 0 }->{ $node->pg_version->major };
	$node->start;
}
my $too_old = $node->pg_version < 18 ? qr/needs PostgreSQL \d+\.\d+ or later/ : qr/^$/;
like($node->safe_psql('postgres', 'SELECT min(reason) FROM snapcache_pruning'),
	$too_old, 'the view says if the minor release is too old');
like(($node->psql('postgres', "$add('owned')"))[2], $too_old, 'and so does adding a table');

done_testing();
