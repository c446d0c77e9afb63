
# Removals are on their way when a reader on the standby comes to claim more.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePair;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

on_both_pairs(
	sub {
		my ($node, $standby, $kind) = @_;

		$node->safe_psql(
			'postgres', q{
			CREATE EXTENSION fuzzystrmatch;
			CREATE TABLE other AS SELECT 1 AS k;
			CREATE TABLE jobs (k int)});
		list_table($node, 'jobs');
		my $reader = remote_session($node, $standby, DUMP . 'SELECT');
		my $follower = session($standby, DUMP . 'SELECT');

		pause_before_removal($node, $standby);
		$reader->query_safe(q{SELECT soundex(current_user)});
		$reader->query_safe('SELECT');
		error_of($follower, q{SELECT currtid2('other', '(0,1)')});
		$follower->quit;
		$standby->safe_psql('postgres', 'SELECT pg_sleep(0.3); SELECT pg_wal_replay_resume()');

		# It is passed again.
		$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (1); DELETE FROM jobs');
		wait_for_removal($node, 'jobs', 2);
		keeps_rows($node, $standby, $reader, 'SELECT count(*) FROM jobs', 0, "$kind: a reader that has called C code");

		# No look falls between the import and the call.
		my $exporter = remote_session($node, $standby);
		my $snapshot = $exporter->query_safe(DUMP . 'SELECT pg_export_snapshot()');
		my $gate = close_gate($standby);
		my $reporter = $kind eq 'stock' ? undef : reporter_pid($standby);
		$reader = session($standby);
		pause_before_removal($node, $standby);
		kill 'STOP', $reporter if $reporter;
		at_gate($standby, $reader, DUMP . "SET TRANSACTION SNAPSHOT '$snapshot'; SELECT soundex(current_user), gate() \\gset x\n");
		kill 'CONT', $reporter if $reporter;
		$standby->safe_psql('postgres', 'SELECT pg_wal_replay_resume()');
		replayed($node, $standby);
		$gate->quit;
		keeps_rows($node, $standby, $reader, 'SELECT count(*) FROM jobs', 0, "$kind: an importer that calls it at once");
		$exporter->quit;

		# Beside a writer, a snapshot needs its date.  The last that a slot has room for gets none.
		my $writer = session($node, 'BEGIN; SELECT pg_current_xact_id()');
		$reader = session($standby, 'BEGIN');
		for my $i (1 .. 5)
		{
			replayed($node, $standby);
			$reader->query_safe("DECLARE c$i CURSOR FOR SELECT 1");
		}
		pause_before_removal($node, $standby);
		$reader->query_safe('DECLARE c6 CURSOR FOR SELECT 1');
		$standby->safe_psql('postgres', 'SELECT pg_sleep(0.3); SELECT pg_wal_replay_resume()');
		keeps_rows($node, $standby, $reader, 'FETCH c1', 1, "$kind: a reader that opens a sixth cursor");
		$writer->quit;
	});

done_testing();
