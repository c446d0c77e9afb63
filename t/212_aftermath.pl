
# When a holder that was logged ends, the log says which tables were slowed or pruned, and
# what they need.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "snapcache.log_holder_min_duration = 0\nautovacuum = off");
my $table = hot_table($node, 'hot');
my $odd = qq{"a\nLOG:  forged"};
$node->safe_psql('postgres', 'CREATE DATABASE shop');
$node->safe_psql('shop', qq{CREATE SCHEMA "Mail"; CREATE TABLE "Mail".jobs (id int PRIMARY KEY); CREATE TABLE $odd (id int)});

# Only commits make anybody look.
sub log_shows
{
	my ($pattern, $offset) = @_;

	return wait_until(sub { commit_something($node); slurp_file($node->logfile, $offset) =~ $pattern });
}

sub begin_logged
{
	my ($sql) = @_;
	my ($session, $pid) = begin_with($node, $sql);

	log_shows(qr/PID $pid has held back/) or die 'the holder is not logged';
	return ($session, $pid);
}

my ($dump, $dump_pid) = begin_logged(DUMP . 'SELECT');
is_passed($node, $table, $dump_pid, 'a dump');
my ($writer, $pid) = begin_logged('BEGIN; SELECT pg_current_xact_id()');
is_passed($node, $table, $pid, 'a writer');

# Statements that step over dead rows, in a database without the extension
my $app = $node->background_psql('shop');
$app->query_safe(
	qq{INSERT INTO "Mail".jobs SELECT generate_series(1, 60000); DELETE FROM "Mail".jobs;
	   INSERT INTO $odd SELECT generate_series(1, 9000); DELETE FROM $odd; SELECT pg_stat_force_next_flush()});
wait_until(
	sub {
		$app->query_safe(qq{SELECT count(*) FROM "Mail".jobs; SELECT count(*) FROM $odd;} x 5);
		$node->safe_psql('postgres', 'SELECT reason FROM snapcache_advice()') =~ /slowing table "jobs"/;
	});

my $offset = -s $node->logfile;
$dump->quit;
ok(log_shows(qr/session with PID $dump_pid has stopped holding back the cleanup of tables after \d+ s\n.*DETAIL/, $offset),
	'the end of a holder is logged');
like(slurp_file($node->logfile, $offset), qr/DETAIL:  An entry follows for the 1 table/, 'with only the tables of its database');
ok(log_shows(qr/table "public.hot" of database "postgres" was pruned while session with PID $dump_pid held back cleanup\n.*DETAIL:  Pruning removed [23]\d\d row versions/, $offset),
	'and what pruning has removed there');

$offset = -s $node->logfile;
$writer->quit;
ok(log_shows(qr/PID $pid has stopped .*\n.*DETAIL:  Entries follow for the 3 tables/, $offset), 'a writer has held all databases');
ok(log_shows(qr/table "Mail.jobs" of database "shop" was slowed while session with PID $pid /, $offset), 'a slowed table is named');
ok(log_shows(qr/table "public.a\\x0aLOG:  forged"/, $offset) && slurp_file($node->logfile, $offset) !~ /^\s*LOG:  forged/m,
	'a name stays on its line');
ok(log_shows(qr/"public.hot" .* PID $pid .*\n.*\n.*HINT:  It needs no VACUUM or REINDEX/, $offset), 'the pruned table needs nothing');

my ($detail, $commands) = slurp_file($node->logfile, $offset) =~ /"Mail.jobs".*\n.*DETAIL:  (.*)\n.*HINT:  Run: (.*)/;
like($detail, qr/cost about \d+ page reads, and up to \d{3,} for a statement. It now has 60000 dead and 0 live rows/, 'with its cost');
is($commands, 'VACUUM "Mail".jobs; REINDEX INDEX CONCURRENTLY "Mail".jobs_pkey;', 'and what it needs');
$app->quit;
is($node->safe_psql('shop', qq{$commands SELECT pg_total_relation_size('"Mail".jobs') < 100000}), 't', 'which mends it');

($dump, $pid) = begin_logged(DUMP . 'SELECT');
$dump->quit;
log_shows(qr/PID $pid has stopped .*\n.*DETAIL/);
like(slurp_file($node->logfile), qr/PID $pid has stopped .*\n.*DETAIL:  No table was seen to be slowed or pruned/,
	'a harmless holder is called that');

# What is advised for a table in which a holder has kept the rows that this deletes
sub advice_for
{
	my ($name, $delete, $query) = @_;
	my ($holder, $holder_pid) = begin_logged(DUMP . 'SELECT');
	my $session = session($node, "$delete; SELECT pg_stat_force_next_flush()");
	my $entry = qr/"public.$name" .* PID $holder_pid .*\n.*\n.*HINT:  (.*)/;

	wait_until(
		sub {
			$session->query_safe("$query;" x 5);
			$node->safe_psql('postgres', "SELECT 1 FROM snapcache_slowed_tables WHERE relation = '$name'::regclass");
		});

	# A look at the holders must have seen that.
	my ($other) = begin_logged(DUMP . 'SELECT');
	$_->quit for $other, $session, $holder;
	log_shows($entry);
	return (slurp_file($node->logfile) =~ $entry)[0];
}

$node->safe_psql(
	'postgres', q{
	CREATE TABLE large AS SELECT generate_series(1, 100000) AS id, repeat('x', 200) AS pad;
	CREATE INDEX ON large (id);
	ANALYZE large;
	SELECT pg_stat_force_next_flush();
	SELECT pg_stat_reset()});
is(advice_for('large', 'DELETE FROM large WHERE id <= 9000', 'SELECT pad FROM large ORDER BY id LIMIT 1'),
	'It needs no VACUUM or REINDEX.', 'a table whose statistics were reset is not taken to be empty');

$node->safe_psql('postgres', 'CREATE TABLE rooms (id int, EXCLUDE (id WITH =))');
is(advice_for('rooms', 'INSERT INTO rooms SELECT generate_series(1, 60000); DELETE FROM rooms', 'SELECT count(*) FROM rooms'),
	'Run: VACUUM public.rooms; REINDEX INDEX public.rooms_id_excl;', 'no command is advised that core refuses');

done_testing();
