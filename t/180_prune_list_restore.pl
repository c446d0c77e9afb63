# A dump restores with its tables listed, whoever restores it, and also if version 1.2
# has made it.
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
my $folder = PostgreSQL::Test::Utils::tempdir();

sub dump_of
{
	my ($database, @options) = @_;

	$node->run_log([ 'pg_dump', '--no-sync', '--file' => "$folder/dump", @options, $database ]) or die 'pg_dump has failed';
	return slurp_file("$folder/dump");
}

# Run the SQL and then the dump in a new database, each in a session of its own.  Returns the errors.
sub restore
{
	my ($database, $sql, $dump) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $database OWNER app");
	$node->safe_psql($database, $sql);
	return errors_of($node, $dump, $database) =~ s/^.*(NOTICE|DETAIL): .*\n?//mgr;
}

sub restores
{
	my ($database, $sql, $dump, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is(restore($database, $sql, $dump), '', "$name restores");
	is($node->safe_psql($database, 'SELECT relation FROM snapcache_prune_list ORDER BY relation::text'),
		"hot\nparts\nunfit", 'with its tables listed');
	return;
}

my $create = 'CREATE EXTENSION snapcache';

$node->safe_psql('postgres', 'CREATE ROLE app; CREATE DATABASE source OWNER app');
$node->safe_psql('source', $create);

# Only the extension's owner may restore its comment.
is(restore('empty', $create, "SET ROLE app;\n" . dump_of('source', '--no-comments')),
	'', "with nothing listed, a restore by the database's owner succeeds");

hot_table($node, $_, 'source') for qw(hot unfit gone);
$node->safe_psql(
	'source', q{
	CREATE TABLE parts (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parts DEFAULT;
	SELECT snapcache_prune_add('parts');
	ALTER TABLE unfit SET (user_catalog_table); DROP TABLE gone;
	ALTER TABLE hot OWNER TO app; ALTER TABLE unfit OWNER TO app;
	ALTER TABLE parts OWNER TO app; ALTER TABLE part OWNER TO app});

my $dump = dump_of('source', '--no-comments');
my $schema = dump_of('source', '--schema' => 'public', '--no-comments') =~ s/^CREATE SCHEMA public;//mr;
my $bare = dump_of('source', '--schema' => 'public', '--no-comments', '--no-security-labels') =~ s/^CREATE SCHEMA public;//mr;

# Version 1.2 has the list's rows where other tables have theirs.
my $rows = "COPY public.snapcache_prune_list (relation) FROM stdin;\npublic.hot\npublic.parts\npublic.unfit\n\\.\n\n";
my $old_dump = dump_of('source', '--no-comments', '--no-security-labels') =~ s/^(?=COPY )/$rows/mr;

restores('by_superuser', '', $dump, 'a dump');
is_pruned($node, 'hot', 'after a restore', 'by_superuser');
restores('by_owner', $create, "SET ROLE app;\n$dump", "for the database's owner, it");
restores('old', '', $old_dump, 'a dump of 1.2');
is_pruned($node, 'hot', 'after its restore', 'old');
restores('old_by_owner', $create, "SET ROLE app;\n$old_dump", "for the database's owner, that");

is(restore('one_schema', '', $schema), '', 'a dump of one schema restores without the extension');
$node->safe_psql('one_schema', $create);
is(listed($node, 'one_schema'), 'hot parts unfit', 'which then finds the tables listed');

$node->safe_psql('one_schema', 'DROP EXTENSION snapcache');
unlike(dump_of('one_schema'), qr/snapcache/, 'once the extension is dropped, a dump does not name it');

$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->restart;
restores('unloaded', '', $dump, 'without the preload, a dump');
restores('old_unloaded', $create, "SET ROLE app;\n$old_dump", 'and one of 1.2');

like(restore('labels', '', $schema), qr/provider "snapcache" is not loaded/, 'a server without snapcache refuses the labels');
is(restore('no_labels', '', $bare), '', 'and takes a dump with --no-security-labels');

done_testing();
