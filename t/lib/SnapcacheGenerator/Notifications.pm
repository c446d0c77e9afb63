# The generator's steps for LISTEN and NOTIFY.
#
# A listener takes a snapshot, outside any statement, to tell which senders
# have committed.  It is signalled before the sender's COMMIT returns, so the
# notification is part of its next answer that begins or ends outside a
# transaction.

package SnapcacheGenerator::Notifications;

use strict;
use warnings FATAL => 'all';

use SnapcacheTest qw(in_subxacts);

sub do_listen
{
	my ($self, $client) = @_;

	$client->{xact}{cannot_prepare} = 1 if $client->{xact};
	return $self->execute($client,
		$self->pick(qw(LISTEN LISTEN LISTEN UNLISTEN)) . ' news');
}

# From the current level, or from two subtransactions of which one aborts
sub do_notify
{
	my ($self, $client) = @_;
	my $notify = "PERFORM pg_notify('news', '$self->{step}.' || i)";

	$client->{xact}{cannot_prepare} = 1 if $client->{xact};
	return $self->execute(
		$client,
		$self->pick(
			"NOTIFY news, '$self->{step}'",
			in_subxacts(2, "$notify; PERFORM 1 / (i - 1)")));
}

1;
