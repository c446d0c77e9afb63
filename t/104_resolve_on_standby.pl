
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

churn_for_standby($primary);
check('after pruning');

add_subxacts($writer, 10);
churn_for_standby($primary);
$primary->wait_for_catchup($standby);
my $exporter = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $exported = export_without_xids($standby, $exporter);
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
churn_for_standby($primary);
check('after a commit');
my $rows;
is(outcomes_of($standby, sub { $rows = $reader->query_safe(RESOLVE . 'SELECT count(*) FROM t') }),
	'unresolved_too_old', 'an older snapshot is left alone');
is($rows, 0, 'and does not see the commit');
$reader->quit;

# The new list has more xids to cover than one statement reads.
$standby->restart;
$primary->wait_for_catchup($standby);
resolving($standby, 'SELECT 1');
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
churn($standby, 500);
is(resolved_rows($standby), $committed, 'the promoted server can prune its list');
$standby->safe_psql('postgres', q{COMMIT PREPARED 'p'});
is($reader->query_safe(RESOLVE . 'SELECT count(*) FROM t'), $committed, 'a snapshot from before it');
$reader->quit;
is($standby->safe_psql('postgres', 'SELECT count(*) FROM t'), $committed + 100, 'no row was marked dead');

done_testing();
