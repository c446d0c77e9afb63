# Connections that sit on a server: idle, or idle in a transaction that wrote.
package Bench::Background;

use strict;
use warnings FATAL => 'all';

my $BATCH = 16;    # backends at work at one time

sub new
{
	my ($class, $server) = @_;
	return bless { server => $server, connections => [] }, $class;
}

sub connections
{
	my ($self) = @_;
	return @{ $self->{connections} };
}

# SQL that writes in $count subtransactions.
sub subtransactions
{
	my ($count) = @_;
	return 'SAVEPOINT s; INSERT INTO held VALUES (1); RELEASE s;' x $count;
}

# Have $count connections.  The new ones are idle or, given $subxacts, open
# writers with that many subtransactions.
sub grow
{
	my ($self, $count, $subxacts) = @_;
	my $all = $self->{connections};
	my @new = map { $self->{server}->new_session } @$all + 1 .. $count;
	run_on('BEGIN;' . subtransactions($subxacts), @new) if $subxacts;
	push @$all, @new;
	return;
}

# Make every open writer commit and begin anew.
sub renew
{
	my ($self, $subxacts) = @_;
	run_on('COMMIT; BEGIN;' . subtransactions($subxacts),
		@{ $self->{connections} });
	return;
}

sub run_on
{
	my ($sql, @connections) = @_;
	while (my @batch = splice @connections, 0, $BATCH)
	{
		$_->submit($sql) for @batch;
		$_->collect for @batch;
	}
	return;
}

1;
