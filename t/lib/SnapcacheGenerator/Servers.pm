# What the generator does to the servers between steps: replay and restarts.

package SnapcacheGenerator::Servers;

use strict;
use warnings FATAL => 'all';

use SnapcacheGenerator::Schema;
use SnapcacheTest qw(stats);
use SnapcacheTwins;

my $UNCACHED = 'SET snapcache.enabled = off';

# The generator's own connections, which must not build the shared snapshot.
sub control
{
	my ($self, $role) = @_;

	return $self->{control}{$role} //= connect_twins($self->{$role}, $UNCACHED);
}

# Flush WAL by committing an xid, and let the standbys replay it.
sub catch_up
{
	my ($self) = @_;
	my $lsns = ask_each($self->control('primaries'),
		TAKE_XID . '; SELECT pg_current_wal_flush_lsn()');

	await($self->control('standbys'),
		[ map { "SELECT pg_last_wal_replay_lsn() >= '$_'" } @$lsns ]);
	return;
}

# Before a server stops: disconnect, and add up the counters that it will lose.
sub close_connections
{
	my ($self, $role) = @_;
	my $stats = stats($self->{$role}[1]);

	die "the cache of the $role is $stats->{state}\n"
	  if $stats->{state} ne $self->{state};
	$self->{counters}{$role}{$_} += $stats->{$_}
	  for grep { $stats->{$_} =~ /\A\d+\z/ } keys %$stats;
	$self->{$role}[1]->safe_psql('postgres', 'SELECT snapcache_reset()');

	for my $client (@{ $self->{clients} })
	{
		next if $role eq 'standbys' && !$client->{standby};
		$self->forget_transaction($client);
		disconnect($_) for grep { defined } delete @$client{qw(pair keeper)};
	}
	disconnect($_) for grep { defined } delete $self->{control}{$role};
	return;
}

sub restart_standby
{
	my ($self) = @_;

	$self->catch_up;
	$self->close_connections('standbys');
	$_->restart for @{ $self->{standbys} };
	return;
}

sub restart_primary
{
	my ($self) = @_;

	$self->close_connections('primaries');
	$_->restart for @{ $self->{primaries} };

	# The shutdown checkpoint ends all xids before the oldest prepared one.
	$self->{crashed_xids} = grep { $_->{survived_crash} } @{ $self->{prepared} };
	return;
}

# The clients' transactions are open at the crash, and so never log an abort.
sub crash_primary
{
	my ($self) = @_;
	my @open =
	  grep { defined } map { delete $_->{pair} }
	  grep { !$_->{standby} } @{ $self->{clients} };

	# Recovery must arrive at the same next xid on both sides.
	$self->catch_up;
	$self->close_connections('primaries');
	$_->stop('immediate') for @{ $self->{primaries} };
	disconnect($_) for @open;
	$_->start for @{ $self->{primaries} };

	$self->{crashed_xids} = 1;
	$_->{survived_crash} = 1 for @{ $self->{prepared} };
	return;
}

1;
