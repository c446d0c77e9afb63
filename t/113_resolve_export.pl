
# pg_export_snapshot() writes what it would without resolving, however it is
# called.  A longer list would bring the limit on an export's size nearer.
#
# The exception is a minor that would drop the running xids of a standby's snapshot.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $primary = new_resolve_node('primary');

$primary->safe_psql(
	'postgres', q{
	CREATE FUNCTION stable_export() RETURNS text STABLE LANGUAGE plpgsql
		AS 'BEGIN RETURN pg_export_snapshot(); END';
	CREATE FUNCTION volatile_export() RETURNS text LANGUAGE plpgsql
		AS 'BEGIN RETURN (SELECT pg_export_snapshot()); END';
	CREATE FUNCTION nested_export() RETURNS text STABLE LANGUAGE plpgsql
		AS 'BEGIN RETURN (SELECT stable_export()); END'});

my $standby = new_standby($primary, 'standby');
my $writer = open_writer($primary, 100);
commit_something($primary);
$primary->wait_for_catchup($standby);

my %ways = (
	'a query' => 'SELECT pg_export_snapshot()',
	'a FROM clause' => 'SELECT * FROM pg_export_snapshot()',
	'a cursor' => 'DECLARE c CURSOR FOR SELECT pg_export_snapshot(); FETCH c',
	'a stable function' => 'SELECT stable_export()',
	'its second call' => 'SELECT WHERE stable_export() IS NULL; SELECT stable_export()',
	'a volatile function' => 'SELECT volatile_export()',
	'nested functions' => 'SELECT nested_export()');

# The part of the file that describes the snapshot
sub exported
{
	my ($node, $session, $sql) = @_;
	my $name = $session->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $sql");
	my $text = slurp_file($node->data_dir . "/pg_snapshots/$name");

	$session->query_safe('COMMIT');
	return $text =~ s/.*^(?=xmin:)//msr;
}

for my $node ($primary, $standby)
{
	my $session = session($node);
	my $stock = exported($node, $session, $ways{'a query'});

	like($stock, qr/^sof:1$/m, 'the snapshot is overflowed on the ' . $node->name);
	$session->query_safe(RESOLVE);
	for my $way (sort keys %ways)
	{
		my $text = exported($node, $session, $ways{$way});

		if ($stock =~ /^sof:1\nrec:1$/m)
		{
			like($text, qr/^sof:0\nsxcnt:101$/m, "no xid is dropped from $way");
		}
		else
		{
			is($text, $stock, "the same export from $way");
		}
	}
	unlike($session->query_safe('SELECT test_snapshot_shape()'), qr/overflowed/, 'the next transaction resolves again');
	$session->quit;
}

# As pg_dump does, with a worker that does not resolve
my $exporter = session($standby, RESOLVE . 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $name = $exporter->query_safe('SELECT pg_export_snapshot()');
my $count = 'SELECT count(*) FROM t';

is($standby->safe_psql('postgres', importing($name) . $count), 0, "an importer sees none of the writer's rows");
$writer->query_safe('COMMIT');
$primary->wait_for_catchup($standby);
is($standby->safe_psql('postgres', $count), 101, 'and has marked none of them dead');
$_->quit for $writer, $exporter;

done_testing();
