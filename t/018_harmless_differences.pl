
# Verification raises no alarm over a snapshot that differs from core's scan
# and means the same.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node', conf => 'snapcache.verify_rate = 1');
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $reader = session($node);
my $watch = counter_session($node);
my $insert = 'INSERT INTO t VALUES (i)';

# A query's snapshots are verified, and found right.
sub passes
{
	my ($session, $rows, $name) = @_;
	my $before = counter($watch, 'verified');

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is( join('|',
			$session->query_safe('SELECT count(*) FROM t'),
			counter($watch, "verified > $before, mismatches")),
		"$rows|t|0",
		$name);
	return;
}

my $writer = open_writer($node, 0);
commit_something($node);
passes($reader, 0, 'an open writer');

# No xid ends here, so the shared snapshot stays as it is.
$writer->query_safe(in_subxacts(5, $insert));
passes($reader, 0, 'subxids past xmax, which only the scan lists');

$writer->query_safe(in_subxacts(80, $insert));
passes($reader, 0, 'only the scan is overflowed, by subxids past xmax');

commit_something($node);
passes($reader, 0, 'and by subxids below it');
passes($writer, 86, "more of the reader's own subxids than its PGPROC holds");

$writer->query_safe(in_subxacts(1, "$insert; PERFORM 1 / 0"));
passes($reader, 0, 'an aborted child, which pg_subtrans still knows');

$writer->query_safe(
	'ROLLBACK; BEGIN; SAVEPOINT s; INSERT INTO t VALUES (0); SELECT test_waste_xids(5)');
commit_something($node);
$writer->query_safe('ROLLBACK TO s');
passes($reader, 0, 'unused subxids, which only the scan lists after a rollback');

$writer->query_safe('ROLLBACK');
my @writers = map { open_writer($node, 60) } 1 .. 5;
commit_something($node);
passes($reader, 0, 'many subxids in all, which only the scan lists');

served_cleanly($node);
$_->quit for $reader, $watch, $writer, @writers;

done_testing();
