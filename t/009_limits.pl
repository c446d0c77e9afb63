
# When a limit of the incremental strategy is reached it falls back, counts the
# reason, and returns to the fast path unaided.  The rows are right throughout.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	conf => q{
snapcache.strategy = incremental
snapcache.subtrans_map_size = 40kB
});
load_test_module($node);
$node->safe_psql('postgres', 'CREATE TABLE t (n int); CREATE TABLE u (n int)');

my $watch = counter_session($node);

sub look
{
	commit_something($node);
	return $node->safe_psql('postgres',
		'SELECT count(*), test_snapshot_shape() FROM t');
}

# Commit the writers, and check that the fast path is back.
sub finish
{
	my ($rows, @writers) = @_;

	$_->query_safe('COMMIT') for @writers;
	$_->quit for @writers;
	$watch->query_safe('SELECT snapcache_reset()');

	my $writer = open_writer($node, 100);
	is(look(), "$rows|1 xids, 100 subxids, sorted", 'subxids are listed again');
	is(counter($watch, 'fallbacks_unlisted + fallbacks_subtrans + misses'),
		0, 'with no fallback');
	$writer->quit;
	$watch->query_safe('TRUNCATE t');
	return;
}

# One transaction has more subxids than it may list.
my @writers = (open_writer($node, 257));
is(look(), '0|1 xids, 0 subxids, overflowed, sorted', 'too many for one');
is(counter($watch, 'fallbacks_unlisted, fallbacks_subtrans'),
	'1|0', 'is counted, and the map names the parents');

# The map moves past that transaction's xids.
$node->safe_psql('postgres', in_subxacts(12_000, 'INSERT INTO u VALUES (i)'));
is(look(), '0|1 xids, 0 subxids, overflowed, sorted', 'too old for the map');
cmp_ok(counter($watch, 'fallbacks_subtrans'), '>=', 257, 'is counted');
is($node->safe_psql('postgres', 'SELECT count(*) FROM u'),
	12_000, 'the map has not confused the old xids with the new');

# The summaries outlast the pages, and clear the children of other transactions.
$watch->query_safe('TRUNCATE u');
$node->safe_psql('postgres', in_subxacts(12_000, 'INSERT INTO u VALUES (i)'));
$watch->query_safe('SELECT snapcache_reset()');
is($node->safe_psql('postgres', 'SELECT count(*) FROM u'),
	12_000, 'rows from more xids than the map has pages for');
is(counter($watch, 'fallbacks_subtrans'), 0, 'need no pg_subtrans');
finish(258, @writers);

# Subxids pile up in the queue because nothing commits.
@writers = map { open_writer($node, 250) } 1 .. 8;
is(look(), '0|8 xids, 0 subxids, overflowed, sorted', 'the queue is full');
cmp_ok(counter($watch, 'fallbacks_unlisted'), '>', 0, 'is counted');
finish(8 * 251, @writers);

# Subxids pile up in the shared snapshot.
@writers = ();
until (counter($watch, 'fallbacks_unlisted') > 0 || @writers == 27)
{
	my $gid = 'p' . @writers;
	my $writer = open_writer($node, 256);

	# There are not enough connections for all of them.
	if (@writers < 10)
	{
		$writer->query_safe("PREPARE TRANSACTION '$gid'");
		$writer->quit;
	}
	push @writers, $writer;
	commit_something($node);
}
is(counter($watch, 'fallbacks_unlisted'), 1, 'the shared snapshot is full');
is( look(),
	'0|' . @writers . ' xids, 0 subxids, overflowed, sorted',
	'and its readers know');
$watch->query_safe("COMMIT PREPARED 'p$_'") for 0 .. 9;
finish(257 * @writers, @writers[ 10 .. $#writers ]);

# Many subxids, none past core's limit, are left out only while the map has them.
@writers = map { open_writer($node, 60) } 1 .. 5;
is(look(), '0|5 xids, 0 subxids, overflowed, sorted', 'too many to copy');
$node->safe_psql('postgres', in_subxacts(12_000, 'INSERT INTO u VALUES (i)'));
$watch->query_safe('SELECT snapcache_reset()');
is(look(), '0|5 xids, 300 subxids, sorted', 'are copied once they are old');
is(counter($watch, 'fallbacks_subtrans'), 0, 'so pg_subtrans is not read');
finish(5 * 61, @writers);

served_cleanly($node);
$watch->quit;

# No map at all
$node->append_conf('postgresql.conf', 'snapcache.subtrans_map_size = 0');
$node->restart;
$watch = counter_session($node);
@writers = (open_writer($node, 300));
is(look(), '0|1 xids, 0 subxids, overflowed, sorted', 'without a map');
cmp_ok(counter($watch, 'fallbacks_subtrans'), '>=', 300, 'pg_subtrans is used');
finish(301, @writers);
$watch->quit;

done_testing();
