
# TransactionIdIsInProgress() gives core's answers without ProcArrayLock, and a
# wrong answer is found.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	streaming => 1,
	conf => q{
snapcache.strategy = incremental
snapcache.verify_rate = 0
snapcache.sample = off
});
load_test_module($node);

# VACUUM evaluates the expression of a BRIN index when it summarizes.
$node->safe_psql(
	'postgres', q{
CREATE TABLE t (n int);
CREATE TABLE locked AS SELECT generate_series(1, 3) n;
CREATE TABLE summarized (n int);
CREATE FUNCTION act() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('application_name') = 'vacuum' THEN
		RAISE LOG 'vacuum has xid %', pg_current_xact_id();
		PERFORM pg_advisory_xact_lock(1);
		BEGIN
			INSERT INTO public.t VALUES (0);
			RAISE LOG 'vacuum has a subxid';
			PERFORM pg_advisory_xact_lock(2);
		EXCEPTION WHEN division_by_zero THEN END;
	END IF;
	RETURN 0;
END $$;
CREATE FUNCTION key(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
	'BEGIN RETURN CASE WHEN $1 = 1000 THEN public.act() ELSE 0 END; END';
CREATE INDEX ON summarized USING brin (key(n)) WITH (pages_per_range = 1);
INSERT INTO summarized SELECT generate_series(1, 1000);
});
my $standby = new_standby($node, 'standby');

# This keeps core from answering by RecentXmin.
my $first = $node->safe_psql('postgres',
	q{BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'oldest'});
my $running = "SELECT string_agg(x::text, ' ')
	FROM generate_series($first, pg_snapshot_xmax(pg_current_snapshot())::text::int + 2) x
	WHERE test_in_progress(x)";

sub answers
{
	my ($server, $name, $count, $may_block) = @_;
	my $session = session($server, $running);
	my $expected = uncached($server, $running);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is($may_block ? $session->query_safe($running) : needs_no_lock($server, $session, $running),
		$expected, $server->name . ": $name");
	is(split(' ', $expected) - 3, $count, 'and so many are running') if defined $count;
	$session->quit;
	return;
}

sub check
{
	my ($name, $count, $may_block) = @_;

	commit_something($node);
	$node->wait_for_catchup($standby);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	answers($node, $name, $count, $may_block);
	answers($standby, $name);
	return;
}

my $fail = in_subxacts(3, 'INSERT INTO t VALUES (i); PERFORM 1 / 0');
my @writers = map { open_writer($node, $_) } 0, 5;
check('listed xids', 8);
$writers[1]->query_safe($fail);
$writers[0]->query_safe('ROLLBACK');
check('aborted xids and subxids', 7);

push @writers, open_writer($node, 300);
$writers[2]->query_safe($fail);
$node->safe_psql('postgres', in_subxacts(70, 'INSERT INTO t VALUES (i)'));
check('an unlisted transaction', 308);

$writers[2]->query_safe('COMMIT; BEGIN;' . in_subxacts(300, 'INSERT INTO t VALUES (i)'));
$writers[2]->query_safe(q{PREPARE TRANSACTION 'unlisted'});
check('a prepared one', 308);

my $gate = session($node, 'SELECT pg_advisory_lock(1), pg_advisory_lock(2)');
my $vacuum = session($node, 'SET application_name = vacuum');
send_query($vacuum, 'VACUUM summarized');
$node->wait_for_log(qr/vacuum has xid \d/);
check("a lazy VACUUM's xid", 309);
$gate->query_safe('SELECT pg_advisory_unlock(1)');
$node->wait_for_log(qr/vacuum has a subxid\n/);
check('and its subxid, which is left to core', 310, 1);
$gate->query_safe('SELECT pg_advisory_unlock(2)');
$vacuum->query_safe('SELECT');
check('after the VACUUM', 308);

# This is what it is for.
$writers[1]->query_safe('SELECT FROM locked FOR SHARE');
my $lock = 'SELECT count(*) FROM (SELECT FROM locked FOR SHARE) s';
my $locker = session($node, $lock);
commit_something($node);
$locker->query_safe('BEGIN');
is(needs_no_lock($node, $locker, $lock), 3, 'rows that others have locked are locked');
my $ask = "SELECT test_in_progress($first)";
$locker->query_safe("COMMIT; SET snapcache.enabled = off; BEGIN ISOLATION LEVEL REPEATABLE READ; $ask");
is(needs_no_lock($node, $locker, $ask), 'blocked', 'with the cache off, core answers');
$locker->quit;

# An updater has aborted, but waits for ProcArrayLock to say so.
{
	my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
	my $watch = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	my $sharer = session($node, 'CREATE TABLE shared AS SELECT 0 n; BEGIN; SELECT FROM shared FOR KEY SHARE');
	my $aborter = open_writer($node, 70);
	my $updater = session($node, 'BEGIN; SELECT pg_current_xact_id()');
	my $blocker = session($node);

	# A backend that exits waits for that lock too.
	my ($aborter_waits, $updater_waits) =
	  map { 'SELECT test_is_waiting(' . $_->query_safe('SELECT pg_backend_pid()') . q{, 'ProcArray')} } $aborter, $updater;

	$aborter->query_safe('SAVEPOINT s; UPDATE shared SET n = 1');
	commit_something($node);
	append_to_file($gate, '');
	send_query($blocker, "SELECT test_hold_procarray('$gate')");
	wait_for_file("$gate.paused");
	send_query($aborter, 'ROLLBACK TO s');
	wait_until(sub { $watch->query_safe($aborter_waits) eq 't' });
	send_query($updater, "UPDATE shared SET n = 2 RETURNING n \\g $gate.out\n");

	# After an error it would wait too.
	wait_until(sub { -s "$gate.out" || $watch->query_safe($updater_waits) eq 't' });
	ok(-s "$gate.out", 'a row can be updated while an uncached subxid that updated it is aborting');
	unlink "$gate.paused" or die "could not remove $gate.paused: $!";
	$_->quit for $watch, $sharer, $aborter, $updater, $blocker;
}

$standby->promote;
answers($standby, 'after a promotion', 302, 1);
served_cleanly($_) for $node, $standby;

# No snapshot would show this fault.
$node->safe_psql('postgres',
	q{COMMIT PREPARED 'unlisted'; TRUNCATE summarized; INSERT INTO summarized SELECT generate_series(1, 1000)});
$gate->query_safe('SELECT pg_advisory_lock(1)');
my $offset = -s $node->logfile;
send_query($vacuum, 'VACUUM summarized');
$node->wait_for_log(qr/vacuum has xid \d/, $offset);
my ($hidden) = slurp_file($node->logfile, $offset) =~ /vacuum has xid (\d+)/;
commit_something($node);

my $verified = 'SET snapcache.verify_rate = 1';
is($node->safe_psql('postgres', "$verified; $running"), uncached($node, $running), 'right answers');
is(stats($node)->{state}, 'active', 'pass verification');
$node->safe_psql('postgres',
	q{SELECT test_damage('lost hidden xid', name, size) FROM pg_shmem_allocations
	  WHERE name = 'snapcache shared snapshot'});
is($node->safe_psql('postgres', "$verified; SELECT test_in_progress($hidden)"),
	't', 'a wrong answer is not given when it is verified');
is(stats($node)->{state}, 'suspended', 'and suspends the cache');
like(
	slurp_file($node->logfile, $offset),
	qr/snapshot mismatch.*\n.*Transaction $hidden is in progress/,
	'which is logged');

$_->quit for $gate, $vacuum, @writers;

done_testing();
