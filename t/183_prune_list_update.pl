# ALTER EXTENSION UPDATE from 1.2 keeps the listed tables, and what users have granted on
# the list or built on it.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $update = 'ALTER EXTENSION snapcache UPDATE';

$node->safe_psql('postgres', q{DROP EXTENSION snapcache; CREATE EXTENSION snapcache VERSION '1.2'});
$node->safe_psql(
	'postgres', q{
	CREATE ROLE app; CREATE ROLE "Odd one"; CREATE ROLE nobody_else; GRANT CREATE ON SCHEMA public TO app;
	CREATE TABLE hot (id int PRIMARY KEY, n int DEFAULT 0, pad text DEFAULT repeat('x', 1000));
	INSERT INTO hot SELECT generate_series(1, 3);
	CREATE TABLE parts (n int) PARTITION BY LIST (n);
	CREATE TABLE unfit () WITH (user_catalog_table); CREATE TABLE gone ();
	INSERT INTO snapcache_prune_list VALUES ('hot'), ('hot'), ('parts'), ('unfit'), ('gone'), ('pg_tables');
	DROP TABLE gone;
	REVOKE ALL ON snapcache_prune_list FROM PUBLIC;
	GRANT SELECT ON snapcache_prune_list TO app WITH GRANT OPTION;
	GRANT SELECT (relation) ON snapcache_prune_list TO "Odd one";

	SET ROLE app;
	CREATE VIEW names WITH (security_barrier) AS SELECT relation::text FROM snapcache_prune_list;
	CREATE VIEW more_names AS TABLE names;
	GRANT SELECT ON names TO nobody_else;
	CREATE FUNCTION how_many() RETURNS bigint SECURITY DEFINER RETURN (SELECT count(*) FROM snapcache_prune_list);
	CREATE TABLE asked (n int);
	CREATE RULE answer AS ON INSERT TO asked DO INSTEAD SELECT count(*) FROM snapcache_prune_list;
	CREATE MATERIALIZED VIEW stored AS TABLE snapcache_prune_list});

like(
	errors_of($node, $update),
	qr/cannot replace table snapcache_prune_list.*materialized view public.stored depends on table public.snapcache_prune_list\n.*HINT/s,
	'the update names an object that it cannot keep');
$node->safe_psql('postgres', 'DROP MATERIALIZED VIEW stored');

my $objects = q{
	SELECT oid, relowner, relacl, reloptions FROM pg_class WHERE relname IN ('names', 'more_names') ORDER BY 1;
	SELECT oid, proowner, prosecdef FROM pg_proc WHERE proname = 'how_many'};
my $before = $node->safe_psql('postgres', $objects);
my $writer = session($node, 'UPDATE hot SET n = 0');

is(errors_of($node, $update), '', 'then it succeeds');
is(listed($node), 'hot parts unfit', 'the tables are still listed');
my $reader = reader_in($node);
$writer->query_safe('UPDATE hot SET n = n + 1;' x 50);
catches_up($node, 'hot', 100, 'and pruned, for a session that was open');
$_->quit for $reader, $writer;

is($node->safe_psql('postgres', $objects), $before, "users' objects keep their identity, owners and options");
is($node->safe_psql('postgres', 'SET ROLE app; SELECT count(*) FROM more_names; SELECT how_many(); INSERT INTO asked VALUES (1)'),
	"3\n3\n3", 'a view, a function and a rule read the new list');
is( $node->safe_psql(
		'postgres', q{
		SELECT has_table_privilege('app', l, 'SELECT WITH GRANT OPTION'), has_column_privilege('Odd one', l, 'relation', 'SELECT'),
			has_any_column_privilege('nobody_else', l, 'SELECT')
		FROM to_regclass('snapcache_prune_list') l}),
	't|t|f',
	'grants and revocations are kept');
is($node->safe_psql('postgres', 'SET ROLE nobody_else; SELECT count(*) FROM names'), 3, "a user's view still lends its owner's rights");
like(errors_of($node, 'DROP EXTENSION snapcache'), qr/view names depends/, "users' objects have not become the extension's");

done_testing();
