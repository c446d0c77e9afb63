
# The shared snapshot does not depend on who built it, and each reader gets it
# without its own xids.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node');
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $committer = counter_session($node);
my $reader = session($node);
my $current = 'SELECT pg_current_snapshot()';

for my $subxacts (0, 3, 64, 65, 300)
{
	my $writer = open_writer($node, $subxacts);
	my $xid = $writer->query_safe('SELECT pg_current_xact_id()');
	my $last = $committer->query_safe('SELECT pg_current_xact_id()');
	my $xmax = $last + 1;

	# Under rebuild, this makes the writer the one that scans.
	is($writer->query_safe($current),
		"$xid:$xmax:", "$subxacts subxacts: own xid counts in xmin alone");
	is($reader->query_safe($current),
		"$xid:$xmax:$xid", 'others see it running');
	is($reader->query_safe('SELECT count(*) FROM t'), 0, 'and see no row');

	# Now the reader scans, and the writer copies.
	$xmax = $committer->query_safe('SELECT pg_current_xact_id()') + 1;
	$reader->query_safe($current);
	is($writer->query_safe($current),
		"$xid:$xmax:", 'a copy leaves the own xid out');
	like(
		$writer->query_safe('SELECT test_snapshot_shape()'),
		qr/^0 xids, 0 subxids(, sorted)?$/,
		'and the own subxids'
	) if $subxacts <= 64 || (incremental() && $subxacts > 256);

	# Had the reader taken them for aborted, they would now be lost.
	$writer->query_safe('COMMIT');
	is($reader->query_safe('SELECT count(*) FROM t'),
		$subxacts + 1, 'all rows show after the commit');

	$writer->quit;
	$committer->query_safe('TRUNCATE t');
}

served_cleanly($node);
$_->quit for $committer, $reader;

done_testing();
