# The features of "make server": a distribution's, or those of the server in LIKE=.

use strict;
use warnings FATAL => 'all';

use Test::More;
use ToolsTest;

my $old = "$dir/old";
my @like = ("$project/tools/build-server", '--like', "$old/bin/pg_config");

sub old_server
{
	my ($release, @flags) = @_;
	my $flags = join ' ', map { "'$_'" } @flags;

	put("$old/configure-flags", "$flags\n");
	put("$old/bin/pg_config", <<~"END", 0755);
		#!/bin/sh
		case \$1 in
			--version) echo 'PostgreSQL $release (Vendor 1)' ;;
			--configure) cat $old/configure-flags ;;
			--bindir) echo $old/bin ;;
			--pkglibdir) echo $old/lib ;;
			--sharedir) echo $old/share ;;
			--sysconfdir) echo $old/etc ;;
		esac
		END
	put("$old/bin/postgres", "#!/bin/sh\n", 0755);
	return;
}

# The flags that a build was configured with, less those that all have
sub features
{
	my ($run) = @_;

	return $run->{err} if !$run->{ok};
	return join ' ', grep { !/^--enable-(depend|tap-tests|option-checking)/ }
	  split /\n/, contents("$run->{out}/bin/flags");
}

# No library is installed, and apt only notes what it is asked for.
put("$dir/bin/dpkg-query", "#!/bin/sh\nexit 1\n", 0755);
put("$dir/bin/sudo", qq{#!/bin/sh\nshift\nexec "\$@"\n}, 0755);
put("$dir/bin/apt-get", qq{#!/bin/sh\necho "\$*" >$dir/apt.log\n}, 0755);
$ENV{PATH} = "$dir/bin:$ENV{PATH}";
delete $ENV{SNAPCACHE_CONFIGURE_FLAGS};

toy_patch(15, 'patched');
$ENV{SNAPCACHE_SOURCE} = toy_source('15.18');
my @full = ("$project/tools/build-server", qw(--pg 15 --flavor full));
my $usual = '--with-ssl=openssl --with-icu --with-lz4 --with-zstd --with-libxml '
  . '--with-libxslt --with-uuid=e2fs';

like(must(qw(env -u PG make -n server LIKE=/x)), qr{build-server +--flavor full .*--like '/x'},
	'make server leaves the major to LIKE');
is(features(attempt(@full)), $usual, 'the usual features');
like(contents("$dir/apt.log"), qr/ $_\b/, "bring $_")
  foreach qw(libssl-dev liblz4-dev libzstd-dev libxml2-dev uuid-dev);
{
	local $ENV{SNAPCACHE_CONFIGURE_FLAGS} = '--without-openssl --with-lz4=no --with-ossp-uuid';
	is( features(attempt(@full)),
		'--with-icu --with-zstd --with-libxml --with-libxslt --without-lz4 --with-uuid=ossp',
		'flags overrule them, however they are spelt');
	unlike(contents("$dir/apt.log"), qr/libssl|liblz4| uuid-dev/, 'and their packages');
}

my @debian = (
	'--prefix=/usr', '--bindir=/usr/bin', '--with-includes=/usr/include',
	'--disable-rpath', '--disable-option-checking', '--with-extra-version= (Vendor 1)',
	'CFLAGS=-g -O2', '--with-openssl', '--with-blocksize=16', '--with-ldap',
	'--without-zlib', '--without-system-tzdata', '--with-system-tzdata=/usr/share/zoneinfo');
old_server('15.17', @debian);
my $run = attempt(@like);
is( features($run),
	'--with-ssl=openssl --with-blocksize=16 --with-ldap --without-zlib '
	  . '--with-system-tzdata=/usr/share/zoneinfo',
	"LIKE takes a server's major and features, and none of its folders");
like(contents("$dir/apt.log"), qr/ libldap-dev\b/, 'and installs what they need');
like(contents("$dir/apt.log"), qr/Upgrade-By-Source-Package=false/, 'without upgrading a server');
like($run->{err}, qr/has all the features and extensions of PostgreSQL 15.17 in \S+\n\z/,
	'and ends by saying that nothing is lacking');

# The toy keeps everything in bin/.
my $new = "$run->{out}/bin";
old_server('15.20', @debian, '--with-bonjour');
put($_, '')
  foreach "$old/lib/gis-3.so", "$old/lib/snapcache.so", "$old/share/tsearch_data/nl.dict",
  "$old/share/extension/gis.control", "$old/share/extension/both.control",
  "$new/extension/both.control", "$old/etc/krb5.keytab", "$old/etc/user_clusters";
put("$old/bin/postgres", <<~'END', 0755);
	#!/bin/sh
	printf 'unix_socket_directories\tpostmaster\tConnections\tSTRING\t/run/pg\n'
	END
put("$dir/bin/ldd", <<~"END", 0755);
	#!/bin/sh
	case \$1 in $old/*) n=67 ;; *) n=72 ;; esac
	echo "	libicuuc.so.\$n => $dir/libicuuc.so.\$n (0x1000)"
	END

my $report = attempt(@like)->{err};
like($report, $_->[1], "the report has $_->[0], and a remedy")
  foreach (
	[ 'an unknown feature', qr/Features: --with-bonjour\n.*CONFIGURE_FLAGS/ ],
	[ 'an extension', qr{Extensions: gis\n.*PG_CONFIG=\Q$new\E/pg_config} ],
	[ 'a library', qr/Libraries: gis-3\n.*Copy/ ],
	[ 'a dictionary', qr/Text search files: nl.dict\n.*Copy/ ],
	[ 'a keytab', qr/Configuration files: krb5.keytab\n.*Link/ ],
	[ 'another ICU', qr/ICU: version 67; the new server has 72\n.*REINDEX/ ],
	[ 'a later release', qr/Fixes: those of 15.20; the new server is 15.18\n.*SOURCE=/ ],
	[ 'the socket', qr{socket folder: /run/pg;.*\n.*unix_socket_directories} ]);
{
	local $ENV{SNAPCACHE_CONFIGURE_FLAGS} = '--without-ldap --with-bonjour';
	like(attempt(@like)->{err}, qr/Features: --with-ldap\n/, 'it follows the flags');
}

old_server('15.18');
$run = attempt(@like);
is(features($run), $usual, 'a server that records no flags gets the usual features');
like($run->{err}, qr/Features: unknown/, 'and is told if they cannot be compared');

old_server('15.18', '--with-ldap');
must(@like, '--prefix', "$dir/kept");
must('cp', "$old/bin/pg_config", "$dir/kept/bin");
fails([ @full, '--prefix', "$dir/kept" ], qr/would lose --with-ldap\nhint: Add LIKE=/,
	'a rebuild takes no feature from an installed server');
succeeds([ @like, '--prefix', "$dir/kept" ], 'but one like it is allowed');

fails([ @like, qw(--pg 18) ], qr/from PostgreSQL 15.18, not 18\nhint/, 'another major is named');
fails([ @like[ 0, 1 ], $_ ], qr/is not a pg_config\nhint/, "$_ is no pg_config")
  foreach "$old/bin", "$old/bin/postgres", "$old/none";
fails([ @like, '--prefix', $old ], qr/not built here\nhint/, 'the old server is not replaced');
old_server('15.18', "--with-extra-version=a'b");
fails(\@like, qr/could not parse the output of .*\nhint/, 'flags that cannot be split');
unlink "$old/bin/postgres";
fails(\@like, qr/there is no server in .*\nhint/, 'a pg_config of the client alone');
old_server('16.4');
fails(\@like, qr/no patches for PostgreSQL 16\nhint/, 'a major without patches');

done_testing();
