
# With the cache at work, snapcache_advice() reports what is being saved.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheTest;
use Test::More;

my $node = new_node('hooked', conf => 'snapcache.verify_rate = 0.01');
create_items($node);
load_test_module($node);

my $advice = advice($node);
is($advice->{worthwhile}, '', 'no verdict without load');
like($advice->{reason}, qr/^Sampling has just begun/, 'and it says why');

my $writer = open_writer($node, 100);
churn($node, 0);

# Two statements in a round
$advice = advice_after($node,
	reads(3000, 'INSERT INTO t VALUES (i); IF i % 2 = 0 THEN COMMIT; END IF;')
);
like($advice->{reason}, qr/^The cache is saving/, 'a verdict after load');
ok($advice->{statements} >= 6000 && $advice->{statements} < 6100,
	'each statement is counted once')
  or diag explain $advice;
is($advice->{overflowed_share}, 1, "it describes a stock server's snapshots");
if (incremental())
{
	cmp_ok(abs($advice->{scans_per_statement} - 0.25),
		'<', 0.02, 'the scan after each commit was avoided');
	cmp_ok($advice->{subtrans_lookups_per_statement},
		'>', 0, 'and so were lookups in pg_subtrans');
}
else
{
	cmp_ok($advice->{scans_per_statement},
		'<', 0.02, 'a lone client has to scan for itself');
	is($advice->{saving_subtrans}, 0, 'and to look in pg_subtrans');
}
served_cleanly($node);

# The session's next sample is most likely a thousand statements away.
my $busy = session($node);
for my $round (1 .. 3)
{
	$busy->query_safe(
		'DO $$ BEGIN FOR i IN 1..70000 LOOP PERFORM; END LOOP; END $$');
	$node->safe_psql('postgres', 'SELECT snapcache_reset()');
	$busy->query_safe(reads(400));
	like(
		advice($node)->{reason},
		qr/^The cache is saving/,
		'after a reset, a little load is enough');
}
$busy->quit;

like(
	uncached($node, 'SELECT worthwhile, reason FROM snapcache_advice()'),
	qr/^\|Nothing is being saved, because snapcache.enabled is off\./,
	'no verdict while disabled');

# Make the next verification fail.
my $damager = session($node, 'SET snapcache.verify_rate = 1');
$damager->query_safe(
	q{SELECT test_damage('lost xid', name, size) FROM pg_shmem_allocations
	  WHERE name = 'snapcache shared snapshot'});
$node->safe_psql('postgres', 'SET snapcache.verify_rate = 1; SELECT 1');
$advice = advice($node);
is($advice->{worthwhile}, '', 'no verdict while suspended');
like($advice->{reason}, qr/is suspended.*server log has the cause/, 'and it says why');

$node->safe_psql('postgres', 'UPDATE items SET v = v + 1;' x 50);
wait_until(
	sub {
		$node->safe_psql('postgres', 'SELECT sum(v) FROM items;' x 16);
		$advice = advice($node);
		$advice->{reason} =~ /Dead row versions/;
	});
like($advice->{reason}, qr/is suspended/, 'a slowed table does not hide that');
$damager->quit;
$writer->quit;

$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->restart;
like(
	($node->psql('postgres', 'SELECT snapcache_advice()'))[2],
	qr/must be loaded via "shared_preload_libraries"/,
	'an error names the setting when not preloaded');

done_testing();
