
# A note relaxes only the record that it was logged for.  Here each note is false, and the
# record is one of core's that removes a row which a query on the standby sees.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => 'autovacuum = off');
$node->safe_psql('postgres',
	"CREATE FUNCTION test_log_note(regclass, int, xid) RETURNS void AS '$ENV{SNAPCACHE_TEST_MODULE}' LANGUAGE C");
my $standby = reporting_standby($node, 'standby', 'max_standby_streaming_delay = 0');
my $serial = 0;

# Takes the arguments of each note, and what happens before the record.
sub fate_of_query
{
	my ($notes, $meanwhile) = @_;
	my $table = 'full' . ++$serial;
	my $before = conflicts($standby);

	$node->safe_psql(
		'postgres', qq{
		CREATE TABLE $table (pad text);
		ALTER TABLE $table ALTER pad SET STORAGE PLAIN;
		INSERT INTO $table VALUES (repeat('x', 8000))});
	my $reader = remote_session($node, $standby, DUMP . 'SELECT');
	my $updater = $node->safe_psql('postgres', "DELETE FROM $table RETURNING xmax");
	$node->safe_psql('postgres', "SELECT test_log_note('$table', " . s/updater/$updater/r . ')') for @$notes;
	replayed($node, $standby);
	$meanwhile->() if $meanwhile;
	$node->safe_psql('postgres', "TABLE $table");
	replayed($node, $standby);

	my $fate = conflicts($standby) > $before ? 'canceled' : $reader->query_safe("SELECT count(*) || ' rows' FROM $table");
	$reader->{run}->kill_kill;
	return $fate;
}

my $fitting = q{0, 'updater'};
is(fate_of_query([$fitting]), '0 rows', 'a note that fits is believed');
is(fate_of_query([ $fitting, '0, NULL' ]), 'canceled', 'one that has been revoked is not');
is(fate_of_query([q{1, 'updater'}]), 'canceled', 'nor one for another page');
is(fate_of_query([q{0, (updater - 1)::text::xid}]), 'canceled', 'nor one that does not cover all that has gone');
is(fate_of_query([$fitting], sub { $node->stop('immediate'); $node->start }), 'canceled', 'nor one from before a crash');

done_testing();
