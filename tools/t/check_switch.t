# tools/check-switch fails if the new server lacks something that the old has.

use strict;
use warnings FATAL => 'all';

use Test::More;
use ToolsTest;

my @check = ("$project/tools/check-switch", map { "$dir/$_/pg_config" } qw(old new));

# Its "postgres" also holds what the toy objdump prints.
sub server
{
	my ($name, $release, $flags, @libraries) = @_;

	put("$dir/$name/pg_config", <<~"END", 0755);
		#!/bin/sh
		case \$1 in
			--version) echo 'PostgreSQL $release' ;;
			--configure) echo $flags ;;
			*) echo $dir/$name ;;
		esac
		END
	put("$dir/$name/postgres",
		"#!/bin/sh\nprintf 'unix_socket_directories\\t\\t\\t\\t/$name\\n'; exit\n"
		  . join('', map { "NEEDED $_.so.1\n" } @libraries), 0755);
	return;
}

put("$dir/bin/objdump", qq{#!/bin/sh\ncat "\$2"\n}, 0755);
$ENV{PATH} = "$dir/bin:$ENV{PATH}";

server('old', '15.18', '--with-icu --with-lz4', qw(libc libicuuc liblz4));
server('new', '15.18', '--with-lz4 --with-icu --with-zstd');
like(succeeds(\@check, 'a server with more features passes')->{err},
	qr{socket folder: /old}, 'with a note on its socket');
server('new', '15.18', '--enable-debug');
fails(\@check, qr/Features: --with-icu --with-lz4\n.*\nhint/s, 'one without ICU and lz4 fails');
server('new', '15.18', '', qw(libc libicuuc));
fails(\@check, qr/Features: liblz4\n/, 'so does one that records no flags');
server('new', '15.18', '', qw(libc libicuuc liblz4));
succeeds(\@check, 'unless it links to the same libraries');
put("$dir/old/extension/gis.control", '');
fails(\@check, qr/Extensions: gis\n/, 'an extension is missed');

server('new', '17.12', '');
fails(\@check, qr/15.18, and the new one 17.12\nhint/, 'another major');
fails([ @check[ 0, 1 ], $dir ], qr/is not a pg_config\nhint/, 'no pg_config');
fails([ @check[ 0, 1 ] ], qr/two servers must be named\nhint/, 'one server');
ok(!-e "$dir/cache", 'nothing was built');

done_testing();
