
# Transactions that are open on both sides of an xid wraparound.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node', streaming => 1);

$node->safe_psql('postgres', 'CREATE TABLE t (n int)');
jump_to_wraparound($node, 150);
my $standby = new_standby($node, 'standby');

my $look = 'SELECT count(*), pg_current_snapshot() FROM t';
my @sizes = (0, 3, 50, 0, 150, 2, 0, 30, 300, 1);
my $committed = 0;
my @writers;

sub check
{
	my ($name) = @_;

	commit_something($node);
	my $seen = $node->safe_psql('postgres', $look);
	like($seen, qr/^$committed\|/, "rows $name");
	is($seen, uncached($node, $look), "snapshot $name");
	$node->wait_for_catchup($standby);
	is($standby->safe_psql('postgres', 'SELECT count(*) FROM t'),
		$committed, "standby $name");
	return;
}

for my $i (0 .. $#sizes)
{
	push @writers, open_writer($node, $sizes[$i]);
	check("with $i + 1 writers") if $i >= 4 && $i % 2 == 0;
}
is( $node->safe_psql(
		'postgres',
		q{SELECT pg_snapshot_xmin(s) < '4294967296' AND pg_snapshot_xmax(s) > '4294967296'
		  FROM pg_current_snapshot() s}),
	't',
	'the snapshot spans the wraparound');

for my $i (8, 6, 1, 4, 9, 0, 5, 2, 7, 3)
{
	$writers[$i]->query_safe('COMMIT');
	$writers[$i]->quit;
	$committed += $sizes[$i] + 1;
	check("after writer $i");
}

served_cleanly($_) for $node, $standby;

done_testing();
