
# Between the end of replay and the end of recovery, xmax has advanced with no
# change to the completion count, and prepared transactions have PGPROCs.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $gate = PostgreSQL::Test::Utils::tempdir() . '/gate';
my $primary = new_resolve_node('primary');
my $standby = new_standby($primary, 'standby',
	conf => "recovery_end_command = 'echo at the gate >&2; until test -e $gate; do sleep 0.1; done'");

sub prepare
{
	my ($gid, $subxacts) = @_;

	$primary->safe_psql('postgres',
		'BEGIN;' . in_subxacts($subxacts, 'INSERT INTO t VALUES (i)') . "PREPARE TRANSACTION '$gid'");
	return;
}

prepare('old', 70);
my $writer = open_writer($primary, 70);
commit_something($primary);
$primary->wait_for_catchup($standby);
my $reader = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$writer->query_safe('COMMIT');
$writer->quit;
churn_for_standby($primary);

# Nothing ends after this one, so it is past xmax for as long as replay lasts.
prepare('young', 180);
$primary->wait_for_catchup($standby);
my $importer = session($standby, RESOLVE . 'SELECT 1');

$primary->stop('immediate');
$standby->safe_psql('postgres', 'SELECT pg_promote(wait => false)');
$standby->wait_for_log(qr/^at the gate/m);

my $rows;
is(outcomes_of($standby, sub { $rows = $reader->query_safe(RESOLVE . 'SELECT count(*) FROM t') }),
	'unresolved_too_old', 'an old snapshot is left alone');
is($rows, 0, 'and does not see the commit');

my $exporter = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $exported = export_without_xids($standby, $exporter);
$importer->query_safe(
	"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$exported'; SELECT 1; COMMIT");
is( resolving($standby, 'SET snapcache.verify_rate = 1; SELECT test_snapshot_shape()'),
	'0 xids, 252 subxids, recovery',
	'no subxid was lost when a session with an outdated snapshot extended the list');
$_->quit for $reader, $importer, $exporter;

append_to_file($gate, '');
$standby->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()') or die 'no promotion';
is(resolved_rows($standby), 71, 'after the promotion');
$standby->safe_psql('postgres', q{COMMIT PREPARED 'old'; COMMIT PREPARED 'young'});
is($standby->safe_psql('postgres', 'SELECT count(*) FROM t'), 321, 'no row was marked dead');

done_testing();
