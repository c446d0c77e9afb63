
# Readers on two standbys check their answers while writers and VACUUM run on the primary,
# connections are cut, and processes are killed.  Replay compares each page.
#
# The first standby has a slot and feedback, so none of its queries may be canceled.  The
# second is below it, with no feedback, so that the primary removes what its queries see.
# Those are canceled, but must never get a wrong answer.
#
# The run is measured in removed versions, never in time.  SNAPCACHE_FULL runs more.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheLoad;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $rounds = $ENV{SNAPCACHE_FULL} ? 20 : 2;

# With JIT the readers would take so long that they always held their tables.
my $node = new_prune_node('node', conf => "wal_consistency_checking = heap2\nwal_keep_size = 2GB\nmax_connections = 40\njit = off");
jump_to_wraparound($node, 1500);
create_books($node);
$node->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('first')});
my $first = reporting_standby($node, 'first', FEEDBACK . "primary_slot_name = first\nmax_standby_streaming_delay = 20s");
my $second = reporting_standby($first, 'second', "primary_slot_name = ''\nhot_standby_feedback = off\nmax_standby_streaming_delay = 50ms");
$node->poll_query_until('postgres', 'SELECT count(xmin) = 1 FROM pg_replication_slots') or die 'no feedback';

my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
my %writers = (
	writer => [ 2, TRANSFER . " SELECT transfer(:a, :b, :n);\n\\sleep 3 ms" ],
	undecided => [ 1, TRANSFER . " BEGIN; SELECT transfer(:a, :b, :n, false); ROLLBACK;\n\\sleep 20 ms" ],
	idle_writer => [ 1, "BEGIN; SELECT pg_current_xact_id();\n\\sleep 700 ms\n" . TRANSFER . " SELECT transfer(:a, :b, :n); END;\n\\sleep 700 ms" ],
	vacuum => [ 1, "VACUUM (TRUNCATE off) accounts, counter, parents;\n\\sleep 300 ms" ]);
my %readers = (
	dump => [ 2, DUMP . " SELECT by_seq() AS first \\gset\n\\sleep 400 ms\n SELECT audit(3), 1 / (by_index() = :first)::int; END;" ],
	query => [ 1, "SELECT audit(4); SELECT audit_later();\n\\sleep 200 ms" ],
	parallel => [ 1, "SET $parallel = on; SELECT audit(4);\n\\sleep 200 ms" ],
	point => [ 1, "SELECT expect('a short query', shape, '40 0 40 5 0') FROM books;\n\\sleep 10 ms" ]);

# pgbench goes on after a canceled statement, but not after a lost connection.
my %daring = (
	query => [ 1, 'SELECT audit(5);' ],
	point => $readers{point});

sub wrong_answers
{
	return join "\n", grep { !/conflict with recovery|terminating|could not receive|could not connect/ } split /\n/, errors_of($node, $first, $second);
}

for my $round (1 .. $rounds)
{
	my @writing = start_load($node, %writers);
	my @reading = start_load($first, %readers);
	my @daring = start_load($second, %daring);
	my $exporter = session($first, DUMP);
	my ($name, $seen) = split /\n/, $exporter->query_safe('SELECT pg_export_snapshot(); SELECT by_seq()');
	my $reached = wait_for_removals($node, 1500);
	my $importer = session($first, DUMP . "SET TRANSACTION SNAPSHOT '$name'");

	$exporter->quit;
	$node->safe_psql('postgres', q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE } .
		  (q{backend_type = 'snapcache pruner'}, q{query ^@ 'SET snapcache'}, q{backend_type = 'walsender'})[ $round % 3 ]);
	kill 'TERM', reporter_pid($round % 2 ? $first : $second);
	$reached &&= wait_for_removals($node, 1500);

	ok($reached, "round $round: versions were removed");
	is($importer->query_safe('SELECT by_seq(); SELECT by_index()'), "$seen\n$seen", 'the oldest snapshot has its rows');
	$importer->quit;
	is(aborted_runs(@writing, @reading), '', 'every client has kept going');
	is(conflicts($first), 0, 'with feedback, no query was canceled');
	is($first->safe_psql('postgres', 'SELECT checked > 0, mismatches FROM snapcache_prune_checks()'),
		't|0', 'the standby has checked itself, and found no mismatch');
	$_->{harness}->kill_kill for @reading, @daring;

	$node->stop('immediate');
	$_->{harness}->finish for @writing;
	$second->stop('immediate') if $round % 2;
	last unless is(wrong_answers(), '', 'nobody got a wrong answer');

	$second->start if $round % 2;
	$node->start;
	replayed($node, $first, $second);
	is(final_state($_), final_state($node), $_->name . ' has replayed the same') for $first, $second;
}
cmp_ok(conflicts($second), '>', 0, 'without feedback, queries were in harm\'s way');

done_testing();
