# The generator's steps that begin and end transactions and savepoints.
#
# While a standby's client is in a transaction, a snapshot of the same age is
# kept on the primary, so that replay meets no conflict.  No such snapshot can
# be had while the standby takes crashed xids for running, so then its clients
# run single statements only.

package SnapcacheGenerator::Transactions;

use strict;
use warnings FATAL => 'all';

use List::Util qw(min);
use SnapcacheTwins;

my $MAX_PREPARED = 4;

sub forget_transaction
{
	my ($self, $client) = @_;
	my $xact = delete $client->{xact} or return 1;

	$self->release_keys($xact);
	ask($client->{keeper}, 'COMMIT') if $client->{keeper};
	return 1;
}

# Options: "level"; "sql", if not a plain BEGIN; "keeper_sql", likewise for the
# snapshot that is kept on the primary; "read_only".
sub do_begin
{
	my ($self, $client, %options) = @_;
	my @levels = ('READ COMMITTED', 'REPEATABLE READ');

	if ($client->{standby})
	{
		return 0 if $self->{crashed_xids};
		$client->{keeper} //= connect_twins($self->{primaries});
		ask($client->{keeper},
			$options{keeper_sql} // 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_snapshot()');
	}
	else
	{
		push @levels, 'READ COMMITTED', 'SERIALIZABLE';
	}

	my $level = $options{level} // $self->pick(@levels);
	$client->{xact} = {
		depth => 0,
		keys => [],
		cursors => [],
		level => $level,
		read_only => $client->{standby} || $options{read_only}
	};
	return $self->execute($client, $options{sql} // "BEGIN ISOLATION LEVEL $level");
}

sub do_rollback_to
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};

	return 0 if $xact->{depth} == 0;
	$xact->{depth} = 1 + $self->random($xact->{depth});
	$xact->{failed} = 0;
	$xact->{cursors} =
	  [ grep { $_->{depth} < $xact->{depth} } @{ $xact->{cursors} } ];
	return $self->execute($client, "ROLLBACK TO s$xact->{depth}");
}

sub do_release
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};

	return 0 if $xact->{depth} == 0;
	$xact->{depth} = $self->random($xact->{depth});
	$_->{depth} = min($_->{depth}, $xact->{depth}) for @{ $xact->{cursors} };
	return $self->execute($client, 'RELEASE s' . ($xact->{depth} + 1));
}

sub do_commit
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};

	$self->execute($client, 'COMMIT');
	push @{ $client->{held} }, grep { $_->{hold} } @{ $xact->{cursors} };
	return $self->forget_transaction($client);
}

sub do_rollback
{
	my ($self, $client) = @_;

	$self->execute($client, 'ROLLBACK');
	return $self->forget_transaction($client);
}

sub do_prepare
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};

	return 0 if $xact->{cannot_prepare} || @{ $self->{prepared} } == $MAX_PREPARED;
	$xact->{gid} = "p$self->{step}";
	$self->execute($client, "PREPARE TRANSACTION '$xact->{gid}'");
	return $self->forget_transaction($client) if $xact->{failed};
	push @{ $self->{prepared} }, delete $client->{xact};
	return 1;
}

sub do_finish_prepared
{
	my ($self, $client) = @_;
	my $prepared = $self->{prepared};

	return 0 unless @$prepared;

	my $xact = splice @$prepared, $self->random(scalar @$prepared), 1;
	$self->release_keys($xact);
	return $self->execute($client,
		$self->pick(qw(COMMIT COMMIT ROLLBACK)) . " PREPARED '$xact->{gid}'");
}

# Leave in mid-transaction.  The abort is over once the backend has gone.
sub do_disconnect
{
	my ($self, $client) = @_;
	my $pids = $client->{pids};

	disconnect(delete $client->{pair});
	await($self->control('primaries'),
		[ map { "SELECT count(*) = 0 FROM pg_stat_activity WHERE pid = $_" } @$pids ]);
	return $self->forget_transaction($client);
}

1;
