# A primary crashes with transactions open while its standby serves reads.
# They log no abort, so the standby must learn otherwise that they are over.

use strict;
use warnings FATAL => 'all';

use SnapcacheBank;
use SnapcacheTest;
use Test::More;

my $primary = new_bank(
	'primary',
	streaming => 1,
	conf => q{
max_standby_streaming_delay = -1
wal_retrieve_retry_interval = 50ms
});
$primary->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $standby = new_standby($primary, 'standby');
my $count = 'SELECT count(*) FROM t';
my @auditors = (
	start_worker($standby, 'auditor1', 'keep_auditing'),
	start_worker($standby, 'auditor2', 'keep_auditing', 'repeatable read'));
my $reader = session($standby);
worker_pid($reader, $_) for @auditors;

my @writers = map { open_writer($primary, $_) } 0, 10, 100, 300;
my $survivor = open_writer($primary, 100);
$survivor->query_safe(q{PREPARE TRANSACTION 'p'});
$survivor->quit;

my $teller = start_worker($primary, 'teller', 'keep_transferring');
wait_for_transfers($primary, 100);
commit_something($primary);
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
is($reader->query_safe($count), 0, 'open transactions are invisible');

$primary->stop('immediate');
$_->quit for @writers;
unlike(client_errors($teller), qr/ERROR/, 'the teller worked until the crash');
is($reader->query_safe($count), 0, 'invisible while the primary is down');

$primary->start;
$primary->safe_psql('postgres', 'CALL keep_transferring()');
commit_something($primary);
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
is($reader->query_safe($count), 0, 'invisible once it is back');

$primary->safe_psql('postgres', q{COMMIT PREPARED 'p'});
my $last = $primary->safe_psql('postgres',
	'INSERT INTO t VALUES (0) RETURNING pg_current_xact_id()');
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
is($reader->query_safe($count), 102, 'the prepared one alone has survived');
is($reader->query_safe('SELECT pg_snapshot_xmin(pg_current_snapshot())'),
	$last + 1, 'the others no longer hold back xmin');
is( $reader->query_safe('TABLE books'),
	uncached($primary, 'TABLE books'),
	'the standby has the same accounts as the primary');

$reader->quit;
stop_workers($standby, @auditors);
served_cleanly($_) for $primary, $standby;

done_testing();
