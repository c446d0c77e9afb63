# The advice names a holder in words that a DBA can find it by, and leaves one alone that
# pruning has made harmless.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheHolders;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = holders_node("listen_addresses = '127.0.0.1'\n");

$node->safe_psql('postgres', 'CREATE TABLE jobs (id serial PRIMARY KEY, payload text) WITH (autovacuum_enabled = off)');
my $client = session($node);

# Leave 300 pages of dead versions.
sub fill
{
	$node->safe_psql('postgres',
		"INSERT INTO jobs (payload) SELECT repeat('x', 1000) FROM generate_series(1, 2000); DELETE FROM jobs");
	return;
}

sub advice
{
	my ($role) = @_;

	$client->query_safe('SELECT count(*) FROM jobs;' x 100);
	return as_role($node, $role // 'monitor', 'SELECT reason FROM snapcache_advice()');
}

sub names_holder
{
	my ($pattern, $test) = @_;
	my $advice;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_until(sub { ($advice = advice()) =~ /held back by/ });
	return like($advice, qr/held back by $pattern/, $test);
}

# The dump sees these 30 pages of rows, so they stay.
$node->safe_psql('postgres', "INSERT INTO jobs (payload) SELECT 'a job' FROM generate_series(1, 5000)");
my $dump = open_reader($node, 'postgres', 'dump');
$node->safe_psql('postgres', 'DELETE FROM jobs');
names_holder(qr/process \d+ \(application "dump".*snapcache_prune_add/, 'beside a dump, the step is to list the table');

$client->query_safe('SELECT count(*) FROM jobs; GRANT SELECT ON jobs TO bob; SELECT pg_sleep(0.01);' x 150);
cmp_ok($node->safe_psql('postgres', 'SELECT dead_pages_per_statement FROM snapcache_slowed_tables'),
	'<', 32, "after a change to the table's definition, a statement is charged only its own reads");

$node->safe_psql('postgres', "SELECT snapcache_prune_add('jobs')");
my $advice;

# The same load is going on.
wait_until(
	sub {
		$advice = advice();
		$node->safe_psql('postgres', 'SELECT count(*) FROM snapcache_slowed_tables WHERE dead_pages_per_second > 1500');
	});
unlike($advice, qr/held back/, 'once it is listed, the few pages that remain are no reason to end the dump');
$dump->quit;
$node->safe_psql('postgres', "SELECT snapcache_prune_remove('jobs'); TRUNCATE jobs");

# This ANALYZE lasts for as long as the gate is closed.
$node->safe_psql(
	'postgres', q{
	CREATE FUNCTION slow(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN n; END';
	CREATE TABLE analyzed AS SELECT generate_series(1, 1000) n; CREATE INDEX ON analyzed (slow(n))});
my $gate = close_gate($node);
$node->append_conf('postgresql.conf', "autovacuum = on\nautovacuum_naptime = 1s");
$node->reload;
at_gate($node);
$node->append_conf('postgresql.conf', 'autovacuum = off');
$node->reload;
fill();
names_holder(qr/process \d+ \("autovacuum worker", database "postgres"\)/, 'autovacuum is called that');
like(advice('bob'), qr/held back by process \d+ \(the server's own, database "postgres"\)/, 'and has no empty names for other roles');
$gate->quit;
$node->poll_query_until('postgres', q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'})
  or die 'autovacuum goes on';

# This is the name of a standby that has been given none.
my $standby = feedback_standby($node, 'replica', 'fed');
$standby->append_conf('postgresql.conf', "primary_conninfo = 'application_name=walreceiver host=127.0.0.1 port=" . $node->port . "'");
$standby->restart;
my $report = open_reader($standby, 'postgres', 'report');
$node->poll_query_until('postgres', 'SELECT count(xmin) = 1 FROM pg_replication_slots WHERE active') or die 'no feedback';
fill();
names_holder(qr/a standby \(slot "fed", address "127\.0\.0\.1", process \d+\)/, 'a standby is named by its slot and address');
unlike(advice('bob'), qr/127\.0\.0\.1/, 'whose address other roles are not told');
$_->quit for $report, $client;

done_testing();
