
# A library loads on both kinds of server, whichever it was built against.
#
# needs: stock one-run no-sanitizer

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

sub pg_config
{
	my ($program, $option) = @_;

	return (run_command([ $program, $option ]))[0];
}

# Start a node on the snapcache in $libdir, after any other libraries of that
# folder.  CREATE EXTENSION would bind the functions to the server's own copy.
sub start_with
{
	my ($node, $libdir, @others) = @_;
	my $libraries = join ', ', map { "$libdir/$_" } @others, 'snapcache';
	my $script = slurp_file(
		pg_config('pg_config', '--sharedir')
		  . '/extension/snapcache--1.0.sql');

	$node->init;
	$node->append_conf('postgresql.conf',
		preload_conf() . "shared_preload_libraries = '$libraries'");
	$node->start;

	$script =~ s/^\\echo.*//m;
	$script =~ s{MODULE_PATHNAME}{$libdir/snapcache}g;
	$node->safe_psql('postgres', $script);
	return $node;
}

my $stock_config = stock_bindir() . '/pg_config';
my $stock_libdir = pg_config($stock_config, '--pkglibdir');
my $hooked_libdir = pg_config('pg_config', '--pkglibdir');

ok( !-e pg_config($stock_config, '--includedir-server')
	  . '/storage/snapshot_hook.h',
	'the stock headers lack the hooks');

my $node = start_with(stock_node('stock'), $hooked_libdir);
is(stats($node)->{state}, 'observing', 'the hooked build observes on stock');
$node->stop;

$node = start_with(PostgreSQL::Test::Cluster->new('hooked'),
	$stock_libdir, 'auto_explain');
served_cleanly($node);

# amcheck takes a snapshot and reads its fields; auto_explain shares our hooks.
$node->safe_psql(
	'postgres', qq{
	CREATE TABLE t (n int PRIMARY KEY);
	INSERT INTO t SELECT generate_series(1, 1000);
	CREATE FUNCTION check_index(regclass, boolean) RETURNS void
	  AS '$stock_libdir/amcheck', 'bt_index_check' LANGUAGE C});
is( $node->psql(
		'postgres', q{
		SET auto_explain.log_min_duration = 0;
		SELECT check_index('t_pkey', true)}),
	0,
	'stock amcheck runs in the hooked server');
like(
	slurp_file($node->logfile),
	qr/plan:\s+Query Text: SELECT check_index/,
	'and stock auto_explain sees it');

done_testing();
