
# A standby's snapshot has its top-level xids among the subxids.  An export must
# keep them after an overflow, or the importer marks running transactions' rows
# as aborted.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $primary = new_node('primary', streaming => 1);
load_test_module($primary);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE TABLE u (n int)');

# Hint bits are set on a standby only if there are no checksums to break.
$primary->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->start;
$standby->stop;
run_log([ 'pg_checksums', '--disable', $standby->data_dir ]);
$standby->start;

my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ';
my $count = 'SELECT count(*) FROM t';

sub import_from
{
	my ($exporter) = @_;
	my $name = $exporter->query_safe('SELECT pg_export_snapshot()');

	return session($standby, "$begin; SET TRANSACTION SNAPSHOT '$name'");
}

my $writer = session($primary, 'BEGIN; INSERT INTO t SELECT generate_series(1, 10)');
commit_something($primary);
$primary->wait_for_catchup($standby);
my $exporter = session($standby);
is($exporter->query_safe($count), 0, 'the writer is running');

# No transaction ends, so a stock server would reuse the snapshot of that query.
$writer->query_safe(in_subxacts(70, 'INSERT INTO u VALUES (i)'));
$primary->safe_psql('postgres', 'SELECT pg_switch_wal()');
$primary->wait_for_catchup($standby);

$exporter->query_safe($begin);
my $importer = import_from($exporter);
my $look = 'SELECT test_snapshot_shape(), pg_current_snapshot()';
like($exporter->query_safe($look), qr/ 1 subxids, overflowed/, 'an overflowed snapshot is exported');
is($importer->query_safe($look), $exporter->query_safe($look), 'and arrives whole');
is($importer->query_safe($count), 0, 'the importer does not see the writer');

$writer->query_safe('COMMIT');
$primary->wait_for_catchup($standby);
is($importer->query_safe($count), 0, 'nor after its commit');
is($standby->safe_psql('postgres', $count), 10, 'the standby loses no row');
served_cleanly($standby);

# A snapshot from recovery is passed on once more, by a transaction that has written.
$standby->promote;
$importer->query_safe('COMMIT');
$importer->quit;
$importer = import_from($exporter);
$importer->query_safe(in_subxacts(70, 'INSERT INTO t VALUES (i)'));
my $last = import_from($importer);
is($last->query_safe($count), 0, 'after a promotion a second export hides both writers');
$importer->query_safe('COMMIT');
is($last->query_safe($count), 0, 'also once they have committed');
is($standby->safe_psql('postgres', $count), 80, 'and no row is lost');

$_->quit for $writer, $exporter, $importer, $last;

done_testing();
