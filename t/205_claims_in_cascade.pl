
# A reader on a cascaded standby calls C code while both standbys lag.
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
		my ($node, $middle, $kind) = @_;

		$node->safe_psql('postgres', 'CREATE EXTENSION fuzzystrmatch; CREATE TABLE jobs (k int)');
		list_table($node, 'jobs');
		replayed($node, $middle);
		my $standby =
		  $kind eq 'stock'
		  ? new_standby($middle, "${kind}_below", conf => FEEDBACK)
		  : reporting_standby($middle, "${kind}_below", FEEDBACK);
		$middle->poll_query_until('postgres', 'SELECT count(backend_xmin) = 1 FROM pg_stat_replication') or die 'no feedback';
		my $reader = remote_session($node, $standby, DUMP . 'SELECT');

		pause_before_removal($node, $standby);
		$middle->safe_psql('postgres', 'SELECT pg_wal_replay_pause()');
		commit_something($node);
		$middle->safe_psql('postgres', 'SELECT pg_sleep(1.6)');
		$reader->query_safe(q{SELECT soundex(current_user)});
		$reader->query_safe('SELECT');
		$_->safe_psql('postgres', 'SELECT pg_sleep(0.6); SELECT pg_wal_replay_resume()') for $middle, $standby;
		keeps_rows($node, $standby, $reader, 'SELECT count(*) FROM jobs', 0, "$kind: a reader below a standby that lags");
		$standby->stop('immediate');
	});

done_testing();
