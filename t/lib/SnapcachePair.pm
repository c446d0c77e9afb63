
# The same steps on a primary and a standby, first without snapcache and then with it.

package SnapcachePair;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

our @EXPORT = qw(on_both_pairs list_table wait_for_removal pause_before_removal create_parent refuses_orphan);

# Calls the function with the primary, a standby with feedback, and "stock" or "snapcache".
sub on_both_pairs
{
	my ($steps) = @_;

	for my $kind ('stock', 'snapcache')
	{
		my $is_stock = $kind eq 'stock';
		my $node = new_prune_node($kind, conf => $is_stock ? "shared_preload_libraries = ''" : '');
		my $standby =
		  $is_stock
		  ? new_standby($node, "${kind}_standby", conf => FEEDBACK . 'max_standby_streaming_delay = 2s')
		  : reporting_standby($node, "${kind}_standby", FEEDBACK);

		$node->poll_query_until('postgres', 'SELECT count(backend_xmin) = 1 FROM pg_stat_replication') or die 'no feedback';
		$steps->($node, $standby, $kind);
		$_->stop('immediate') for $standby, $node;
	}
	return;
}

sub list_table
{
	my ($node, $table) = @_;

	$node->safe_psql('postgres', "SELECT snapcache_prune_add('$table')") if $node->name ne 'stock';
	return;
}

# Until so many versions have gone in all
sub wait_for_removal
{
	my ($node, $table, $count) = @_;

	wait_until(sub { commit_something($node); $node->name eq 'stock' || removed($node, $table) >= $count });
	return;
}

# Have the standby replay the deletion of a row from "jobs", and pause before its removal.
sub pause_before_removal
{
	my ($node, $standby) = @_;
	my $count = sub { $node->name eq 'stock' ? 0 : removed($node, $_[0]) };

	# Another table shows that a worker has heard of all that.
	my $catch_up = sub {
		my $goal = $count->('beacon') + 1;

		$node->safe_psql('postgres', 'INSERT INTO beacon VALUES (1); DELETE FROM beacon');
		wait_for_removal($node, 'beacon', $goal);
		replayed($node, $standby);
	};

	$node->safe_psql('postgres', 'CREATE TABLE IF NOT EXISTS beacon (k int)');
	list_table($node, 'beacon');
	$catch_up->();
	my $hold = session($node, 'BEGIN; DECLARE c CURSOR FOR TABLE jobs FOR UPDATE');
	my $goal = $count->('jobs') + 1;
	$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (1); DELETE FROM jobs');
	$catch_up->();
	$standby->safe_psql('postgres', 'SELECT pg_sleep(0.2); SELECT pg_wal_replay_pause()');
	$hold->quit;

	# With another xid the worker would wait for the standby to replay that.
	wait_until(sub { $node->name eq 'stock' || $count->('jobs') >= $goal });
	commit_something($node);
	return;
}

# A listed table "parent" with one row, whose versions each have a page to themselves
sub create_parent
{
	my ($node) = @_;

	$node->safe_psql(
		'postgres', q{
		CREATE TABLE parent (id int PRIMARY KEY, pad text);
		ALTER TABLE parent ALTER pad SET STORAGE PLAIN;
		CREATE TABLE child (id int REFERENCES parent);
		INSERT INTO parent VALUES (1, repeat('x', 5000))});
	list_table($node, 'parent');
	return;
}

# One test: after a promotion, the reader's snapshot gives that deleted row no child.
# The reader is then ended.
sub refuses_orphan
{
	my ($standby, $reader, $kind) = @_;

	$standby->promote;
	my $snapshot = $reader->query_safe('SELECT pg_export_snapshot()');
	my $writer = session($standby, "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$snapshot'");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	like(error_of($writer, 'INSERT INTO child VALUES (1)'), qr/^40001 /, "$kind: no child of a deleted row is let in");
	$_->quit for $writer, $reader;
	return;
}

1;
