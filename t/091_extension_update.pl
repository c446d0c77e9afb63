# ALTER EXTENSION UPDATE, from each earlier version, gives what a fresh install
# gives.  It keeps users' privileges and their views over our objects, and so
# does a dump that is taken afterwards.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node('node');

# The extension's objects, as pg_depend lists them
my $members = q{
	(SELECT classid, objid FROM pg_depend d JOIN pg_extension e ON refobjid = e.oid
	 WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
	   AND extname = 'snapcache') m
	LEFT JOIN pg_proc p ON (classid, objid) = ('pg_proc'::regclass, p.oid)
	LEFT JOIN pg_class c ON (classid, objid) = ('pg_class'::regclass, c.oid)};

sub lines
{
	my ($database, $sql) = @_;

	return [ split /\n/, $node->safe_psql($database, $sql) ];
}

sub definitions
{
	my ($database) = @_;

	return lines(
		$database, qq{
		SELECT pg_describe_object(classid, objid, 0), pg_get_functiondef(p.oid),
			   pg_get_viewdef(c.oid), reloptions, proacl, relacl,
			   obj_description(objid, classid::regclass::name),
			   (SELECT array_agg((attname, atttypid::regtype, attacl) ORDER BY attnum)
				FROM pg_attribute WHERE attrelid = c.oid),
			   (SELECT array_agg(initprivs::text ORDER BY objsubid) FROM pg_init_privs
				WHERE (classoid, objoid) = (classid, objid))
		FROM $members ORDER BY 1;
		SELECT extversion, extrelocatable, obj_description(oid, 'pg_extension')
		FROM pg_extension WHERE extname = 'snapcache'});
}

# Who may do what with the objects and columns that $filter matches
sub privileges
{
	my ($database, $filter) = @_;
	my $all = lines(
		$database, qq{
		SELECT pg_describe_object(classid, objid, 0), a.attname, item
		FROM $members, LATERAL (
			SELECT NULL, coalesce(proacl, relacl, acldefault('f', proowner))
			UNION ALL
			SELECT attname, attacl FROM pg_attribute WHERE attrelid = c.oid) a (attname, acl),
			unnest(acl) item
		ORDER BY 1, 2, item::text});

	return [ grep { /^(?:$filter)\|/ } @$all ];
}

sub install
{
	my ($database, $clause) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->safe_psql($database,
		"CREATE SCHEMA tools; CREATE EXTENSION snapcache SCHEMA tools $clause");
	return;
}

# Take everything from PUBLIC, give it to a role, and put a view over each.
# Returns the views.
sub customize
{
	my ($database) = @_;
	my $sources = lines(
		$database, qq{
		SELECT coalesce(p.oid::regprocedure::text, c.oid::regclass::text) FROM $members
		WHERE (pronargs = 0 AND prorettype <> 'trigger'::regtype) OR c.oid IS NOT NULL});

	$node->safe_psql(
		$database, q{
		REVOKE ALL ON ALL FUNCTIONS IN SCHEMA tools FROM PUBLIC;
		REVOKE ALL ON ALL TABLES IN SCHEMA tools FROM PUBLIC;
		GRANT USAGE ON SCHEMA tools TO monitor;
		GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA tools TO monitor;
		GRANT SELECT ON ALL TABLES IN SCHEMA tools TO monitor;
		GRANT SELECT (state) ON tools.snapcache_stats TO onlooker;});
	$node->safe_psql($database,
		"CREATE VIEW mine_$_ AS SELECT * FROM $sources->[$_]; GRANT SELECT ON mine_$_ TO monitor")
	  for 0 .. $#$sources;
	return map { "mine_$_" } 0 .. $#$sources;
}

# With an xid, so that snapcache_subxids() has a row to show
my $as_monitor = 'SET ROLE monitor; BEGIN; SELECT pg_current_xact_id() \\gset' . "\n";

$node->safe_psql('postgres', 'CREATE ROLE monitor IN ROLE pg_read_all_stats; CREATE ROLE onlooker');
install('fresh', '');

my $versions = lines(
	'postgres', q{
	SELECT version FROM pg_available_extension_versions
	WHERE name = 'snapcache' AND NOT installed});
is_deeply([ sort @$versions ], [ '1.0', '1.1', '1.2' ], 'the earlier versions are found');

for my $version (@$versions)
{
	my ($plain, $used, $restored) =
	  map { "${_}_" . $version =~ tr/./_/r } qw(plain used restored);

	install($plain, "VERSION '$version'");
	$node->safe_psql($plain, 'ALTER EXTENSION snapcache UPDATE');
	is_deeply(definitions($plain), definitions('fresh'),
		"an update from $version equals a fresh install");

	install($used, "VERSION '$version'");
	my @views = customize($used);

	# The list for pruning is replaced; 183_prune_list_update.pl is about that.
	my $objects = join '|', map { quotemeta } grep { !/snapcache_prune_list/ }
	  @{ lines($used, "SELECT pg_describe_object(classid, objid, 0) FROM $members") };
	my $granted = privileges($used, $objects);
	my $describe = join '', map { "TABLE $_ \\gdesc\n" } @views;
	my $columns = lines($used, $describe);
	my $read = join '', $as_monitor, map { "SELECT count(*) > 0 FROM $_;" } @views;
	my $have_rows = lines($used, $read);

	cmp_ok(scalar @views, '>=', 5, 'there is a view over each object');
	cmp_ok(scalar(grep { /monitor=|onlooker=/ } @$granted), '>', scalar @views, 'and a grant on each');

	$node->safe_psql($used, 'ALTER EXTENSION snapcache UPDATE');
	$node->safe_psql('postgres', "CREATE DATABASE $restored");

	my $dump = $node->basedir . "/$used.sql";
	$node->command_ok([ 'pg_dump', '--no-sync', '--file' => $dump, $used ], 'the database is dumped');
	$node->safe_psql($restored, slurp_file($dump));

	for my $database ($used, $restored)
	{
		is_deeply(privileges($database, $objects), $granted, "$database keeps the privileges");
		is_deeply(lines($database, $describe), $columns, "$database keeps the views' columns");
		is_deeply(lines($database, $read), $have_rows, 'and the role can read them');
		is( $node->safe_psql($database, 'SET ROLE monitor; SELECT state FROM tools.snapcache_stats'),
			'active', 'and ours');
	}
}

done_testing();
