# A sandbox for the scripts under tools/: a copy of them in a toy project,
# with a toy PostgreSQL that builds in an instant, and a local web server in
# place of both Debian's mirror and postgresql.org.

package ToolsTest;

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use Digest::SHA qw(sha256_hex);
use Exporter qw(import);
use File::Basename qw(dirname);
use File::Path qw(make_path remove_tree);
use File::Temp qw(tempdir);
use IO::Socket::INET;
use IPC::Run;
use POSIX ();
use Test::More;

use lib dirname(__FILE__) . '/..';
use Plumbing qw(slurp spew wait_until);

our @EXPORT = qw($dir $project $url put contents must attempt start_command
  succeeds fails wait_until toy_source toy_patch pin forget_cache);

our $dir = tempdir('snapcache.XXXXXX', TMPDIR => 1, CLEANUP => 1);
our $project = "$dir/project";
our $url;

my $root = abs_path(dirname(__FILE__) . '/../..');
my $server;

sub put
{
	my ($path, $text, $mode) = @_;

	make_path(dirname($path));
	spew($path, $text);
	chmod $mode, $path or die $! if $mode;
	return;
}

# A file's contents; empty if there is no such file.
sub contents
{
	my ($path) = @_;

	return -e $path ? slurp($path) : '';
}

