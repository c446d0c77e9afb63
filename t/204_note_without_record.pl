
# A worker fails between a note and its record.  Core's next record for that page has the
# same conflict horizon, but also removes a row that a query on the standby sees.
#
# needs: only-stock one-run injection-points

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePause;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'autovacuum = off');
load_test_module($node);
attach_pauses($node);
fail_at('noted');

my $insert = q{INSERT INTO jobs VALUES (repeat('x', 3900))};
$node->safe_psql(
	'postgres', qq{
	CREATE TABLE jobs (pad text);
	ALTER TABLE jobs ALTER pad SET STORAGE PLAIN;
	$insert;
	SELECT snapcache_prune_add('jobs')});
my $standby = reporting_standby($node, 'standby', 'max_standby_streaming_delay = 0');

my $writer = session($node, 'BEGIN; SELECT pg_current_xact_id()');
my $reader = remote_session($node, $standby, DUMP . 'SELECT');
$node->safe_psql('postgres', "$insert; DELETE FROM jobs WHERE ctid = '(0,2)'");
ok(wait_until(sub { commit_something($node); slurp_file($node->logfile) =~ /made to fail/ }),
	'the worker fails');
wait_until(sub { pruners($node) == 0 });

$writer->query_safe('DELETE FROM jobs; COMMIT');
$node->safe_psql('postgres', 'TABLE jobs');
replayed($node, $standby);
is(conflicts($standby) > 0 ? 'canceled' : $reader->query_safe(q{SELECT count(*) || ' rows' FROM jobs}),
	'canceled', 'the query meets a conflict, as on stock');
$reader->{run}->kill_kill;
$writer->quit;

done_testing();
