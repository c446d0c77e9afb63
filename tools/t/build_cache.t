# A build is redone when, and only when, something that went into it changes.

use strict;
use warnings FATAL => 'all';

use Test::More;
use ToolsTest;

my @build = ("$project/tools/build-server");
my $everything = "configure\ncompile\ninstall\nextension\n";

# Builds, checks which stages ran, and returns what the script printed.
sub builds
{
	my ($stages, $name, @options) = @_;

	unlink "$dir/events";
	my $run = attempt(@build, @options);
	is($run->{ok} ? contents("$dir/events") : $run->{err}, $stages, $name);
	return $run->{out};
}

$ENV{SNAPCACHE_SOURCE} = toy_source('18.6');
my $prefix = builds($everything, 'the first run does everything');
is(contents("$prefix/bin/postgres"), "patched\n", 'it prints a patched server');
is(builds('', 'the second does nothing'), $prefix, 'and prints the same');
is(contents("$dir/requests"), '', 'a named source needs no network');

put("$project/src/toy.c", "second\n");
builds("extension\n", 'a changed extension leaves the server alone');
is(contents("$prefix/bin/snapcache.so"), "second\n", 'and is installed');

must('cp', '-r', $project, "$dir/other");
put("$dir/other/src/toy.c", "third\n");
my $other = must("$dir/other/tools/build-server");
is( contents("$prefix/bin/snapcache.so") . contents("$other/bin/snapcache.so"),
	"second\nthird\n",
	'two checkouts keep their own extensions');

my $stock = builds($everything, 'stock is a build of its own', qw(--flavor stock));
is(contents("$stock/bin/postgres"), "stock\n", 'and is not patched');

toy_patch(18, 'patched again');
$prefix = builds($everything, 'a changed patch builds again');
is(contents("$prefix/bin/postgres"), "patched again\n", 'with that patch');
builds('', 'but not the stock server', qw(--flavor stock));

{
	local $ENV{SNAPCACHE_CONFIGURE_FLAGS} =
	  "$ENV{SNAPCACHE_CONFIGURE_FLAGS} CFLAGS='-O0 -g'";
	$prefix = builds($everything, 'changed flags build again');
	like(contents("$prefix/bin/flags"), qr/^CFLAGS=-O0 -g$/m, 'quotes are kept');
}

$ENV{SNAPCACHE_SOURCE} = "$dir/source/postgresql-18.6";
builds($everything, 'a folder serves as the source');
is(contents("$ENV{SNAPCACHE_SOURCE}/core.txt"), "stock\n", 'and is not changed');
put("$ENV{SNAPCACHE_SOURCE}/new.txt", "new\n");
builds($everything, 'a changed folder builds again');

foreach my $folder ("$dir/pg", "$dir/other-pg")
{
	is( builds("configure\ninstall\nextension\n", 'another prefix compiles nothing',
			'--prefix', $folder),
		$folder,
		'and is printed');
	is(contents("$folder/bin/program"), "$folder\n", 'the programs are linked for it');
}
builds('', 'a prefix is installed only once', '--prefix', "$dir/pg");
builds('', 'and the server in the cache is still there');
must('rm', '-r', "$dir/other-pg");
builds("install\nextension\n", 'a removed prefix is installed again',
	'--prefix', "$dir/other-pg");

must("$project/tools/clean-cache");
is_deeply([ glob "$dir/cache/* $dir/tmp/*" ], [], 'clean-cache leaves nothing');

done_testing();
