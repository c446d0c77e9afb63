# Each wrong input or set-up gets a message that says what to do.

use strict;
use warnings FATAL => 'all';

use Test::More;
use ToolsTest;

my @build = ("$project/tools/build-server");
my $good = toy_source('18.6');

sub from
{
	my ($source, @options) = @_;

	return [ 'env', "SNAPCACHE_SOURCE=$source", @build, @options ];
}

fails([ 'make', $_, 'PG=14' ], qr/"14" is not supported\nhint: .* 15 17 18\./,
	"make $_ lists the supported majors")
  foreach qw(server demo test bench);
fails([ 'make', 'server', 'PG=16' ], qr/no patches for PostgreSQL 16\n.*hint: .*"make install"/s,
	'16 is served unpatched');
fails([ 'make', 'PG_CONFIG=/nonexistent' ], qr/make server/,
	'make with no PostgreSQL says how to get one');
succeeds([ 'make', 'help', 'PG_CONFIG=/nonexistent' ], 'the tool goals need none');

fails(from("$dir/nothing"), qr/does not exist\nhint/, 'a missing source');
put("$dir/junk.tar.bz2", 'junk');
fails(from("$dir/junk.tar.bz2"), qr/not PostgreSQL source\nhint/, 'a damaged one');
fails(from(toy_source('17.2')), qr/is PostgreSQL 17.2, not 18\nhint/, 'another major');

put("$dir/source/postgresql-18.6/config.status", '');
fails(from("$dir/source/postgresql-18.6"), qr/make distclean/, 'a configured folder');

my $changed = toy_source('18.9', "changed upstream\n");
fails(from($changed), qr/0001-toy.patch does not apply to PostgreSQL 18.9\nhint: .*18.6/,
	"a patch that does not apply, run $_")
  foreach 1, 2;
is(contents("$dir/events"), '', 'nothing was built from any of those');

{
	local $ENV{SNAPCACHE_CONFIGURE_FLAGS} = "$ENV{SNAPCACHE_CONFIGURE_FLAGS} --with-nonsense";
	fails(from($good), qr/no such thing\nerror: configure failed\nhint/,
		"a mistyped option stops configure, whose complaint is shown");
}

foreach my $flag (qw(--bindir=/x --libdir --datad=/x -docdir=/x --exec_prefix=/x bindir=/x prefix=/x))
{
	local $ENV{SNAPCACHE_CONFIGURE_FLAGS} = "$ENV{SNAPCACHE_CONFIGURE_FLAGS} $flag";
	fails(from($good), qr/"$flag" is not allowed.*hint: .*PREFIX=/s, "the folder option $flag");
}
{
	local $ENV{SNAPCACHE_CONFIGURE_FLAGS} = "$ENV{SNAPCACHE_CONFIGURE_FLAGS} 'CFLAGS=-g --with-lz4";
	fails(from($good), qr/could not parse the configure flags\nhint/, 'an unclosed quote');
}
fails([ 'make', 'help', 'prefix=/x' ], qr{Write it as PREFIX=/x}, 'a lower-case prefix');
fails([ 'make', 'help', 'like=/x' ], qr{Write it as LIKE=/x}, 'a lower-case like');

foreach my $program (qw(postgres psql pg_config))
{
	put("$dir/their-$program/bin/$program", 'theirs');
	fails(from($good, '--prefix', "$dir/their-$program"), qr/not built here\nhint/,
		"somebody else's $program is not replaced");
}
must(@{ from($good, '--prefix', "$dir/ours") });
toy_patch(15, 'patched');
fails(from(toy_source('15.18'), '--pg', 15, '--prefix', "$dir/ours"),
	qr/holds PostgreSQL 18.6\nhint/, 'nor is ours by another major');
fails(from($good, '--prefix', "$dir/junk.tar.bz2/pg"), qr/cannot write to .*\nhint/,
	'a prefix that cannot be written');

# A machine with everything but bison, flex and the means to install them.
mkdir "$dir/bin";
foreach my $program (map { glob "$_/*" } qw(/usr/bin /bin))
{
	my ($name) = $program =~ m{([^/]+)$};

	next if $name =~ /^(bison|flex|apt-get|sudo|dpkg-query)$/ || -l "$dir/bin/$name";
	symlink $program, "$dir/bin/$name" or die $!;
}
local $ENV{PATH} = "$dir/bin";
fails(from($good), qr/missing prerequisites: bison flex\nhint/,
	'without apt, what is missing is listed');

put("$dir/bin/sudo", qq{#!/bin/sh\nshift\nexec "\$@"\n}, 0755);
put("$dir/bin/apt-get", "#!/bin/sh\nexit 100\n", 0755);
fails(from($good), qr/hint: As root, run: .*apt-get install -o \S+ bison flex/,
	'if apt fails, the command is given');

put("$dir/bin/apt-get", qq{#!/bin/sh\necho "\$*" >>$dir/apt.log\n}, 0755);
like(attempt(@{ from($good) })->{err}, qr/installing missing packages: bison flex/,
	'with apt, it says what it installs');
like(contents("$dir/apt.log"), qr/ install bison flex$/, 'and installs only that');

done_testing();
