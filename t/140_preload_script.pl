# snapcache-preload adds and removes snapcache wherever the list is set, keeps
# the other libraries, and refuses what would keep the server from starting.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock');
my $data = $node->data_dir;
my $script = $node->config_data('--bindir') . '/snapcache-preload';
my @connect = ('-d', $node->connstr('postgres'));
my @files = qw(postgresql.conf included.conf postgresql.auto.conf);
my $base = slurp_file("$data/postgresql.conf") =~
  s/^shared_preload_libraries.*\n//mgr . "include 'included.conf'\n";

local $ENV{PATH} = $node->config_data('--bindir') . ":$ENV{PATH}";

# Gives each of @files its text, which is pending until a restart.
sub configure
{
	my @texts = @_;

	$texts[0] = $base . $texts[0];
	unlink "$data/$_" foreach @files;
	append_to_file("$data/$_", shift @texts // '') foreach @files;
	chmod 0640, "$data/included.conf" or die $!;
	return;
}

sub configuration
{
	return join '|', map { slurp_file("$data/$_") =~ s/\A\Q$base//r } @files;
}

# Twice, since the second time must change nothing
sub changes
{
	my ($action, $expected, $name) = @_;

	foreach my $says (qr/Restart the server/, qr/Nothing to $action/)
	{
		command_like([ $script, $action, @connect ], $says, "$name: $action");
		is(configuration(), $expected, "$name: the files after $action");
	}
	return;
}

sub preloads
{
	$node->restart;
	return $node->safe_psql('postgres', 'SHOW shared_preload_libraries');
}

sub refuses
{
	my ($message, $name) = @_;
	my $before = configuration();

	command_fails_like([ $script, 'add', @connect ],
		qr/error: .*$message.*\nhint: /, "refused: $name");
	is(configuration(), $before, "unchanged: $name");
	return;
}

my $set = 'shared_preload_libraries =';

configure('# no newline');
changes('add', "# no newline\n$set 'snapcache'\n||", 'not set');
changes('remove', "# no newline\n$set ''\n||", 'alone');
is(preloads(), '', 'the server starts with an empty list');

configure("SHARED_preload_libraries plpgsql  # it's ours\n");
changes('add', "$set 'plpgsql, snapcache'  # it's ours\n||", 'no quotes');
is(preloads(), 'plpgsql, snapcache', 'the server starts with both');

configure('', "$set 'hidden'\n$set 'plpgsql'\n");
changes('add', "|$set 'hidden'\n$set 'plpgsql, snapcache'\n|", 'included');
is((stat "$data/included.conf")[2] & oct(777), oct(640), 'its mode is kept');

configure("$set 'snapcache'\n");
$node->safe_psql('postgres', "ALTER SYSTEM SET $set '\$libdir/plpgsql'");
my $altered = configuration();
changes('add', $altered =~ s/plpgsql"/plpgsql", snapcache/r, 'ALTER SYSTEM');
is(preloads(), '"$libdir/plpgsql", snapcache', 'the server starts with that');
changes('remove', $altered, 'ALTER SYSTEM');

my $odd = q{"a, ""b""", it''s, c\\\\d, my_snapcache, snapcache2};
configure(qq{$set '"\$libdir/snapcache.so",$odd , snapcache'\n});
changes('remove', "$set '$odd'\n||", 'odd names');

configure("$set 'a,,b'\n");
refuses('is malformed', 'a malformed list');
configure('', "$set 'a\n");
refuses('included.conf:1: syntax error', 'a syntax error');

configure('');
{
	# This psql reports another process, as a server elsewhere would.
	my $fake = PostgreSQL::Test::Utils::tempdir;

	append_to_file("$fake/psql",
		qq{#!/bin/sh\nprintf 1; PATH='$ENV{PATH}' exec psql "\$@"\n});
	chmod 0755, "$fake/psql" or die $!;
	local $ENV{PATH} = "$fake:$ENV{PATH}";
	refuses('does not run in', 'a server elsewhere');
}
{
	local $ENV{PGOPTIONS} = '-c dynamic_library_path=/none';
	refuses('cannot load snapcache', 'a server without the library');
	command_like([ $script, qw(add --switching), @connect ],
		qr/now has/, 'which is accepted before a switch');
}

configure('');
$node->command_ok(
	[
		'pg_ctl', '-D', $data, '-l', $node->logfile,
		'-o', '-c shared_preload_libraries=plpgsql', 'restart'
	],
	'a restart with the list as an option');
refuses('command line', 'a list on the command line');
$node->stop;
refuses('could not ask', 'a stopped server');

done_testing();
