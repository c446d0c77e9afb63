# "make demo-stock" says what is missing, before it builds anything.

use strict;
use warnings FATAL => 'all';

use Test::More;
use ToolsTest;

my $server = "$dir/server";
my @demo = ('make', 'demo-stock', "PG_CONFIG=$server/pg_config");

sub pretend
{
	my ($version) = @_;

	put("$server/pg_config", <<"END", 0755);
#!/bin/sh
case \$1 in
	--version) echo 'PostgreSQL $version' ;;
	--pgxs) echo $server/pgxs.mk ;;
	*) echo $server ;;
esac
END
	return;
}

fails(\@demo, qr/pg_config" was not found\nhint: .*apt install .*=false postgresql/, 'no pg_config');
for my $version (qw(14.9 19devel))
{
	pretend($version);
	fails(\@demo, qr/$version, but snapcache needs 15 to 18\nhint/, "PostgreSQL $version");
}

pretend('16.4');
fails(\@demo, qr/headers .* missing\nhint: .*postgresql-server-dev-16/, 'no headers');
put("$server/$_", '') for qw(postgres.h pgxs.mk);
fails(\@demo, qr/postgres is missing\nhint: .*postgresql-16/, 'no server');
put("$server/$_", '', 0755) for qw(postgres initdb pg_ctl psql pgbench pg_basebackup);
fails([ @demo, 'CC=no-such-cc' ], qr/"no-such-cc" was not found.*\nhint: .*gcc/, 'no compiler');

done_testing();
