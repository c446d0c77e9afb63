
# A prepared transaction runs on until COMMIT PREPARED, also across restarts.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node');
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $look = 'SELECT count(*), pg_current_snapshot() FROM t';
my $committed = 0;

sub check
{
	my ($name) = @_;
	my $seen = $node->safe_psql('postgres', $look);

	like($seen, qr/^$committed\|/, "rows $name");
	is($seen, uncached($node, $look), "snapshot $name");
	return;
}

for my $stop (undef, 'fast', 'immediate')
{
	my $when = $stop ? "after a $stop shutdown" : 'with no restart';
	my @sizes = (0, 5, 64, 200, 300);

	# Prepared in the opposite order to that of their xids
	my @writers = map { open_writer($node, $_) } @sizes;
	for my $i (reverse 0 .. $#sizes)
	{
		commit_something($node);
		is( $writers[$i]->query_safe(
				"SELECT; PREPARE TRANSACTION 'p$sizes[$i]'; SELECT count(*) FROM t"
			),
			$committed,
			'the backend that prepared no longer sees the rows');
		$writers[$i]->quit;
	}

	if ($stop)
	{
		$node->stop($stop);
		$node->start;
	}
	check("prepared, $when");

	$node->safe_psql('postgres', q{ROLLBACK PREPARED 'p300'});
	for my $size (200, 0, 64, 5)
	{
		$node->safe_psql('postgres', "COMMIT PREPARED 'p$size'");
		$committed += $size + 1;
		check("with $size subxacts committed, $when");
	}
	served_cleanly($node);
}

done_testing();
