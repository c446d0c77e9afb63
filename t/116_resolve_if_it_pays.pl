
# A statement's snapshot is resolved only if the statement stands to gain.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

# Where snapcache makes room in the cache of pg_subtrans, it also finds after a second
# that the lookups here are clustered, and then resolves nothing.  t/115 tests that.
my $node = new_resolve_node('node', conf => 'snapcache.subtransaction_buffers = 0');
my $has_simd = $node->pg_version >= 16;
my $by_gain = RESOLVE . 'SET snapcache.debug_resolve_always = off;';
my $range = 'SELECT sum(v) FROM items WHERE id BETWEEN 1 AND 200';

sub outcome
{
	my ($sql) = @_;

	return outcomes_of($node, sub { $node->safe_psql('postgres', $by_gain . $sql) });
}

$node->safe_psql(
	'postgres', 'CREATE TABLE items (id int PRIMARY KEY, v int);
	INSERT INTO items SELECT generate_series(1, 20000), 0; VACUUM ANALYZE items');
my $writer = open_writer($node, 100);
commit_something($node);
catch_up($node);
is(outcome($range), $has_simd ? 'resolved' : '', 'a range read behind a young overflow');

$node->safe_psql('postgres', in_subxacts(1000, 'INSERT INTO u VALUES (i)') x 70);
commit_something($node);
my ($reads) = subtrans_reads($node, $by_gain . $range);
ok($reads > 0 && $reads < 200, 'a statement reads fewer xids than rows') or diag $reads;
catch_up($node);

my @cases = (
	[ 'a range read', 1, $range ],
	[ 'an update of a range', 1, 'UPDATE items SET v = 1 WHERE id BETWEEN 1 AND 200' ],
	[ 'a point read', 0, 'SELECT v FROM items WHERE id = 1' ],
	[
		'many point reads in a join', 1,
		'SELECT sum(v) FROM generate_series(1, 100) g,
			LATERAL (SELECT v FROM items WHERE id = g OFFSET 0) s'
	],
	[ 'the first row of a range', 0, 'SELECT v FROM items WHERE id > 5 ORDER BY id LIMIT 1' ],
	[ 'one row from a cursor', 0, 'BEGIN; DECLARE c CURSOR FOR TABLE items ORDER BY id; FETCH c' ],
	[ 'an insert', 0, 'INSERT INTO u SELECT generate_series(1, 1000)' ],
	[ 'a sequential scan', $has_simd, 'SELECT sum(v) FROM items' ],
	[ 'COPY', $has_simd, 'COPY items TO STDOUT' ]);

is(outcome($_->[2]), $_->[1] ? 'resolved' : '', $_->[0]) for @cases;
$writer->quit;

done_testing();
