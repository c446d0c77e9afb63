
# A worker that stalls with an outdated horizon harms nobody.
#
# needs: only-stock injection-points one-run

use strict;
use warnings FATAL => 'all';

use SnapcachePause;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'wal_level = logical');
my $look = 'SELECT count(*), sum(n) FROM hot';

load_test_module($node);
attach_pauses($node);
hot_table($node, $_) for qw(hot parent);
$node->safe_psql('postgres', 'CREATE TABLE child (id int REFERENCES parent)');

sub stall_worker
{
	my ($point, $then) = @_;
	my $pid;

	wait_until(
		sub {
			$pid = $node->safe_psql('postgres', q{UPDATE hot SET n = n WHERE id = 3;
				SELECT pid FROM pg_stat_activity WHERE backend_type = 'snapcache pruner'});
		});
	my $paused = arm($pid, $point);
	$then->() if $then;
	wait_for_file($paused);
	return $paused;
}

# Let the worker finish its round, and stop it at the start of the next.
sub finish_round
{
	my ($paused) = @_;
	my $next = arm($paused =~ /(\d+)\.paused$/, 'surveying');

	resume($paused);
	wait_for_file($next);
	return $next;
}

# The horizon passes a transaction, which then checks a foreign key and finds no gap.
{
	my $session = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; SAVEPOINT s; SET TRANSACTION READ ONLY');
	my $paused = stall_worker('surveying');

	churn($node, 'parent');
	$node->safe_psql('postgres', 'DELETE FROM parent WHERE id = 1');
	$paused = stall_worker('surveyed', sub { resume($paused) });

	$session->query_safe('ROLLBACK TO s; DECLARE c CURSOR FOR SELECT FROM parent WHERE id = 1 FOR KEY SHARE');
	$paused = finish_round($paused);
	like(error_of($session, 'FETCH c'), qr/^40001 .*concurrent (update|delete)/, 'it follows a whole chain to the deletion');
	resume($paused);
	$session->quit;
}

# The exporter is listed but ends before it is looked at; the importer is not listed.
{
	my $other = session($node, DUMP . 'SELECT');
	my $paused = stall_worker('surveying');

	churn($node, 'hot');
	my $expected = $node->safe_psql('postgres', $look);
	my $exporter = session($node, DUMP);
	my $name = $exporter->query_safe('SELECT pg_export_snapshot()');
	churn($node, 'hot');

	$paused = stall_worker('listed', sub { resume($paused) });
	my $importer = session($node, DUMP . "SET TRANSACTION SNAPSHOT '$name'");
	$exporter->query_safe('COMMIT');
	$paused = finish_round($paused);
	is($importer->query_safe($look), $expected, 'an import that overlaps a survey loses no row');
	resume($paused);
	$_->quit for $other, $exporter, $importer;
}

# A new slot hands its xmin to its walsender, after the worker has looked at that.
{
	my $other = session($node, DUMP . 'SELECT');
	my $paused = stall_worker('surveying');
	my $walsender = $node->background_psql('postgres', replication => 'database');
	my $pid = pid_of($walsender);

	churn($node, 'hot');
	my $expected = $node->safe_psql('postgres', $look);
	my $writer = session($node, 'BEGIN; SELECT pg_current_xact_id()');

	# Its snapshot will be as of the first moment with no transaction running.
	send_query($walsender, DUMP . "\nCREATE_REPLICATION_SLOT s LOGICAL pgoutput USE_SNAPSHOT");
	$node->poll_query_until('postgres', "SELECT count(*) = 1 FROM pg_locks WHERE pid = $pid AND NOT granted")
	  or die 'the walsender does not wait';
	kill 'STOP', $pid;
	$writer->query_safe('COMMIT; SELECT pg_log_standby_snapshot()');
	churn($node, 'hot');

	$paused = stall_worker('saw-walsenders', sub { resume($paused) });
	kill 'CONT', $pid;
	$walsender->query_safe('');
	$paused = finish_round($paused);
	is($walsender->query_safe($look), $expected, "a slot's first snapshot loses no row");
	resume($paused);
	$_->quit for $other, $writer, $walsender;
	$node->safe_psql('postgres', q{SELECT pg_drop_replication_slot('s')});
}

# A passed writer commits between the survey and the pruning.
{
	my $expected = $node->safe_psql('postgres', $look);
	my $paused = stall_worker('surveying');
	my $writer = session($node, 'BEGIN; SAVEPOINT s; UPDATE hot SET n = n + 1 WHERE id < 3');

	commit_something($node);
	$paused = stall_worker('surveyed', sub { resume($paused) });
	my $reader = session($node, DUMP . 'SELECT');
	$writer->query_safe('COMMIT');
	$paused = finish_round($paused);
	is($reader->query_safe($look), $expected, "a writer's commit takes no row from a later reader");
	resume($paused);
	$_->quit for $writer, $reader;
}

done_testing();
