
# A standby learns a subxid's parent long after the subxid.  Resolving follows
# that through a restart, an imported snapshot and a promotion.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $primary = new_resolve_node('primary');
my $standby = new_standby($primary, 'standby');
my $committed = 0;

sub check
{
	my ($name) = @_;

	commit_something($primary);
	$primary->wait_for_catchup($standby);
	is(resolved_rows($standby), $committed, $name);
	return;
}

sub add_subxacts
{
	my ($writer, $count) = @_;

	$writer->query_safe(in_subxacts($count, 'INSERT INTO t VALUES (i)'));
	return;
}

# A restart of the standby begins its replay before the first overflow.
$primary->safe_psql('postgres', 'CHECKPOINT');
my $oldest = open_writer($primary, 70);
my $writer = open_writer($primary, 10);
check('subxids with no parent yet');

add_subxacts($writer, 60);
check('they have left the snapshot for pg_subtrans');
is( resolving($standby, 'SELECT test_snapshot_shape()'),
	'0 xids, 142 subxids, recovery',
	'each xid is listed once');

churn($primary, 300);
check('after pruning');

# In 15.18 and 18.6, such an export drops the running xids.
add_subxacts($writer, 10);
churn($primary, 300);
$primary->wait_for_catchup($standby);
my $exporter = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $exported = $exporter->query_safe('SELECT pg_export_snapshot()');
resolving($standby,
	"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$exported'; SELECT 1");
$exporter->quit;
add_subxacts($writer, 60);
check('after an imported snapshot has extended the list');
is( resolving($standby, 'SELECT test_snapshot_shape()'),
	'0 xids, 212 subxids, recovery',
	'no xid was lost');

my $reader = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$writer->query_safe('COMMIT');
$committed += 141;
churn($primary, 300);
check('after a commit');
is($reader->query_safe(RESOLVE . 'SELECT count(*) FROM t'), 0, 'which an older snapshot does not see');
$reader->quit;

$standby->restart;
check('after a restart');

$writer->query_safe('BEGIN');
add_subxacts($writer, 100);
$writer->query_safe(q{PREPARE TRANSACTION 'p'});
check('with a prepared transaction');

$reader = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$primary->stop('immediate');
$_->quit for $oldest, $writer;
$standby->promote;

is(resolved_rows($standby), $committed, 'after the promotion');
is(resolving($standby, 'SELECT test_snapshot_shape()'), '1 xids, 100 subxids', 'only the prepared one runs');
$standby->safe_psql('postgres', q{COMMIT PREPARED 'p'});
is($reader->query_safe(RESOLVE . 'SELECT count(*) FROM t'), $committed, 'a snapshot from before it');
$reader->quit;
is($standby->safe_psql('postgres', 'SELECT count(*) FROM t'), $committed + 100, 'no row was marked dead');

done_testing();
