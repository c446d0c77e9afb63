
# The xid of a lazy VACUUM is in no snapshot but its own, and there only in
# xmin, whoever scans.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node');

# VACUUM evaluates the expression of a BRIN index when it summarizes, which
# lets us give it an xid and have it take a snapshot when we choose.
$node->safe_psql(
	'postgres', q{
CREATE TABLE t (n int);
CREATE FUNCTION act() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('application_name') = 'vacuum' THEN
		RAISE LOG 'vacuum has xid %', pg_current_xact_id();
		PERFORM pg_advisory_xact_lock(1);
		RAISE LOG 'vacuum sees %', (SELECT pg_current_snapshot());
		PERFORM pg_advisory_xact_lock(2);
	END IF;
	RETURN 0;
END $$;
CREATE FUNCTION key(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
	'BEGIN RETURN CASE WHEN $1 = 1000 THEN public.act() ELSE 0 END; END';
CREATE INDEX ON t USING brin (key(n)) WITH (pages_per_range = 1);
INSERT INTO t SELECT generate_series(1, 1000);
});

my $reader = session($node, 'SELECT pg_advisory_lock(2)');
my $committer = counter_session($node);
my $vacuum = session($node, 'SET application_name = vacuum');

$committer->query_safe('BEGIN; SELECT pg_advisory_xact_lock(1)');
send_query($vacuum, 'VACUUM t');
$node->wait_for_log(qr/vacuum has xid \d/);
my $xmax = $committer->query_safe('SELECT pg_current_xact_id(); COMMIT') + 1;
$node->wait_for_log(qr/vacuum sees \d/);

my $xid = $xmax - 2;
ok($node->log_contains(qr/vacuum sees $xid:$xmax:$/m),
	'VACUUM counts its xid in its own xmin');
is($reader->query_safe('SELECT pg_current_snapshot()'),
	"$xmax:$xmax:", 'others do not');
is(uncached($node, 'SELECT pg_current_snapshot()'),
	"$xmax:$xmax:", 'just as without the cache');

$reader->quit;
$vacuum->query_safe('SELECT');
served_cleanly($node);
$_->quit for $committer, $vacuum;

done_testing();
