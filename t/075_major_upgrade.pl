# pg_upgrade carries a cluster with snapcache from an older major version, whose
# programs are in SNAPCACHE_OLD_BINDIR, with the library preloaded in both.
#
# needs: older-major

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $old_bindir = $ENV{SNAPCACHE_OLD_BINDIR}
  or BAIL_OUT('SNAPCACHE_OLD_BINDIR is not set; use "make test-full"');
my $old = PostgreSQL::Test::Cluster->new('old', install_path => dirname($old_bindir));
my $new = PostgreSQL::Test::Cluster->new('new');
my $rows = 'SELECT count(*), sum(n) FROM t';

cmp_ok($old->pg_version->major, '<', $new->pg_version->major,
	'the old server is of an older major version');

# The versions differ in their default, and pg_upgrade wants the same in both.
for my $node ($old, $new)
{
	$node->init(extra => ['--data-checksums']);
	$node->append_conf('postgresql.conf', preload_conf());
}

$old->start;
$old->safe_psql(
	'postgres', q{
CREATE EXTENSION snapcache;
CREATE ROLE monitor;
GRANT EXECUTE ON FUNCTION snapcache_reset() TO monitor;
CREATE VIEW cache_state AS SELECT state FROM snapcache_stats;
CREATE TABLE t (n int);
SELECT snapcache_prune_add('t');
} . in_subxacts(5000, 'INSERT INTO t VALUES (i)'));
my $abandoned = open_writer($old, 100);
commit_something($old);
is($old->safe_psql('postgres', $rows), '5000|12502500', 'the old server has the rows');
served_cleanly($old);
$old->stop;
$abandoned->quit;

# pg_upgrade writes to the current directory.
chdir $PostgreSQL::Test::Utils::tmp_check or die "could not change directory: $!";
command_ok(
	[
		'pg_upgrade', '--no-sync',
		'--old-bindir' => $old_bindir,
		'--new-bindir' => $new->config_data('--bindir'),
		'--old-datadir' => $old->data_dir,
		'--new-datadir' => $new->data_dir,
		'--old-port' => $old->port,
		'--new-port' => $new->port,
		'--socketdir' => $new->host
	],
	'pg_upgrade succeeds');

$new->start;
is($new->safe_psql('postgres', $rows), '5000|12502500', 'the new server has the same');
is($new->safe_psql('postgres', 'SELECT relation FROM snapcache_pruning'), 't', 'and the list for pruning');
is($new->safe_psql('postgres', 'TABLE cache_state'), 'active', 'a dependent view works');
is( $new->safe_psql(
		'postgres', q{SELECT has_function_privilege('monitor', 'snapcache_reset()', 'EXECUTE'),
			has_function_privilege('public', 'snapcache_reset()', 'EXECUTE')}),
	't|f',
	'privileges are kept');

my $writer = open_writer($new, 100);
commit_something($new);
is($new->safe_psql('postgres', $rows), '5000|12502500', 'open rows are invisible');
$writer->query_safe('COMMIT');
$writer->quit;
is($new->safe_psql('postgres', $rows), '5101|12507550', 'committed ones are visible');
served_cleanly($new);

done_testing();
