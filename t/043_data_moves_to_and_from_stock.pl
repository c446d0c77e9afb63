
# Data directories and WAL pass between stock and hooked servers, with an
# overflowed transaction open throughout.
#
# needs: stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

# Commit one row, and prepare a transaction with 100 more.
sub write_rows
{
	my ($node, $gid) = @_;

	$node->safe_psql('postgres',
			'BEGIN;'
		  . in_subxacts(100, 'INSERT INTO t VALUES (i)')
		  . "PREPARE TRANSACTION '$gid'; INSERT INTO t VALUES (0)");
	return;
}

sub state_and_rows
{
	my ($node) = @_;

	return $node->safe_psql('postgres',
		'SELECT state, (SELECT count(*) FROM t) FROM snapcache_stats');
}

# Stop one server and start another on its files.
sub hand_over
{
	my ($from, $mode, $to) = @_;

	$from->stop($mode);
	$from->backup_fs_cold('files');
	$to->init_from_backup($from, 'files');
	$to->start;
	return $to;
}

# Stream from a primary with so many rows to a standby in the given state.
sub check_standby
{
	my ($primary, $rows, $standby, $state) = @_;
	my $name = $standby->name;

	$primary->backup($name);
	$standby->init_from_backup($primary, $name, has_streaming => 1);
	$standby->start;

	write_rows($primary, $name);
	$primary->wait_for_catchup($standby);
	$rows += 1;
	is(state_and_rows($standby), "$state|$rows", "$name hides open work");

	$primary->safe_psql('postgres', "COMMIT PREPARED '$name'");
	$primary->wait_for_catchup($standby);
	$rows += 100;
	is(state_and_rows($standby), "$state|$rows", "$name shows its commit");
	served_cleanly($standby) if $state eq 'active';
	$standby->stop;
	return;
}

my $node = new_stock_node('first');
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');
check_standby($node, 0, PostgreSQL::Test::Cluster->new('hooked_standby'),
	'active');
write_rows($node, 'on stock');
is(state_and_rows($node), 'observing|102', 'stock');

$node = hand_over($node, 'fast', PostgreSQL::Test::Cluster->new('second'));
is(state_and_rows($node), 'active|102', 'hooked, after a clean shutdown');

# A standby does not open while a transaction has overflowed.
$node->safe_psql('postgres', "COMMIT PREPARED 'on stock'");
check_standby($node, 202, stock_node('stock_standby'), 'observing');
write_rows($node, 'on hooked');
is(state_and_rows($node), 'active|304', "hooked commits stock's work");
served_cleanly($node);

$node = hand_over($node, 'immediate', stock_node('third'));
is(state_and_rows($node), 'observing|304', 'stock again, after a crash');
$node->safe_psql('postgres', "COMMIT PREPARED 'on hooked'");
is(state_and_rows($node), 'observing|404', "stock commits hooked's work");

done_testing();
