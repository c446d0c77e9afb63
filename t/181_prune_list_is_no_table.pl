# What users do to all of their tables does no harm to the list, nor the list to that.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheListing;
use SnapcachePrune;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "wal_level = logical\n");
my $subscriber = new_stock_node('subscriber');

sub for_each
{
	my ($kind, $command) = @_;

	return errors_of($node, "SELECT format('$command', ${kind}name) FROM pg_${kind}s WHERE schemaname = 'public' \\gexec");
}

$_->safe_psql('postgres', 'CREATE TABLE shared (n int PRIMARY KEY)') for $node, $subscriber;
$node->safe_psql('postgres', 'CREATE PUBLICATION everything FOR ALL TABLES');
$subscriber->safe_psql('postgres',
	"CREATE SUBSCRIPTION s CONNECTION '" . $node->connstr =~ s/'/''/gr . " dbname=postgres' PUBLICATION everything");
$subscriber->wait_for_subscription_sync($node, 's');
$node->safe_psql(
	'postgres', q{
	CREATE UNLOGGED TABLE unlogged (n int);
	SELECT snapcache_prune_add('unlogged'), snapcache_prune_add('shared');
	INSERT INTO shared VALUES (1)});

my $rows = 0;
wait_until(sub { ($rows = $subscriber->safe_psql('postgres', 'SELECT count(*) FROM shared')) || $subscriber->log_contains(qr/ERROR/) });
is($rows, 1, 'listing an unlogged table does not stop a subscription of all tables');
is(listed($subscriber), '', 'and the subscriber has a list of its own');
$subscriber->stop;

$node->safe_psql(
	'postgres', q{
	CREATE ROLE app; CREATE ROLE other; CREATE TABLE mine (n int);
	GRANT CREATE ON SCHEMA public TO app; GRANT ALL ON ALL TABLES IN SCHEMA public TO other});
like(errors_of($node, q{SET ROLE other; INSERT INTO snapcache_prune_list VALUES ('mine')}),
	qr/must be owner of table mine/, "GRANT ON ALL TABLES lets nobody list another's table");
isnt(errors_of($node, 'SET ROLE other; DELETE FROM snapcache_prune_list'), '', 'nor take it off');
like(errors_of($node, 'SET ROLE other; BEGIN; LOCK snapcache_prune_list'),
	qr/permission denied for table pg_/, 'nor lock the catalogs');

is(for_each($_, 'ALTER TABLE %I OWNER TO app'), '', "each $_ is given to a role") for qw(table view);
like(errors_of($node, 'SET ROLE app; CREATE INDEX ON snapcache_prune_list ((relation::oid::int + 1))'),
	qr/cannot create index/, 'which cannot index the list');
is($node->safe_psql('postgres', q{SET ROLE app; SELECT snapcache_prune_add('mine')}), 't', 'and can list its table');
is(listed($node), 'mine shared unlogged', 'the list has what it should');

is(for_each('table', 'DROP TABLE %I CASCADE'), '', 'a script drops all tables');
is($node->safe_psql('postgres', 'TABLE snapcache_prune_list'), '', 'which leaves the list empty');

done_testing();
