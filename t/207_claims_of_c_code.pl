
# Beside an old writer, only its date shows that a reader who has called C code can't
# have seen a row that was deleted before.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $table = hot_table($node, 'hot');
$node->safe_psql('postgres', q{CREATE EXTENSION fuzzystrmatch; CREATE TABLE t (n int)});
my $standby = reporting_standby($node, 'standby', FEEDBACK);
my $writer = open_writer($node, 0);

for my $server ($node, $standby)
{
	my $late = 'late_' . $server->name;

	$node->safe_psql('postgres', "CREATE TABLE $late (n int); INSERT INTO $late VALUES (1); DELETE FROM $late");
	is_pruned($node, $table, 'a writer');
	replayed($node, $standby);
	$standby->safe_psql('postgres', 'SELECT pg_sleep(0.6)');
	my $caller = session($server, DUMP . 'SELECT soundex(current_user); SELECT');
	is_pruned($node, $table, 'a reader that has called C code');
	$node->safe_psql('postgres', "SELECT snapcache_prune_add('$late')");
	for (1 .. 30)
	{
		pruning_outcome($node, $table);
		last if removed($node, $late) == 1;
		give_time($node);
	}
	is(removed($node, $late), 1, 'it keeps no row that was deleted before it began');
	keeps_rows($node, $standby, $caller, "SELECT count(*) FROM $late", 0, 'that reader');
}
$writer->quit;

done_testing();
