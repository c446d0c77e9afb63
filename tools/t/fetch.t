# Where the source comes from, with the real apt against a signed toy mirror.

use strict;
use warnings FATAL => 'all';

use Digest::SHA qw(sha256_hex);
use File::Path qw(remove_tree);
use Test::More;
use ToolsTest;

my @fetch = ("$project/tools/fetch-source", 18);
my %tarball = map { $_ => contents(toy_source($_)) } qw(15.18 15.19 18.5 18.6 18.7 18.10);
my $upstream = "$dir/www/upstream/v18.6/postgresql-18.6.tar.bz2";
my $mirror = "$dir/www/debian";

pin("$dir/source/postgresql-18.6.tar.bz2");

sub fetches
{
	my ($release, $name) = @_;

	forget_cache();
	my $run = attempt(@fetch);
	ok($run->{ok} && contents($run->{out}) eq $tarball{$release}, $name)
	  or diag $run->{err};
	return $run;
}

fails(\@fetch, qr/404.*could not download.*hint: .*SOURCE=/s,
	'a failed download says what to do');
put($upstream, $tarball{18.5});
fails(\@fetch, qr/its SHA-256 is/, 'a wrong checksum is refused');
is_deeply([ glob "$dir/cache/downloads/*.bz2*" ], [], 'and nothing is kept');

put($upstream, $tarball{18.6});
my $cached = fetches('18.6', 'without Debian, upstream is used')->{out};
unlink "$dir/requests";
must(@fetch);
is(contents("$dir/requests"), '', 'a second run needs no network');
put($cached, 'damaged');
is(contents(must(@fetch)), $tarball{18.6}, 'a damaged copy is fetched again');

if (!grep { -x "$_/apt-get" } split /:/, $ENV{PATH})
{
	diag 'there is no apt here: the Debian source path is not tested';
	done_testing();
	exit;
}

mkdir "$dir/gnupg", 0700;
my @gpg = ('gpg', '--homedir', "$dir/gnupg", '--batch', '--yes');
END { attempt('gpgconf', '--homedir', "$dir/gnupg", '--kill', 'gpg-agent'); }

foreach my $key (qw(archive stranger))
{
	must(@gpg, '--passphrase', '', '--quick-gen-key', $key, 'ed25519');
}
$ENV{SNAPCACHE_DEBIAN_KEYRING} = "$dir/keyring.gpg";
must(@gpg, '--output', $ENV{SNAPCACHE_DEBIAN_KEYRING}, '--export', 'archive');

my ($codename) = contents('/etc/os-release') =~ /^VERSION_CODENAME=(.*)/m;
put("$dir/apt/sources.list", "deb $url/debian $codename main\n");

sub checksum_line
{
	my ($name, $text) = @_;

	return sprintf " %s %d %s\n", sha256_hex($text), length $text, $name;
}

# Replaces the mirror.  Only one of the two suites that are asked for exists.
sub publish
{
	my ($key, @releases) = @_;
	my $index = '';

	remove_tree($mirror);
	foreach my $release (@releases)
	{
		my $package = 'postgresql-' . int $release;
		my $name = "${package}_$release.orig.tar.bz2";

		put("$mirror/pool/$name", $tarball{$release});
		$index .=
			"Package: $package\nBinary: $package\nVersion: $release-1\n"
		  . "Directory: pool\nChecksums-Sha256:\n"
		  . checksum_line($name, $tarball{$release}) . "\n";
	}
	put("$mirror/dists/two/main/source/Sources", $index);
	put("$dir/Release",
			"Suite: two\nComponents: main\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nSHA256:\n"
		  . checksum_line('main/source/Sources', $index));
	must(@gpg, '--local-user', $key, '--output', "$mirror/dists/two/InRelease",
		'--clearsign', "$dir/Release");
	return;
}

publish('archive', qw(18.10 18.7 18.6 18.5));
fetches('18.6', 'of all that Debian lists, the tested release is preferred');
unlike(contents("$dir/requests"), qr/upstream/, 'and Debian comes before upstream');
is_deeply([ glob "$dir/apt/lists/* $dir/apt/hook-*" ], [],
	"the system's apt state and hooks are left alone");

unlink "$mirror/pool/postgresql-18_18.6.orig.tar.bz2";
fetches('18.6', 'the tested release from upstream comes before a later one');
unlink $upstream;
like(fetches('18.7', 'which is taken if the tested one is nowhere')->{err},
	qr/taking the later 18\.7/, 'saying so');

put("$mirror/pool/postgresql-18_18.7.orig.tar.bz2", 'x' x length $tarball{18.7});
fetches('18.10', 'a file that differs from the index is passed over');

forget_cache();
publish('archive', '18.5');
fails(\@fetch, qr/could not download/, 'an older release is not taken');

publish('stranger', '18.7');
fails(\@fetch, qr/could not download/, "nor is an index that lacks Debian's signature");

# The drop-in package, whose newest version is listed but missing
publish('archive', qw(15.18 15.19));
put("$project/tools/versions", "15 15.18 two none\n");
put("$dir/bin/$_", '', 0755) foreach qw(dpkg-dev build-essential);
local $ENV{PATH} = "$dir/bin:$ENV{PATH}";
unlink "$mirror/pool/postgresql-15_15.19.orig.tar.bz2";
fails([ "$project/tools/deb-server" ], qr/could not download .* 15\.19-1\nhint/,
	'the drop-in server is not built from an older release than the newest');
fails([ 'env', 'DEBIAN_VERSION=15.18-1', "$project/tools/deb-server" ],
	qr/could not unpack postgresql-15 15\.18-1/, 'unless that is named');

done_testing();
