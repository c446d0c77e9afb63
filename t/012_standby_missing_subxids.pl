
# A standby that was not told of every subxid must not claim that it was: it
# would mark rows as aborted that are yet to commit.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $primary = new_node('primary', streaming => 1);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int)');
my $count = 'SELECT count(*) FROM t';

# Starting from a shutdown checkpoint, it learns only the prepared top xid.
my $writer = open_writer($primary, 200);
$writer->query_safe(q{PREPARE TRANSACTION 'p'});
$writer->quit;
commit_something($primary);
$primary->stop;
$primary->backup_fs_cold('cold');
$primary->start;

# Hint bits are set on a standby only if there are no checksums to break.
my $standby = PostgreSQL::Test::Cluster->new('cold');
$standby->init_from_backup($primary, 'cold', has_streaming => 1);
run_log([ 'pg_checksums', '--disable', $standby->data_dir ]);
$standby->start;

my $reader = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
is($reader->query_safe($count), 0, 'prepared rows are invisible');
$primary->safe_psql('postgres', q{COMMIT PREPARED 'p'});
$primary->wait_for_catchup($standby);
is($reader->query_safe($count), 0, 'to an older snapshot after the commit too');
is($reader->query_safe("COMMIT; $count"), 201, 'and none is lost');
$reader->quit;
served_cleanly($standby);
$standby->stop;

# Starting from an overflowed running-xacts record, it opens only when those
# transactions are gone, by which time another has overflowed.
my $first = open_writer($primary, 100);
$primary->backup('hot');
my $second = open_writer($primary, 100);
$first->query_safe('COMMIT');
$primary->safe_psql('postgres', 'CHECKPOINT');
$standby = PostgreSQL::Test::Cluster->new('hot');
$standby->init_from_backup($primary, 'hot', has_streaming => 1);
$standby->start;
$primary->wait_for_catchup($standby);

$reader = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
is($reader->query_safe($count), 302, 'the open writer is invisible');
$second->query_safe('COMMIT');
$primary->wait_for_catchup($standby);
is($reader->query_safe($count), 302, 'to an older snapshot after the commit too');
is($reader->query_safe("COMMIT; $count"), 403, 'and no row is lost');
served_cleanly($standby);

$_->quit for $reader, $first, $second;

done_testing();
