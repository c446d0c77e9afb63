
# A standby's connection does not keep a database from being copied while it is pruned.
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
		my $errors = '';

		$node->safe_psql('postgres', 'CREATE TABLE jobs (k int)');
		list_table($node, 'jobs');
		my $reader = remote_session($node, $standby, DUMP . 'SELECT');
		for (my $i = 1; $i <= 4 && $errors eq ''; $i++)
		{
			$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (1); DELETE FROM jobs');
			wait_for_removal($node, 'jobs', $i);
			$errors = ($node->psql('template1', "CREATE DATABASE copy$i TEMPLATE postgres STRATEGY file_copy"))[2];
		}
		is($errors, '', "$kind: the database is copied");
		$reader->quit;
	});

done_testing();
