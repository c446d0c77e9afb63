
# Before 17, the cache of pg_subtrans grows and shrinks with what pays, and loses
# no page on the way.
#
# needs: only-stock one-run before-pg17

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;
use Time::HiRes qw(sleep);

my $node = new_resolve_node(
	'node',
	conf => q{
snapcache.subtransaction_buffers = 8MB
log_min_messages = debug1
autovacuum = off
});

my $log_start = 0;

sub buffers
{
	return (32, slurp_file($node->logfile, $log_start) =~ /snapcache lets pg_subtrans use (\d+) buffers/g)[-1];
}

# Run the SQL until the number of buffers meets the condition.  Return that number.
sub run_until
{
	my ($sql, $condition) = @_;

	for (1 .. 5 * $PostgreSQL::Test::Utils::timeout_default)
	{
		$node->safe_psql('postgres', $sql);
		last if $condition->(buffers());
		sleep 0.2;
	}
	return buffers();
}

sub scans
{
	my ($table, $rounds) = @_;

	return "SELECT count(*) FROM generate_series(1, $rounds) g,
		LATERAL (SELECT FROM $table WHERE n + g > 0 OFFSET 0) s";
}

# Have the writer add rows to t, each with a page of pg_subtrans to itself.
sub fill_pages
{
	my ($writer, $pages) = @_;

	$writer->query_safe(in_subxacts($pages, 'INSERT INTO t VALUES (i); PERFORM test_waste_xids(2048)'));
	$node->safe_psql('postgres', 'INSERT INTO u SELECT generate_series(1, 500)');
	return;
}

$node->safe_psql('postgres', 'CREATE INDEX ON u (n); CREATE TABLE in_order (n int); CREATE INDEX ON in_order (n)');

my $count = 'SELECT count(*) FROM t';
my $watch = session($node, q{BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT test_is_waiting(0, '')});
my $writer = open_writer($node, 70);
commit_something($node);
$node->safe_psql('postgres', $count);
is(buffers(), 32, 'a young overflow needs no more buffers');

$writer->query_safe('SELECT test_waste_xids(300 * 2048)');
$writer->query_safe(
	in_subxacts(40, 'INSERT INTO in_order SELECT generate_series(1, 100); PERFORM test_waste_xids(2048)'));
commit_something($node);
$node->safe_psql(
	'postgres', q{DO $$ BEGIN WHILE clock_timestamp() < now() + '3s' LOOP
	PERFORM count(*) FROM in_order; END LOOP; END $$});
unlike(slurp_file($node->logfile), qr/lets pg_subtrans use/, 'scans in order get none, however old the overflow');

is( outcomes_of(
		$node,
		sub {
			resolving(
				$node, 'SET snapcache.debug_resolve_always = off; SET enable_seqscan = off;
				SELECT count(*) FROM in_order WHERE n > 0');
		}),
	'',
	'nor do such lookups pay for resolving') if $node->pg_version < 16;

fill_pages($writer, 40);
my $scanner = $node->background_psql('postgres', on_error_stop => 0);
my $scanner_pid = $scanner->query_safe('SELECT pg_backend_pid()');
send_query($scanner, "DO 'BEGIN LOOP PERFORM count(*) FROM t; END LOOP; END'");
ok(wait_until(sub { buffers() > 32 }), 'scattered lookups are given some, even in a procedure that runs alone');

# These pages stay dirty, and are more than one review writes.
fill_pages($writer, 400);
$node->safe_psql('postgres', "SELECT pg_cancel_backend($scanner_pid)");
$scanner->quit;
cmp_ok(run_until(scans('u', 100), sub { $_[0] < 400 }),
	'<', 400, 'they are taken back if lookups keep to a few pages');
is(($node->psql('postgres', $count))[1], 0, 'no page is lost meanwhile');
is(run_until(scans('u', 100), sub { $_[0] == 32 }), 32, 'in the end all of them are');

my ($holder, $reviewer, $reader) = map { session($node, 'SELECT') } 1 .. 3;
my $pid = $reader->query_safe('SELECT pg_backend_pid()');

fill_pages($writer, 200);
cmp_ok(run_until(scans('t', 20), sub { $_[0] > 640 }), '>', 640, 'scattered lookups get all that they need');
cmp_ok((subtrans_reads($node, scans('t', 20), 'blks_read'))[0], '<', 1000, 'and read no page twice');

# A reader keeps the lock from a writer, which here is the next review.
my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
my $enlarged = buffers();

append_to_file($gate, '');
send_query($holder, "SELECT test_hold_subtrans('$gate')");
wait_until(sub { $reviewer->{stdin} .= "SELECT;\n"; $reviewer->{run}->pump_nb; -e "$gate.paused" });
ok(blocks_on($watch, $reader, $pid, 'SELECT;', 'SubtransSLRU'), 'a new statement lets a waiting writer go first');
sleep 0.6;
unlink "$gate.paused" or die "could not remove $gate.paused: $!";
$_->query_safe('') for $holder, $reviewer, $reader;
cmp_ok(buffers(), '<', $enlarged, 'after a long wait the buffers are given up');

$writer->query_safe('COMMIT');
$_->quit for $writer, $watch, $holder, $reviewer, $reader;
is($node->safe_psql('postgres', $count), 711, 'no row was marked dead');

# The restart forgets that a trial has failed.
$node->safe_psql('postgres', 'TRUNCATE t');
$node->restart;
$log_start = -s $node->logfile;
$writer = open_writer($node, 70);
$writer->query_safe('SELECT test_waste_xids(1100 * 2048)');
fill_pages($writer, 100);
is(run_until(scans('t', 50), sub { $_[0] > 32 }), 512, 'a part of more pages than fit is given a trial');
is(run_until('SELECT', sub { $_[0] == 32 }), 32, 'idle buffers are given up while the overflow lasts');
$writer->quit;

done_testing();