# Starts a command in a process group of its own, whose id is in {pid}.
# {finish}->() waits for it and fills in {ok}, {out} and {err}.
sub start_command
{
	my @command = @_;
	my $run = { out => '', err => '' };
	my $handle = IPC::Run::start(
		\@command, \undef, \$run->{out}, \$run->{err},
		init => sub {
			POSIX::setsid();
			POSIX::sigaction($_, POSIX::SigAction->new('DEFAULT'))
			  foreach POSIX::SIGINT, POSIX::SIGQUIT;
		},
		IPC::Run::timeout($ENV{PG_TEST_TIMEOUT_DEFAULT} // 180));

	$run->{pid} = $handle->{KIDS}[0]{PID};
	$run->{says} = sub { $handle->pump until $run->{err} =~ $_[0]; };
	$run->{finish} = sub {
		$run->{ok} = $handle->finish;
		chomp $run->{out};
		return $run;
	};
	return $run;
}

sub attempt
{
	my @command = @_;

	return start_command(@command)->{finish}->();
}

sub must
{
	my @command = @_;
	my $run = attempt(@command);

	die "@command failed: $run->{err}" if !$run->{ok};
	return $run->{out};
}

sub succeeds
{
	my ($command, $name) = @_;
	my $run = attempt(@$command);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	ok($run->{ok}, $name) or diag $run->{err};
	return $run;
}

sub fails
{
	my ($command, $message, $name) = @_;
	my $run = attempt(@$command);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	like($run->{ok} ? 'it succeeded' : $run->{err}, $message, $name);
	return $run;
}

# Makes the toy source of a release, as a folder and as a tarball, and
# returns the tarball.  Each stage of its build adds a line to $dir/events.
# The compiler waits while $dir/hold exists, and fails if $dir/broken does.
# bin/program holds the prefix that it was linked for.
sub toy_source
{
	my ($release, $text) = @_;
	my $source = "$dir/source/postgresql-$release";

	put("$source/core.txt", $text // "stock\n");
	put("$source/configure", <<~"END", 0755);
		#!/bin/sh
		PACKAGE_VERSION='$release'
		echo configure >>$dir/events
		. "\$CONFIG_SITE"
		for flag; do
			case \$flag in
				--with-nonsense) unknown=yes ;;
				--enable-option-checking=fatal)
					[ -z "\$unknown" ] || { echo 'no such thing'; exit 1; } ;;
			esac
		done
		printf '%s\\n' "\$@" >flags
		echo "prefix = \$prefix" >prefix.mk
		END
	put("$source/pg_config", <<~'END', 0755);
		#!/bin/sh
		cd "$(dirname "$0")"
		if [ "$1" = --configure ]; then sed "s/.*/'&'/" flags | tr '\n' ' '; else pwd; fi
		END
	put("$source/GNUmakefile", <<~"END");
		include prefix.mk
		world-bin: program
		object:
		\techo \$\$\$\$ >$dir/compiler; echo compile >>$dir/events; \\
		\twhile [ -e $dir/hold ]; do sleep 0.1; done
		\ttest ! -e $dir/broken && touch object
		program: object
		\techo \$(prefix) >program && chmod +x program
		install-world-bin:
		\techo install >>$dir/events
		\tinstall -D core.txt \$(prefix)/bin/postgres
		\tinstall pg_config flags program \$(prefix)/bin
		END
	must('tar', '-C', "$dir/source", '-cjf', "$source.tar.bz2",
		"postgresql-$release");
	return "$source.tar.bz2";
}

sub toy_patch
{
	my ($major, $text) = @_;

	put("$project/patches/$major/0001-toy.patch",
		"--- a/core.txt\n+++ b/core.txt\n\@\@ -1 +1 \@\@\n-stock\n+$text\n");
	return;
}

# Makes this tarball the tested 18.6.
sub pin
{
	my ($tarball) = @_;
	my $sum = sha256_hex(contents($tarball));

	put("$project/tools/versions",
		"15 15.18 one none\n18 18.6 one,two $sum\n");
	return;
}

sub forget_cache
{
	remove_tree("$dir/cache");
	unlink "$dir/events", "$dir/requests";
	return;
}

# Serves $dir/www, and lists what was asked for in $dir/requests.
sub serve
{
	my ($listener) = @_;

	local $SIG{PIPE} = 'IGNORE';
	while (my $client = $listener->accept)
	{
		my ($path) = (<$client> // '') =~ /^GET (\S+)/ or next;

		while (<$client>) { last if /^\r?$/; }
		$path =~ s/%(..)/chr hex $1/ge;
		put("$dir/requests", contents("$dir/requests") . "$path\n");

		my $body = contents("$dir/www$path");
		printf $client "HTTP/1.1 %s\r\nContent-Length: %d\r\n"
		  . "Connection: close\r\n\r\n%s",
		  length $body ? '200 OK' : '404 Not Found', length $body, $body;
	}
	return;
}

umask 022;
chmod 0755, $dir or die $!;
make_path($project, "$dir/tmp", "$dir/apt/none", "$dir/apt/lists");
must('cp', '-r', "$root/tools", $project);
put("$project/src/toy.c", "first\n");
put("$project/Makefile", <<~"END");
	install:
	\techo extension >>$dir/events
	\tinstall src/toy.c \$(dir \$(PG_CONFIG))snapcache.so
	END
toy_patch(18, 'patched');

my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 8)
  or die "could not listen: $!";
$url = 'http://127.0.0.1:' . $listener->sockport;
$server = fork // die "could not fork: $!";
if ($server == 0)
{
	serve($listener);
	POSIX::_exit(0);
}

END { kill 'TERM', $server if $server; }

# apt sees none of this machine's configuration, and at first no mirror.
put("$dir/apt/sources.list", '');
put("$dir/apt/apt.conf", <<~"END");
	Dir::Etc "$dir/apt";
	Dir::Etc::Parts "$dir/apt/none";
	Dir::Etc::SourceParts "$dir/apt/none";
	Dir::State::Lists "$dir/apt/lists";
	Dir::Cache "$dir/apt";
	Acquire::Retries "0";
	APT::Update::Post-Invoke { "touch $dir/apt/hook-ran"; };
	END

delete @ENV{ grep { /^SNAPCACHE_|_proxy$/i } keys %ENV };
$ENV{APT_CONFIG} = "$dir/apt/apt.conf";
$ENV{SNAPCACHE_CACHE} = "$dir/cache";
$ENV{SNAPCACHE_DOWNLOAD_URL} = "$url/upstream";
$ENV{TMPDIR} = "$dir/tmp";

# The toy needs none of PostgreSQL's libraries.
$ENV{SNAPCACHE_CONFIGURE_FLAGS} =
  '--without-icu --without-readline --without-zlib';

1;
