
# A standby is promoted when its next xid is the first of a page of pg_subtrans.
# That page is missing only until the xid is assigned.  From then on, lookups
# must find the parents on it.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $primary = new_node('primary', streaming => 1, conf => 'log_statement = none');
load_test_module($primary);
$primary->safe_psql('postgres', 'CREATE TABLE t (n int)');

my $node = new_standby($primary, 'standby', conf => 'snapcache.subtrans_map_size = 0');

$primary->safe_psql(
	'postgres', q{
	SET synchronous_commit = off;
	DO $$ BEGIN WHILE txid_current() < 2046 LOOP COMMIT; END LOOP; END $$});
commit_something($primary);
$primary->stop;
$node->promote;
is($node->safe_psql('postgres', 'SELECT pg_current_snapshot()'),
	'2048:2048:', 'the next xid begins a page');

my $count = 'SELECT count(*) FROM t';
my $writer = open_writer($node, 300);
commit_something($node);

my $reader = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
like($reader->query_safe('SELECT test_snapshot_shape()'),
	qr/overflowed/, 'a snapshot needs that page');
$writer->query_safe('COMMIT');
is($reader->query_safe("$count; COMMIT"), 0, 'and sees no subtransaction that committed later');
is($reader->query_safe($count), 301, 'the next one sees them all');

served_cleanly($node);
$_->quit for $writer, $reader;

done_testing();
