# A table that finds no room under snapcache.prune_max_tables is reported, and is pruned
# once another has made way.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "snapcache.prune_max_tables = 2\n");

hot_table($node, $_) for qw(first second third fourth);
my $reader = reader_in($node);

for my $table (qw(first second))
{
	churn($node, $table);
	catches_up($node, $table, 100, "the $table table has room");
}
churn($node, 'third');
ok(wait_until(sub { reason_of($node, 'third') =~ /increase "snapcache.prune_max_tables"/ }), 'the view says that the third has none');
like(slurp_file($node->logfile), qr/cannot prune all tables.*\n.*HINT: .*prune_max_tables/, 'and so does the log');

$node->safe_psql('postgres', 'BEGIN; SAVEPOINT s; DROP TABLE first; ROLLBACK TO s; COMMIT');
cmp_ok(removed($node, 'first'), '>=', 100, 'a drop that is rolled back frees no room');
$node->safe_psql('postgres', 'DROP TABLE first');
catches_up($node, 'third', 100, 'the third gets the room of a dropped table');

$reader->quit;
is_pruned($node, 'fourth', 'from a fourth, once no snapshot needs what is known of the others');

like(
	errors_of(
		$node, q{
		CREATE TABLE parts (n int) PARTITION BY LIST (n);
		CREATE TABLE one PARTITION OF parts FOR VALUES IN (1); CREATE TABLE two PARTITION OF parts DEFAULT;
		SELECT snapcache_prune_add('parts')}),
	qr/WARNING: +not all partitions of "parts" can be pruned.*prune_max_tables/s,
	'listing a table that can never fit gives a warning');

done_testing();
