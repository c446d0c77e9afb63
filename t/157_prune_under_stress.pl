
# Readers of each kind and long statements check their answers while writers, VACUUM, DDL
# and amcheck run, and the worker and the server are killed.  A standby without snapcache
# replays it all and compares each page, and the directory then opens without snapcache.
#
# The run is measured in removed versions, never in time.  SNAPCACHE_FULL runs more.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheLoad;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;
use Time::HiRes qw(usleep);

my $rounds = $ENV{SNAPCACHE_FULL} ? 30 : 3;
my $repeatable = 'BEGIN ISOLATION LEVEL REPEATABLE READ';

my $node = new_prune_node('node', conf => <<'CONF');
wal_consistency_checking = heap2
wal_keep_size = 2GB
max_connections = 40
CONF
my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
jump_to_wraparound($node, 1500);
create_books($node);

# It follows only between the rounds, or no old writer would be passed.
my $standby = new_standby($node, 'standby', conf => "shared_preload_libraries = ''");
$standby->stop;

my $transfer = TRANSFER;

# Single statements that must be passed, and that outlast those which are not
my %long = (
	long_update => 'UPDATE orders SET shape = (SELECT shape FROM books) WHERE (SELECT pg_sleep(1) IS NOT NULL);',
	long_block => q{DO $$ DECLARE seen int := 0; latest int;
		BEGIN
			INSERT INTO visits VALUES (1);
			FOR i IN 0..4 LOOP
				latest := audit_afresh(0.05 * 2 ^ i);
				PERFORM expect('the order of snapshots', latest >= seen, true);
				seen := latest;
			END LOOP;
		END $$;},
	long_report => q{SELECT expect('a report',
		concat_ws(' ', count(*), sum(balance), bool_and(audit_afresh(0.025) >= (SELECT n FROM counter)), (SELECT shape FROM books)),
		'40 0 t 40 0 40 5 0') FROM accounts;});
my %scripts = (
	(map { $_ => [ 1, $long{$_} ] } keys %long),
	writer => [ 3, "$transfer SELECT transfer(:a, :b, :n);\n\\sleep 2 ms" ],
	undecided => [ 1, "$transfer BEGIN; SELECT transfer(:a, :b, :n, false); ROLLBACK;\n\\sleep 20 ms" ],
	idle_writer => [ 1, "BEGIN; SELECT pg_current_xact_id();\n\\sleep 400 ms\n$transfer SELECT transfer(:a, :b, :n); END;\n\\sleep 300 ms" ],
	old_writer => [ 1, "$repeatable; INSERT INTO visits VALUES (1);\n\\sleep 300 ms\nSELECT audit(3); SELECT adopt(); END;" ],
	dump => [ 2, DUMP . " SELECT by_seq() AS first \\gset\n\\sleep 300 ms\n SELECT audit(5), 1 / (by_index() = :first)::int; END;" ],
	query => [ 1, 'SELECT audit(10); SELECT audit_later();' ],
	parallel => [ 1, "SET $parallel = on; SELECT audit(10);" ],
	cursor => [ 1, "BEGIN; DECLARE c CURSOR FOR SELECT audit(1);\n" . "\\sleep 60 ms\nSELECT audit(0);\n" x 5 . 'FETCH c; END;' ],
	adopter => [ 1, "$repeatable; SELECT; SAVEPOINT s; SET TRANSACTION READ ONLY;\n\\sleep 100 ms\nROLLBACK TO s; SELECT adopt(); END;" ],
	vacuum => [ 1, "VACUUM accounts, counter, parents;\n\\sleep 200 ms" ]);

# Wait until each long statement has been passed, and has come to its end.  Returns
# those that have not.
sub wait_for_long_statements
{
	my $watch = session($node);
	my %awaited = map { $_ => '' } keys %long;

	my $look = sub {
		for (split /\n/, $watch->query_safe(q{
			SELECT application_name, query_start, pid IN (SELECT pid FROM snapcache_holders WHERE pruning_passes)
			FROM pg_stat_activity WHERE state = 'active'}))
		{
			my ($name, $start, $is_passed) = split /\|/;

			next unless exists $awaited{$name};
			$awaited{$name} ||= $start if $is_passed eq 't';
			delete $awaited{$name} if $awaited{$name} && $awaited{$name} ne $start;
		}
	};
	my $ended = wait_until(sub { usleep(100_000); $look->(); errors_of($node) || !%awaited });

	$watch->quit;
	return join ' ', sort(keys %awaited), $ended ? () : '(timed out)';
}

for my $round (1 .. $rounds)
{
	my @runs = start_load($node, %scripts);
	my $exporter = session($node, DUMP);
	my ($name, $seen) = split /\n/, $exporter->query_safe('SELECT pg_export_snapshot(); SELECT by_seq()');
	my $reached = wait_for_removals($node, 2000);
	my $importer = session($node, DUMP . "SET TRANSACTION SNAPSHOT '$name'");

	$exporter->quit;
	$node->safe_psql('postgres',
		q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'snapcache pruner'})
	  if $round % 3 == 2;
	$node->psql('postgres', $_) for 'CREATE INDEX ON accounts (balance)', 'DROP INDEX accounts_balance_idx',
	  $round % 3 ? 'REINDEX TABLE parents' : 'VACUUM FULL accounts',
	  q{SELECT bt_index_check('accounts_pkey', true), bt_index_check('accounts_tag_idx', true)};
	$reached &&= wait_for_removals($node, 2000);

	ok($reached, "round $round: versions were removed");
	is(wait_for_long_statements(), '', 'long statements were passed');
	is($importer->query_safe('SELECT by_seq(); SELECT by_index()'), "$seen\n$seen", 'the oldest snapshot has its rows');
	$importer->quit;
	is(aborted_runs(@runs), '', 'every client has kept going');
	is($node->safe_psql('postgres', 'SELECT checked > 0, mismatches FROM snapcache_prune_checks()'),
		't|0', 'pruning has checked itself, and found no mismatch');
	last unless is(errors_of($node), '', 'nobody got an error');

	$node->stop('immediate');
	$_->{harness}->finish for @runs;
	$node->start;
	$standby->start;
	$node->wait_for_catchup($standby);
	is(final_state($standby), final_state($node), 'the standby has replayed the same');
	$standby->stop;
}

$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->stop('immediate');
$node->start;
like(final_state($node), qr/^\w{32}\|t\|t\|0\|0$/, 'the directory opens without snapcache, whole and with no orphan');
is($node->safe_psql('postgres', 'VACUUM FREEZE; SELECT pg_current_xact_id() > 4294967296::text::xid8'),
	't', 'and has been through a wraparound');

done_testing();
