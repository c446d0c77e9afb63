# Logical slots whose snapshots are ahead of the server's.
#
# A new slot waits for the running transactions, and then for those that began
# meanwhile.  Whatever commits during the second wait is visible to its snapshot,
# even a transaction that has yet to end because it waits for a synchronous
# standby.  The server's xmax does not pass that xid until a later one ends.
#
# From 17.12 and the minors of that date on, the slot waits for such a transaction
# too, and its snapshot is never ahead.

package SnapcacheSlot;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use SnapcacheTest;

our @EXPORT = qw(SLOT_SETTINGS overflow_export);

use constant SLOT_SETTINGS => q{
wal_level = logical
synchronous_standby_names = 'absent'
synchronous_commit = local
};

my $TAKE_XID = 'BEGIN; SELECT pg_current_xact_id()::xid';

sub await_row
{
	my ($self, $source) = @_;

	wait_until(sub { $self->{watcher}->query_safe("SELECT EXISTS (SELECT FROM $source)") eq 't' })
	  or die "timed out waiting for a row in $source\n";
	return;
}

# Begin to create a slot with SNAPSHOT 'export' or 'use', in the replication
# connection given, as far as the second wait.  No xid may be running.
sub start
{
	my ($class, $node, $walsender, $action) = @_;
	my ($first, $second, $watcher) = map { session($node, 'SET snapcache.enabled = off') } 1 .. 3;
	my $self = bless { walsender => $walsender, gate => $second, committer => $first, watcher => $watcher },
	  $class;
	my $awaited = q{pg_locks WHERE NOT granted AND transactionid = '%s'};
	my $xid = $first->query_safe($TAKE_XID);

	$self->{pid} = $walsender->query_safe('SELECT pg_backend_pid()');
	$walsender->query_safe('SET lock_timeout = 0');
	$walsender->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY') if $action eq 'use';
	send_query($walsender, "CREATE_REPLICATION_SLOT ${action}_slot TEMPORARY LOGICAL pgoutput (SNAPSHOT '$action')");
	$self->await_row(sprintf $awaited, $xid);
	$xid = $second->query_safe($TAKE_XID);
	$first->query_safe('COMMIT');
	$self->await_row(sprintf $awaited, $xid);
	return $self;
}

# Have the SQL commit without ending, and let the slot take its snapshot.  Returns
# the name of that, if it is exported: until the walsender's next command.
sub finish
{
	my ($self, $sql) = @_;

	send_query($self->{committer}, "SET client_min_messages = error; SET synchronous_commit = on; $sql");
	$self->await_row(q{pg_stat_activity WHERE wait_event = 'SyncRep'});
	$self->{gate}->query_safe('COMMIT');

	my $state = qq{SELECT CASE WHEN state <> 'active' THEN 'ahead' WHEN EXISTS (
			SELECT FROM pg_locks l JOIN pg_stat_activity c ON l.transactionid = c.backend_xid
			WHERE NOT granted AND c.wait_event = 'SyncRep') THEN 'waiting' END
		FROM pg_stat_activity WHERE pid = $self->{pid}};
	wait_until(sub { $self->{state} = $self->{watcher}->query_safe($state) });
	$self->end_commit if !$self->is_ahead;
	return (split /\|/, $self->{walsender}->query_until(qr/pgoutput\n/, ''))[2];
}

sub is_ahead
{
	my ($self) = @_;

	return $self->{state} eq 'ahead';
}

sub end_commit
{
	my ($self) = @_;

	$self->{watcher}->query_safe(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
	$self->{committer}->query_safe('');
	return;
}

# End the transaction that waits, so that the server catches up with the snapshot.
sub release
{
	my ($self) = @_;

	$self->end_commit if $self->is_ahead;
	$_->quit for @$self{qw(committer gate watcher)};
	return;
}

# SQL that runs a statement in more subtransactions than a snapshot can list.  An
# export is then overflowed, which a slot's snapshot never is by itself.
sub overflow_export
{
	my ($node, $statement) = @_;
	my $slots = $node->safe_psql(
		'postgres', q{SELECT sum(setting::int) + 3 FROM pg_settings WHERE name IN
		('max_connections', 'max_prepared_transactions', 'max_worker_processes',
		 'max_wal_senders', 'autovacuum_max_workers', 'autovacuum_worker_slots')});

	return in_subxacts(65 * $slots + 1, $statement);
}

1;
