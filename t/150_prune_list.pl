# Who can list which tables for pruning, and what the list survives.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');

sub refused
{
	my ($sql, $message, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like(errors_of($node, $sql), qr/ERROR: .*$message/, "refused: $name");
}

$node->safe_psql(
	'postgres', q{
	CREATE ROLE owner; CREATE ROLE other;
	CREATE TABLE owned (n int); ALTER TABLE owned OWNER TO owner; GRANT ALL ON owned TO other;
	CREATE VIEW a_view AS SELECT 1;
	CREATE TABLE decoded (n int) WITH (user_catalog_table);
	CREATE TABLE shapes (n int) PARTITION BY LIST (n);
	CREATE TABLE "odd""one" PARTITION OF shapes DEFAULT WITH (user_catalog_table);
	CREATE TABLE toasted (t text)});

my $add = 'SELECT snapcache_prune_add';
refused("SET ROLE other; $add('owned')", 'must be owner', "another's table");
refused("$add('a_view')", 'not an ordinary', 'a view');
refused("$add('pg_class')", 'catalog', 'a catalog');
refused("$add('decoded')", 'catalog', 'a user catalog table');
refused("$add(reltoastrelid) FROM pg_class WHERE relname = 'toasted'", 'not an ordinary', 'a TOAST table');
refused("CREATE TEMP TABLE mine (); $add('mine')", 'temporary', 'a temporary table');
refused("$add('shapes')", 'partition "odd\\\\"one" cannot', 'an unfit partition');
refused("$add(1)", 'does not exist', 'no table');
refused("BEGIN READ ONLY; $add('owned')", 'read-only', 'a read-only transaction');
my $label = 'SECURITY LABEL FOR snapcache ON';
refused("SET ROLE other; $label TABLE owned IS 'prune'", 'must be owner', "a label on another's table");
refused("$label TABLE owned IS 'yes'", 'not a security label', 'another label');
refused("$label $_ IS 'prune'", 'only a table', "a label on $_") for 'VIEW a_view', 'COLUMN owned.n', 'ROLE other';
refused("SECURITY LABEL ON TABLE owned IS 'prune'", 'no security label providers', 'a label with no provider');
$node->safe_psql('postgres', "BEGIN; $add('owned'); ROLLBACK");
is(listed($node), '', 'nothing has been listed');

is($node->safe_psql('postgres', "SET ROLE owner; $add('owned'); $add('owned'); TABLE snapcache_prune_list"),
	"t\nf\nowned", 'an owner lists a table once');
refused(q{SET ROLE other; SELECT snapcache_prune_remove('owned')}, 'must be owner', "removing another's table");
is($node->safe_psql('postgres', 'SET ROLE owner;' . q{SELECT snapcache_prune_remove('owned');} x 2 . 'TABLE snapcache_prune_list'),
	"t\nf", 'and takes it off');

# A session remembers that a table is not listed.
$node->safe_psql('postgres', q{SELECT snapcache_prune_remove('} . hot_table($node, 'known') . q{')});
for my $sql ("$add('known')", "$label TABLE known IS 'prune'", "BEGIN; $add('known'); PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'")
{
	my $writer = session($node, 'UPDATE known SET n = 0');
	my $reader = reader_in($node);

	$node->safe_psql('postgres', $sql);
	$writer->query_safe('UPDATE known SET n = n + 1;' x 50);
	catches_up($node, 'known', 100, "an open session's changes are pruned after $sql");
	$_->quit for $reader, $writer;
	$node->safe_psql('postgres', "$label TABLE known IS NULL");
}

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

$node->safe_psql('postgres', 'DROP TABLE known, ' . hot_table($node, 'gone'));
is(listed($node), '"Hot" parts', 'a dropped table is forgotten');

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
