
# A subxid is assigned before its parent is recorded.  Until then it looks like a
# top-level xid, as do those that a crash has left unfinished.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node');

sub sees_running
{
	my ($xid) = @_;

	return resolving($node, "SELECT test_sees_running('$xid'), test_snapshot_shape() !~ 'overflowed'");
}

my $oldest = open_writer($node, 70);
$oldest->query_safe(q{PREPARE TRANSACTION 'p'});
$oldest->quit;

my $writer = open_writer($node, 70);
my $xid = $writer->query_safe('SELECT test_begin_subxid()');
commit_something($node);
is(sees_running($xid), 't|t', 'a subxid without a parent is listed');

$writer->query_safe("SELECT test_record_parent('$xid')");
commit_something($node);
is(sees_running($xid), 't|t', 'it stays listed once it has one');

$writer->query_safe("SELECT test_mark_committed('$xid')");
commit_something($node);
is(sees_running($xid), 't|t', 'and while its transaction commits');

$writer->query_safe('COMMIT');
is(sees_running($xid), 'f|t', 'but not afterwards');

# A logical slot exports a snapshot with subxids in xip, and whoever has imported
# that can export it again as overflowed.
$writer->query_safe('BEGIN; SAVEPOINT s; INSERT INTO u VALUES (1)');
$xid = $writer->query_safe('SELECT xmin FROM u');
commit_something($node);

my $exporter = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $exported = $exporter->query_safe('SELECT pg_export_snapshot()');
my $file = $node->data_dir . "/pg_snapshots/$exported";
my $text = slurp_file($file) =~ s/^xcnt:2$/xcnt:3\nxip:$xid/mr;
unlink $file;
append_to_file($file, $text);
is( resolving(
		$node, "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$exported';
		SELECT test_snapshot_shape()"),
	'3 xids, 70 subxids',
	'such a snapshot extends the list');
$exporter->quit;
is(sees_running($xid), 't|t', 'a subxid that an imported snapshot has in xip is not lost');
$writer->query_safe('ROLLBACK');

# More than could be listed, or looked at again for each snapshot
$writer->query_safe('BEGIN;' . in_subxacts(5000, 'INSERT INTO t VALUES (i)'));
commit_something($node);
$node->stop('immediate');
$writer->quit;
$node->start;

$writer = open_writer($node, 0);
commit_something($node);
catch_up($node);
is( resolving($node, 'SELECT count(*), test_snapshot_shape() FROM t'),
	'71|2 xids, 70 subxids',
	'the xids that a crash has left are not waited for');
$writer->quit;

done_testing();
