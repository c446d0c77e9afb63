# snapcache.log_overflow_min_duration: one line for each overflow that lasted,
# however the transaction ends.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock', conf => 'snapcache.log_overflow_min_duration = 0');
my $write = 'INSERT INTO t VALUES (0);';
my $offset = 0;
my $seconds;

$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

# The application and count in each new line.  Sets $seconds from the last.
sub logged
{
	my $log = slurp_file($node->logfile, $offset);
	my @lines;

	$offset += length $log;
	while ($log =~
		/LOG: +transaction \d+ of application "(.*)" was overflowed for (\d+\.\d{3}) s, with (\d+) subtransactions$/mg
	  )
	{
		push @lines, "$1 $3";
		$seconds = $2;
	}
	return join ', ', @lines;
}

sub logged_by
{
	my ($sql) = @_;

	$node->psql('postgres', "SET application_name = app; BEGIN; $sql", on_error_stop => 0);
	return logged();
}

sub writes { return in_subxacts($_[0], 'INSERT INTO t VALUES (i)'); }

my @sessions = open_batch($node, 200);
is(logged(), '', 'nothing is logged while the transactions run');
$_->query_safe('COMMIT') for @sessions;
is(logged(), 'batch 200', 'then the batch is, and not the older writers');
$_->quit for @sessions;

is(logged_by(writes(64) . in_subxacts(100, 'PERFORM i') . 'COMMIT'),
	'', 'no line without an overflow');
is(logged_by(writes(65) . 'COMMIT'), 'app 65', 'one for the smallest');
is(logged_by(writes(70) . 'ROLLBACK'), 'app 70', 'at a rollback');
is(logged_by(writes(70) . 'SELECT 1 / 0; ROLLBACK'), 'app 70', 'at an error');
is(logged_by(writes(70) . 'SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(60)'),
	'app 70', 'when the session is terminated');
is(logged_by(writes(64) . 'SAVEPOINT s; INSERT INTO t SELECT 1 / g FROM generate_series(-1, 0) g; ROLLBACK'),
	'app 65', 'when the statement that overflows fails');
is(logged_by('SAVEPOINT s;' . writes(99) . 'ROLLBACK TO s; COMMIT'),
	'app 100', 'with the highest count');
is(logged_by(writes(70) . 'COMMIT AND CHAIN;' . writes(80) . "COMMIT; $write"),
	'app 70, app 80', 'once for each transaction');

my $set = 'SET snapcache.log_overflow_min_duration =';
is(logged_by("$set -1;" . writes(70) . 'COMMIT'), '', 'none if switched off');
is(logged_by("$set '1h';" . writes(70) . 'COMMIT'), '', 'or if it was short');
is(logged_by("$set '200ms';" . writes(70) . 'SELECT pg_sleep(0.3); COMMIT'),
	'app 70', 'one if it was long');
cmp_ok($seconds, '>=', 0.3, 'with its duration');

my $session = session($node, 'BEGIN;' . writes(64) . 'SAVEPOINT s; SELECT pg_sleep(0.5)');
my $start = $session->query_safe('SELECT clock_timestamp()');
my $elapsed =
  $session->query_safe("$write COMMIT; SELECT extract(epoch FROM clock_timestamp() - '$start')");
logged();
cmp_ok($seconds, '<=', $elapsed + 0.001, 'which leaves out the time before the overflow');
$session->quit;

for my $end ('COMMIT', 'ROLLBACK')
{
	is(logged_by(writes(70) . "PREPARE TRANSACTION 'p'; BEGIN; PREPARE TRANSACTION 'q'; $end PREPARED 'q'"),
		'', 'a prepared transaction is still overflowed');
	$node->safe_psql('postgres', "SELECT pg_sleep(0.3); $end PREPARED 'p'");
	is(logged(), 'app 70', "until $end PREPARED");
	cmp_ok($seconds, '>=', 0.3, 'and that time counts');
}

is(logged_by('SAVEPOINT s;' . writes(69) . "ROLLBACK TO s; PREPARE TRANSACTION 'p'"),
	'app 70', 'PREPARE ends an overflow that was rolled back');
$node->safe_psql('postgres', "COMMIT PREPARED 'p'");
is(logged(), '', 'which is not logged again');

done_testing();
