
# A listed schema covers the tables that it has or will have, and a table can be excluded.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $columns = q{(id int, n int DEFAULT 0, pad text DEFAULT repeat('x', 1000))};
$node->safe_psql(
	'postgres', qq{
	CREATE ROLE app; CREATE ROLE other;
	CREATE SCHEMA queues AUTHORIZATION app;
	GRANT USAGE ON SCHEMA queues TO other;
	SET ROLE app;
	CREATE TABLE queues.first $columns;
	INSERT INTO queues.first VALUES (1), (2), (3)});

sub as_role { return join '', ($node->psql('postgres', "SET ROLE $_[0]; $_[1]"))[ 1, 2 ] }

sub labels { return $node->safe_psql($_[0] // 'postgres', 'SELECT objtype, objname, label FROM pg_seclabels ORDER BY 1, 2') }

sub shown { return $node->safe_psql('postgres', q{SELECT string_agg(relation::text, ' ' ORDER BY relation::text) FROM snapcache_pruning}) }

# This session has written the table before its schema is listed.
my $app = session($node, 'UPDATE queues.first SET n = 1');
my ($dump, $pid) = begin_with($node, DUMP . 'SELECT');
like(as_role('other', q{SELECT snapcache_prune_add_schema('queues')}), qr/must be owner of schema/, 'only its owner can list a schema');
like(as_role('app', 'SELECT snapcache_prune_add_schema(1::oid)'), qr/schema with OID 1 does not exist/, 'which must exist');
is(as_role('app', q{SELECT snapcache_prune_add_schema('queues'), snapcache_prune_add_schema('queues')}), 't|f', 'the owner can');
$app->query_safe('UPDATE queues.first SET n = n + 1;' x 50);

# Another table shows that a worker has had its turns.
hot_table($node, 'beacon');
for (1 .. 30)
{
	last if removed($node, 'queues.first') >= 100;
	outcome($node, 'beacon', $pid);
	give_time($node);
}
$node->safe_psql('postgres', 'DROP TABLE beacon');
cmp_ok(removed($node, 'queues.first'), '>=', 100, 'its table is pruned');
$app->quit;
is($dump->query_safe('SELECT sum(n) FROM queues.first'), 3, 'and the dump has its rows');

as_role(
	'app', qq{
	CREATE TABLE queues.second $columns PARTITION BY LIST (id);
	CREATE TABLE queues.part PARTITION OF queues.second DEFAULT;
	INSERT INTO queues.second VALUES (1), (2), (3)});
is_passed($node, 'queues.second', $pid, 'in a new table with partitions, the dump');
is(shown(), 'queues.first queues.second', 'the view has a row for each');

is(as_role('app', q{SELECT snapcache_prune_remove('queues.second')}), 't', 'one can be taken out');
is(shown(), 'queues.first', 'and loses its row');
my $size = q{SELECT pg_relation_size('queues.part') / 8192};
my $pages = $node->safe_psql('postgres', $size);
for (1 .. 4)
{
	churn($node, 'queues.second');
	outcome($node, 'queues.first', $pid);
}
cmp_ok($node->safe_psql('postgres', $size), '>', $pages + 50, 'its partition is not pruned');
$dump->quit;

$node->safe_psql('postgres', q{SELECT snapcache_prune_add_schema('public'); ALTER TABLE queues.first SET SCHEMA public});
my $expected = "schema|public|prune\nschema|queues|prune\ntable|queues.second|exclude";
is(labels(), $expected, 'all that is stored as labels');
is($node->safe_psql('postgres', 'TABLE snapcache_prune_list'), '', 'none of which is in the list of tables');

my $file = PostgreSQL::Test::Utils::tempdir() . '/dump';
$node->command_ok([ 'pg_dump', '-f', $file, 'postgres' ], 'a dump');
$node->safe_psql('postgres', 'CREATE DATABASE copy');
$node->safe_psql('copy', slurp_file($file));
is(labels('copy'), $expected, 'restores them');
$node->safe_psql('copy', 'DROP EXTENSION snapcache');
is(labels('copy'), '', 'they go with the extension');

is($node->safe_psql('postgres', q{SELECT snapcache_prune_remove_schema('public'), snapcache_prune_remove_schema('public')}),
	't|f', 'a schema can be unlisted');
is(shown(), '', 'with the table that was moved there');
$node->safe_psql('postgres', q{ALTER DATABASE postgres SET snapcache.prune = 'all'; SELECT snapcache_prune_remove_schema('public')});
$node->safe_psql('postgres', 'DROP EXTENSION snapcache');
is(labels(), "schema|public|exclude\ntable|queues.second|exclude", 'while all tables are pruned, exclusions outlive the extension');

# Partitions in another schema than their parent
$node->safe_psql(
	'postgres', qq{
	ALTER DATABASE postgres RESET ALL; CREATE EXTENSION snapcache;
	CREATE SCHEMA tops; CREATE SCHEMA parts; CREATE SCHEMA plain;
	CREATE TABLE plain.top $columns PARTITION BY LIST (id);
	CREATE TABLE parts.part PARTITION OF plain.top DEFAULT;
	INSERT INTO plain.top VALUES (1), (2), (3);
	SELECT snapcache_prune_add_schema('parts')});
is(shown(), 'plain.top', 'a partition in a listed schema is shown as its parent');

$node->safe_psql('postgres', q{SELECT snapcache_prune_remove_schema('parts'), snapcache_prune_add_schema('tops')});
$app = session($node, 'UPDATE plain.top SET n = 1');
$node->safe_psql('postgres', 'ALTER TABLE plain.top SET SCHEMA tops');
$dump = session($node, DUMP . 'SELECT');

# Only this session writes, so it must have heard of the change.
sub app_gets_pruned
{
	my ($table) = @_;
	my $before = removed($node, $table);

	for (1 .. 30)
	{
		$app->query_safe("UPDATE $table SET n = n + 1;" x 50);
		outcome($node, 'beacon', $pid);
		return 1 if removed($node, $table) >= $before + 100;
		give_time($node);
	}
	return 0;
}

hot_table($node, 'beacon');
ok(app_gets_pruned('tops.top'), 'a listed schema covers the partitions that a table has elsewhere');

$node->safe_psql(
	'postgres', qq{
	CREATE TABLE plain.late $columns PARTITION BY LIST (id);
	CREATE TABLE plain.attached $columns;
	INSERT INTO plain.attached VALUES (1), (2), (3)});
my $lister = session($node, q{BEGIN; SELECT snapcache_prune_add('plain.late')});
$app->query_safe('ALTER TABLE plain.late ATTACH PARTITION plain.attached DEFAULT; UPDATE plain.late SET n = 1');
$lister->query_safe('COMMIT');
$lister->quit;
ok(app_gets_pruned('plain.late'), 'a partition that is attached while its parent is being listed is pruned');
$_->quit for $app, $dump;

done_testing();
