
# Copies of a snapshot share its arrays, and go on saying the same while the
# running xids change.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	conf => q{
snapcache.strategy = incremental
snapcache.verify_rate = 0
snapcache.debug_share_min_xids = 256
max_prepared_transactions = 60
});
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

# 51 xids and 255 subxids
$node->safe_psql('postgres',
	join '',
	map { 'BEGIN;' . in_subxacts(5, 'INSERT INTO t VALUES (i)') . "PREPARE TRANSACTION 'p$_';" } 0 .. 50);
commit_something($node);

my $shares = 'SELECT test_copies_share()';
my $reader = session($node);
is($reader->query_safe($shares), 't', 'copies share');
for my $case ([ 306, 't' ], [ 307, 'f' ])
{
	my ($threshold, $expected) = @$case;

	is($node->safe_psql('postgres', "SET snapcache.debug_share_min_xids = $threshold; $shares"),
		$expected, "306 xids against a threshold of $threshold");
}

$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; COMMIT;' x 100);
is($reader->query_safe($shares), 't', 'also after copies that were never freed');
is($reader->query_safe('BEGIN;' . 'DO $$ BEGIN PERFORM FROM t; END $$;' x 100 . "$shares; COMMIT"),
	't', 'and after many that were');

# Each cursor has one commit more behind it.  There are too many for all to share,
# and the later ones are below the threshold.
$reader->query_safe('SET snapcache.debug_share_min_xids = 60; BEGIN');
my @order = map { $_ * 20 % 51 } 0 .. 50;
for my $i (0 .. 50)
{
	$reader->query_safe("DECLARE c$i CURSOR FOR SELECT count(*) FROM t");
	$node->safe_psql('postgres', "COMMIT PREPARED 'p$order[$i]'");
}
is( $reader->query_safe(join '', map { "FETCH c$_;" } 0 .. 50),
	join("\n", map { 5 * $_ } 0 .. 50),
	'each cursor sees the rows of its own moment');
is($reader->query_safe('COMMIT; SELECT count(*) FROM t'), 255, 'and none is lost');

served_cleanly($node);
$reader->quit;

done_testing();
