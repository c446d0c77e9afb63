# A page or file that cannot be read stops the pruning of its table, and of no other.
# A cancel stops none.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheListing;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('damaged', conf => "autovacuum = off\nautovacuum_naptime = 1h\n");

# The worker is canceled while it is opening a table.  The writer knows that this is listed.
my $writer = session($node, 'UPDATE ' . hot_table($node, 'canceled') . ' SET n = 0');
my $locker = session($node, 'BEGIN; LOCK pg_seclabel');
my $waits = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'snapcache pruner' AND wait_event = 'relation'};
my $dump = reader_in($node);

signal_pruners($node, 'terminate');
$writer->query_safe('UPDATE canceled SET n = n + 1;' x 50);
wait_until(sub { $node->safe_psql('postgres', $waits) });
signal_pruners($node, 'cancel');
$_->quit for $locker, $writer;
is(reason_of($node, 'canceled'), '', 'a cancel pauses no table');
catches_up($node, 'canceled', 100, 'and the next worker does the work');
$dump->quit;

my @broken = qw(damaged no_file no_map);
my %path;
hot_table($node, 'sound');
for my $table (@broken)
{
	hot_table($node, $table);
	$node->safe_psql('postgres', "INSERT INTO $table SELECT generate_series(4, 30); VACUUM $table");
	$path{$table} = $node->data_dir . '/' . $node->safe_psql('postgres', "SELECT pg_relation_filepath('$table')");
}
$node->safe_psql('postgres', 'DELETE FROM damaged WHERE id = 1');
$node->stop;
open my $file, '+<:raw', $path{damaged} or die "$path{damaged}: $!";
print $file "\xff" x 24;
close $file or die "$path{damaged}: $!";
unlink $path{no_file} or die "$path{no_file}: $!";
chmod 0, "$path{no_map}_vm" or die "$path{no_map}_vm: $!";
$node->start;

my $reader = reader_in($node);
$node->safe_psql('postgres', 'SELECT snapcache_prune_remove(t), snapcache_prune_add(t) FROM unnest($${' . join(',', @broken) . '}$$::regclass[]) t');
my $count_errors = sub { scalar(() = slurp_file($node->logfile) =~ /ERROR: +(?:invalid page|could not open file)/g) };
wait_until(sub { churn($node, 'sound'); $count_errors->() >= @broken });
like(reason_of($node, $_), qr/failed to read or prune it/, "a broken table is paused: $_") for @broken;
my $goal = removed($node, 'sound') + 100;
ok(wait_until(sub { churn($node, 'sound'); removed($node, 'sound') >= $goal }), 'another is pruned meanwhile');
is($count_errors->(), scalar @broken, 'and no error is repeated');

$node->safe_psql('postgres', q{DROP TABLE no_file, no_map; TRUNCATE damaged; INSERT INTO damaged SELECT generate_series(1, 3)});
churn($node, 'damaged');
$node->append_conf('postgresql.conf', 'autovacuum_naptime = 1s');
$node->reload;
catches_up($node, 'damaged', 100, 'it is tried again after autovacuum_naptime');
$reader->quit;

done_testing();
