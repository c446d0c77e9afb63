# The generator's steps that write to the table t and use up xids.
#
# None of these meets another transaction's lock: rows are changed by key, and
# a key belongs to one transaction until that ends.  A key has many rows, so a
# statement that can fail halfway gets its xid beforehand.

package SnapcacheGenerator::Writes;

use strict;
use warnings FATAL => 'all';

use List::Util qw(sum0);
use SnapcacheGenerator::Schema;
use SnapcacheTest qw(in_subxacts);

my $KEYS = 40;

# Around core's limit of 64 subxids and snapcache's of 256
my @SUBXACT_COUNTS = (2, 5, 30, 60, 60, 63, 64, 65, 100, 200, 255, 256, 257, 400);

sub release_keys
{
	my ($self, $xact) = @_;

	delete @{ $self->{owners} }{ @{ $xact->{keys} } };
	return;
}

sub do_write
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};
	my $key = $self->random($KEYS);
	my $owner = $self->{owners}{$key};

	return 0 if $owner && !($xact && $owner == $xact);
	if ($xact)
	{
		$self->{owners}{$key} = $xact;
		push @{ $xact->{keys} }, $key;
	}
	return $self->execute(
		$client,
		TAKE_XID . '; '
		  . $self->pick(
			"INSERT INTO t VALUES ($key, $self->{step})",
			"UPDATE t SET v = v + 1 WHERE k = $key",
			"DELETE FROM t WHERE k = $key"));
}

# Count more subxids for the client's transaction, if "max_subxids" allows them.
sub claim_subxids
{
	my ($self, $client, $count) = @_;
	my @open = (@{ $self->{prepared} }, map { $_->{xact} // () } @{ $self->{clients} });

	return 0
	  if $self->{max_subxids}
	  && $count + sum0(map { $_->{subxids} // 0 } @open) > $self->{max_subxids};
	$client->{xact}{subxids} += $count;
	return 1;
}

# Subtransactions side by side, then one that aborts.
sub do_subxacts
{
	my ($self, $client) = @_;
	my $insert = "INSERT INTO t VALUES (i % $KEYS, $self->{step})";
	my $count = $self->pick(@SUBXACT_COUNTS);
	my $sql = in_subxacts($count, $insert);

	return 0 unless $self->claim_subxids($client, $count);
	$sql .= in_subxacts(1, "$insert; PERFORM 1 / (i - 1)") if $self->random(2);
	return $self->execute($client, $sql);
}

# Whenever the first client is idle, it begins a transaction that overflows.
sub keep_overflowed
{
	my ($self) = @_;
	my $client = $self->{clients}[0];

	return if $client->{xact};
	$self->connect_client($client) unless $client->{pair};
	$self->do_begin($client);
	$client->{xact}{subxids} = 70;
	$self->execute($client, in_subxacts(70, "INSERT INTO t VALUES (i % $KEYS, $self->{step})"));
	return;
}

# Subtransactions within one another, which get their xids all at once.
sub do_savepoints
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};
	my $count = $self->pick((1) x 8, 2, 3, 10, 70, 270);
	my $key = $self->random($KEYS);

	return 0 unless $self->claim_subxids($client, $count);
	return $self->execute($client,
		join('\;', map { 'SAVEPOINT s' . ++$xact->{depth} } 1 .. $count)
		  . "; INSERT INTO t VALUES ($key, $self->{step})");
}

# Truncation would take an xid, or not, depending on where rows lie.
sub do_vacuum
{
	my ($self, $client) = @_;

	return $self->execute($client, 'VACUUM (TRUNCATE false) t, parent, child');
}

# Enough to move a small map of subtransactions by a page.
sub do_burn_xids
{
	my ($self, $client) = @_;

	return $self->execute($client, in_subxacts(2100, TAKE_XID));
}

1;
