
# Every kind of caller is served, and the incremental strategy does not scan.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	conf => q{
autovacuum = on
autovacuum_naptime = 1s
log_autovacuum_min_duration = 0
});
$node->safe_psql(
	'postgres', q{
CREATE TABLE t (n int);
CREATE TABLE accounts (id int PRIMARY KEY, v int);
INSERT INTO accounts SELECT generate_series(0, 999), 0;
});
my $writer = open_writer($node, 100);

my $update = 'UPDATE accounts SET v = v + 1 WHERE id = :client_id';
$node->safe_psql('postgres', 'SELECT snapcache_reset()');
$node->pgbench(
	'--no-vacuum --client=6 --transactions=200',
	0,
	[qr{processed: 1200/1200}],
	[],
	'mixed load',
	{
		'017_read' => 'SELECT sum(v) FROM accounts',
		'017_write' => "$update;",
		'017_abort' => "BEGIN;\n$update;\nROLLBACK",
		'017_savepoint' =>
		  "BEGIN ISOLATION LEVEL REPEATABLE READ;\nSAVEPOINT s;\n$update;\n"
		  . "ROLLBACK TO s;\n$update;\nCOMMIT",
		'017_serializable' =>
		  "BEGIN ISOLATION LEVEL SERIALIZABLE;\nSELECT count(*) FROM t;\nCOMMIT",
		'017_two_phase' => "BEGIN;\n$update;\nPREPARE TRANSACTION ':client_id';\n"
		  . "COMMIT PREPARED ':client_id'",
		'017_catalog' => "CREATE TEMPORARY TABLE x ();\nDROP TABLE x",
	});
$node->wait_for_log(qr/automatic (vacuum|analyze) of table "postgres.public.accounts"/);

my $stats = stats($node);
cmp_ok($stats->{invalidations}, '>', 500, 'many xids ended');
if (incremental())
{
	is($stats->{misses}, 0, 'and nobody scanned');
}
else
{
	cmp_ok($stats->{hits}, '>', $stats->{misses}, 'and most snapshots were hits');
}

served_cleanly($node);
$writer->quit;

done_testing();
