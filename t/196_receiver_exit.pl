
# The share lock that keeps VACUUM from truncating ends with the backend that has it.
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
		my $locks = q{SELECT count(*) FROM pg_locks WHERE relation = 'jobs'::regclass};

		$node->safe_psql('postgres', 'CREATE TABLE jobs (k int)');
		list_table($node, 'jobs');
		my $reader = remote_session($node, $standby, DUMP . 'SELECT');
		$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (1); DELETE FROM jobs');
		wait_for_removal($node, 'jobs', 1);
		wait_until(sub { $kind eq 'stock' || $node->safe_psql('postgres', "$locks AND mode = 'AccessShareLock'") == 1 });

		$standby->stop('immediate');
		$reader->{run}->kill_kill;
		wait_until(sub { receivers($node) == 0 });
		is(($node->psql('postgres', q{SET lock_timeout = '20s'; ALTER TABLE jobs ADD note text}))[2],
			'', "$kind: when the standby has gone, the table can be altered");
	});

done_testing();
