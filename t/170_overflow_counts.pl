# Short transactions that overflow are counted by application and role, in a
# table of fixed size, and the advice names them.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock');

create_items($node);
$node->safe_psql(
	'postgres', q{
	GRANT ALL ON t TO PUBLIC;
	CREATE ROLE alice LOGIN;
	CREATE ROLE bob LOGIN;
	CREATE ROLE monitor LOGIN IN ROLE pg_read_all_stats});

sub writes { return in_subxacts($_[0], 'INSERT INTO t VALUES (i)'); }

sub as
{
	my ($role, $sql) = @_;

	return $node->safe_psql('postgres', $sql, extra_params => [ '-U', $role ]);
}

my $counts = 'SELECT application_name, usename, transactions, max_subxid_count
	FROM snapcache_overflows ORDER BY 1, 2';

as('alice', 'SET application_name = small;' . writes(64));
is(as('monitor', $counts), '', '64 subtransactions are not counted');

as( 'alice',
	'SET application_name = import;'
	  . writes(70) x 3
	  . 'BEGIN;' . writes(80) . 'ROLLBACK;'
	  . 'BEGIN;' . writes(65) . "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'");
as('bob', 'SET application_name = import;' . writes(66) . 'SET application_name = sync;' . writes(67));
is( as('monitor', $counts),
	"import|alice|5|80\nimport|bob|1|66\nsync|bob|1|67",
	'each overflow is counted once, however it ends');
is(as('alice', $counts), 'import|alice|5|80', 'a role sees only its own');

$node->safe_psql('postgres', 'SELECT snapcache_reset()');
is(as('monitor', $counts), '', 'a reset forgets them');

# The reads meet an overflow, which has ended when the advice is asked for.
my $alice = $node->background_psql('postgres', extra_params => [ '-U', 'alice' ]);
$alice->query_safe('SET application_name = import;' . writes(70) x 2 . 'BEGIN;' . writes(70));
commit_something($node);
$node->safe_psql('postgres', reads(1000));
$alice->query_safe('COMMIT');
$alice->quit;

my $reason = 'SELECT reason FROM snapcache_advice()';
like(
	as('monitor', $reason),
	qr/application "import" \(user "alice"\) overflowed in 3 transactions, for [\d.]+ s in all, with up to 70 subtransactions\./,
	'the advice names the application');
like(as('bob', $reason), qr/Transactions of another role overflowed/, 'but not to another role');

as('bob', join '', map { "SET application_name = job$_;" . writes(65) } 1 .. 100);
is( as('monitor', 'SELECT count(*), max(transactions) FILTER (WHERE usename = $$bob$$) FROM snapcache_overflows'),
	'64|1',
	'the table is bounded, and a newcomer inherits no count');

done_testing();
