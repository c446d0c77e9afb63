# Things that hold back cleanup.

package SnapcacheHolders;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use SnapcacheStock;
use SnapcacheTest;

our @EXPORT = qw(holders_node open_session open_reader feedback_standby as_role);

# A stock primary that can have every kind of holder, with a second database
# "other", the table "t" in both, and the roles alice, bob and monitor.
sub holders_node
{
	my ($conf) = @_;
	my $node = new_stock_node('primary', conf => "wal_level = logical\n" . ($conf // ''));

	$node->safe_psql(
		'postgres', q{
		CREATE DATABASE other;
		CREATE ROLE alice LOGIN;
		CREATE ROLE bob;
		CREATE ROLE monitor IN ROLE pg_read_all_stats});
	$node->safe_psql('other', 'CREATE EXTENSION snapcache');
	$node->safe_psql($_, 'CREATE TABLE t (n int); GRANT ALL ON t TO PUBLIC') for qw(postgres other);
	return $node;
}

# A session of alice's under that application name, after it has run the SQL
sub open_session
{
	my ($node, $database, $name, $sql) = @_;
	my $session = $node->background_psql($database, extra_params => [ '-U', 'alice' ]);

	$session->set_query_timer_restart;
	$session->query_safe("SET application_name = '$name'; $sql");
	return $session;
}

# One that holds a snapshot, by default as pg_dump does
sub open_reader
{
	my ($node, $database, $name, $mode) = @_;

	$mode //= 'REPEATABLE READ READ ONLY';
	return open_session($node, $database, $name, "BEGIN ISOLATION LEVEL $mode; SELECT count(*) FROM t");
}

# A standby that sends feedback, through a new slot if one is named
sub feedback_standby
{
	my ($primary, $name, $slot) = @_;

	# It does not report its queries.
	my $conf = "hot_standby_feedback = on\nwal_receiver_status_interval = 1\nsnapcache.enabled = off\n";

	if ($slot)
	{
		$primary->safe_psql('postgres', "SELECT pg_create_physical_replication_slot('$slot', true)");
		$conf .= "primary_slot_name = $slot\n";
	}
	return new_standby($primary, $name, conf => $conf);
}

sub as_role
{
	my ($node, $role, $sql) = @_;

	return $node->safe_psql('postgres', "SET ROLE $role; $sql");
}

1;
