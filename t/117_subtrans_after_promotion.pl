
# A standby is promoted after its next xid has passed pages of pg_subtrans that
# replay never made.  They are made before anybody can need them.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $per_page = 2048;

sub new_primary
{
	my ($name) = @_;
	my $node = new_resolve_node($name, conf => 'shared_buffers = 64MB');

	$node->safe_psql('postgres', 'CREATE UNLOGGED TABLE silent (n int)');
	return $node;
}

# Commit a transaction that leaves the next xid so far before the end of a page.
sub approach_page
{
	my ($node, $distance) = @_;

	$node->safe_psql('postgres',
		"SELECT test_waste_xids(((2 * $per_page - $distance - 1 - txid_current() % $per_page) % $per_page)::int)");
	commit_something($node);
	return;
}

# Take xids of which only a checkpoint tells the standbys, and then fail.
sub crash_ahead
{
	my ($primary, $xids, @standbys) = @_;
	my $silent = session($primary, "BEGIN; SELECT txid_current(); SELECT test_waste_xids($xids)");

	$primary->safe_psql('postgres', 'CHECKPOINT');
	$primary->wait_for_catchup($_) for @standbys;
	$primary->stop('immediate');
	$silent->quit;
	return;
}

# The output of some SQL, or its error
sub answer
{
	my ($node, $sql) = @_;

	return join '', ($node->psql('postgres', $sql))[ 1, 2 ];
}

my $in_savepoint = 'BEGIN; SAVEPOINT s; INSERT INTO u VALUES (1); COMMIT;';
my $count = 'SELECT count(*) FROM u';

# Several pages are missing, and the page before them holds parents.
my $primary = new_primary('primary');
my $standby = new_standby($primary, 'standby');
my $cold = new_standby($primary, 'cold', conf => 'hot_standby = off');

approach_page($primary, 200);
$primary->safe_psql('postgres',
	'BEGIN;' . in_subxacts(70, 'INSERT INTO t VALUES (i)') . q{PREPARE TRANSACTION 'p'});
my $writer = open_writer($primary, 70);
commit_something($primary);
$primary->wait_for_catchup($standby);

my $reader = session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
$writer->query_safe('COMMIT');
$writer->quit;

my $connected = $standby->background_psql('postgres', on_error_stop => 0);
$connected->query('SELECT');

# Far more xids than a standby can keep track of
crash_ahead($primary, 20 * $per_page, $standby, $cold);
$standby->promote;

is($connected->query("$in_savepoint $count") . $connected->{stderr},
	1, 'a session from before the promotion writes first under a savepoint');
$connected->quit;
is(answer($standby, "INSERT INTO u VALUES (2); $count"), 2, 'an overflowed snapshot finds new rows');
is(answer($standby, 'SELECT count(*) FROM t'), 71, 'and not those of a prepared transaction');
is($reader->query_safe('SELECT count(*) FROM t'), 0, 'a snapshot from before still finds the parents of subxids');
$reader->quit;
like(
	answer($standby, RESOLVE . "$count;" x 30 . 'SELECT test_snapshot_shape()'),
	qr/ 70 subxids$/,
	'it can be resolved, which reads every page');
is(answer($standby, q{COMMIT PREPARED 'p'; SELECT count(*) FROM t}), 141, 'no row was marked dead');
$standby->stop;

# Without hot standby, replay leaves pg_subtrans alone.
$cold->promote;
$cold->poll_query_until('postgres', 'SELECT true') or die 'no promotion';
is(answer($cold, "$in_savepoint $count"), 1, 'a standby that took no connections');
$cold->stop;

# Only the record of a prepared transaction tells of its subxids.  The startup
# process itself needs their page.
$primary = new_primary('preparer');
$standby = new_standby($primary, 'heir');
approach_page($primary, 5);
$primary->safe_psql('postgres',
		'BEGIN; INSERT INTO t VALUES (0);'
	  . in_subxacts(10, 'INSERT INTO silent VALUES (i)')
	  . q{PREPARE TRANSACTION 'p'});
$primary->wait_for_catchup($standby);
$primary->stop('immediate');
$standby->promote;
is(answer($standby, "$in_savepoint COMMIT PREPARED 'p'; SELECT count(*) FROM t"),
	1, 'subxids that only a prepared transaction lists');
$standby->stop;

# The first page after a wraparound
$primary = new_primary('wrapping');
jump_to_wraparound($primary, 1000);
$standby = new_standby($primary, 'wrapped');
crash_ahead($primary, 1100, $standby);
$standby->promote;
is(answer($standby, "$in_savepoint SELECT xmin::text::bigint < $per_page FROM u"), 't', 'across a wraparound');

done_testing();
