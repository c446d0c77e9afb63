# Names that users choose stay inside their quotation marks, in the advice and
# in the log.  They can't begin a line, steer a terminal or be invalid text.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock', conf => 'snapcache.log_overflow_min_duration = 0');
my $writes = in_subxacts(70, 'INSERT INTO t VALUES (i)');

for my $encoding (qw(utf8 latin1))
{
	$node->safe_psql('postgres',
		"CREATE DATABASE $encoding ENCODING '$encoding' LOCALE 'C' TEMPLATE template0");
	$node->safe_psql($encoding, 'CREATE EXTENSION snapcache; CREATE TABLE t (n int)');
}

# The culprit, as the advice names it
sub named
{
	my ($database, $client_encoding) = @_;
	my (undef, $reason, $error) = $node->psql($database,
		"SET client_encoding = $client_encoding; SELECT reason FROM snapcache_advice()");

	return $reason =~ /\. ((?:Prepared|The) transaction .*) has overflowed, and has 70 /s ? $1 : $error;
}

# Each: the test, a name as an escape string, the database that it is prepared
# in, the database and client encoding that ask, and what they must be shown
for my $case (
	[ 'control characters', 'a\n\r\t\x1b[2J\x7f', qw(utf8 utf8 utf8), 'a\x0a\x0d\x09\x1b[2J\x7f' ],
	[ 'quotes and backslashes', 'a" b\\\\', qw(utf8 utf8 utf8), 'a\" b\\\\' ],
	[ 'letters', '\u00e9\u65e5', qw(utf8 utf8 utf8), "\xc3\xa9\xe6\x97\xa5" ],
	[
		'controls beyond ASCII',
		'\u009b\u2028\u202e\u2066',
		qw(utf8 utf8 utf8),
		'\xc2\x9b\xe2\x80\xa8\xe2\x80\xae\xe2\x81\xa6'
	],
	[ 'bytes that are not UTF-8', '\xe9"a\xf0', qw(latin1 utf8 utf8), '\xe9\"a\xf0' ],
	[ 'letters that the database lacks', '\u65e5', qw(utf8 latin1 utf8), '\xe6\x97\xa5' ],
	[ 'letters that the client lacks', '\u65e5', qw(utf8 utf8 latin1), '\xe6\x97\xa5' ])
{
	my ($test, $name, $home, $database, $client_encoding, $shown) = @$case;
	my $user = $node->safe_psql($home, 'SELECT current_user');

	$node->safe_psql($home, "BEGIN; $writes PREPARE TRANSACTION E'$name'");
	is( named($database, $client_encoding),
		qq{Prepared transaction "$shown" (user "$user", database "$home")},
		"$test in a prepared transaction's name");
	$node->safe_psql($home, "ROLLBACK PREPARED E'$name'");
}

# A role and a database can be renamed under a session, or before it starts.
$node->safe_psql('postgres',
	q{CREATE ROLE plain LOGIN SUPERUSER; CREATE DATABASE "d""b" TEMPLATE utf8 ENCODING 'utf8' LOCALE 'C'});
my $session = $node->background_psql('d"b', extra_params => [ '-U', 'plain' ]);
my $pid = $session->query_safe('SELECT pg_backend_pid()');
my $owner = 'user "r\"\x0a", database "d\"b"';

$node->safe_psql('postgres', 'ALTER ROLE plain RENAME TO U&"r""\000a"');
$session->query_safe(qq{SET application_name = 'a" b'; BEGIN; $writes});
is( named('utf8', 'utf8'),
	qq{The transaction of process $pid (application "a\\" b", $owner)},
	"a session's application, role and database");

$session->query_safe("PREPARE TRANSACTION 'p'");
is(named('utf8', 'utf8'), qq{Prepared transaction "p" ($owner)}, 'and those of a prepared transaction');

$session->query_safe("COMMIT PREPARED 'p'");
like(slurp_file($node->logfile), qr/of application "a\\" b" was overflowed/, 'the application in the log');
$session->quit;

done_testing();
