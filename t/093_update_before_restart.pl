# Until the restart, a server runs the library of an earlier release under the
# newly installed scripts.  Whichever version it starts from, an update then
# says to restart.  So does CREATE EXTENSION, which is an update from 1.0.
#
# The old library is played by PL/pgSQL's, which has none of our functions.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheStock;
use Test::More;

my $node = new_stock_node('stock');
my $folder =
  $node->safe_psql('postgres', q{SELECT setting FROM pg_config WHERE name = 'SHAREDIR'}) . '/extension';
my @paths = split /\n/, $node->safe_psql(
	'postgres', q{
	SELECT path FROM pg_extension_update_paths('snapcache'), pg_available_extensions
	WHERE name = 'snapcache' AND target = default_version ORDER BY 1});

cmp_ok(scalar @paths, '>=', 2, 'the updates are found');
for my $path (@paths)
{
	my ($from, $next) = split /--/, $path;
	my $script = slurp_file("$folder/snapcache--$from--$next.sql");

	$script =~ s/^\\echo.*//m;
	$script =~ s{MODULE_PATHNAME}{\$libdir/plpgsql}g;
	$node->safe_psql('postgres', "DROP EXTENSION snapcache; CREATE EXTENSION snapcache VERSION '$from'");

	my (undef, undef, $error) = $node->psql('postgres', "BEGIN; $script");
	like(
		$error,
		qr/ERROR: +the loaded snapcache library is older than .*\nHINT: +Restart the server/,
		"an update from $from says to restart");
}

done_testing();
