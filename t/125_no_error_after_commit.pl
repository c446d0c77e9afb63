# The overflow is logged when its transaction has already ended.  Neither a
# request to cancel nor a failure to log may then turn into an error.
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

$node->safe_psql(
	'postgres', qq{
	CREATE TABLE t (n int);
	CREATE FUNCTION test_disturb_log(text, text) RETURNS void
		AS '$ENV{SNAPCACHE_TEST_MODULE}' LANGUAGE C;
	CREATE PROCEDURE write_and_commit() LANGUAGE plpgsql AS \$body\$
		BEGIN $writes COMMIT; END \$body\$});

# Each: its name, its SQL, and the rows that it leaves
my @endings = (
	[ 'COMMIT PREPARED', "BEGIN; $writes PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'", 70 ],
	[ 'ROLLBACK PREPARED', "BEGIN; $writes PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p'", 0 ],
	[ 'COMMIT', "BEGIN; $writes COMMIT", 70 ],
	[ 'ROLLBACK', "BEGIN; $writes ROLLBACK", 0 ],
	[
		'PREPARE TRANSACTION',
		"BEGIN; SAVEPOINT s; $writes ROLLBACK TO s; INSERT INTO t VALUES (0);"
		  . "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'",
		1
	]);

# A procedure goes on after its COMMIT, so a stock server would cancel it too.
my %more = (cancel => [], error => [ [ 'COMMIT in a procedure', 'CALL write_and_commit()', 70 ] ]);

for my $trouble (sort keys %more)
{
	for my $ending (@endings, @{ $more{$trouble} })
	{
		my ($name, $sql, $rows) = @$ending;
		my $offset = -s $node->logfile;

		# The last query shows that the session can still be canceled.
		my (undef, $output, $error) = $node->psql(
			'postgres', "
			TRUNCATE t;
			SELECT test_disturb_log('was overflowed', '$trouble') \\gset
			$sql;
			SELECT count(*) FROM t;
			SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(1)");

		like(slurp_file($node->logfile, $offset),
			qr/test_disturb_log: $trouble/, "$trouble: $name is disturbed");
		is($output, $rows, "$trouble: $name reports no error") or diag $error;
		like($error, qr/\A[^\n]*ERROR: +canceling statement[^\n]*\z/,
			"$trouble: and interrupts work after $name");
	}
}

done_testing();
