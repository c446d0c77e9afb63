# The generator's steps that contend for the rows of parent and child: row
# locks, foreign keys and ON CONFLICT.
#
# Core decides these with TransactionIdIsInProgress(), multixacts and a second
# snapshot beside the transaction's.  A statement takes one row of each table,
# or several in the order of their keys, so it fails at the same row on both
# twins.

package SnapcacheGenerator::Locks;

use strict;
use warnings FATAL => 'all';

use SnapcacheGenerator::Schema;
use SnapcacheTest qw(in_subxacts);

# From the weakest to the strongest
my @STRENGTHS = ('KEY SHARE', 'SHARE', 'NO KEY UPDATE', 'UPDATE');

# Mostly in a subtransaction, which lets the transaction outlive an error.
sub contend
{
	my ($self, $client, $sql, @errors) = @_;

	# Let SERIALIZABLE find its conflicts before a scan can be cut short.
	$sql = "SELECT count(*) FROM family; $sql";
	push @errors, 'lock_not_available';

	return $self->execute($client, $sql, @errors)
	  unless $client->{xact} && $self->random(5);

	my $succeeded = $self->attempt($client, "SAVEPOINT contend; $sql", @errors);
	return $self->execute($client,
		($succeeded ? '' : 'ROLLBACK TO contend; ') . 'RELEASE contend');
}

sub lock_sql
{
	my ($first, $last, $clause) = @_;

	return "SELECT k, v FROM parent WHERE k BETWEEN $first AND $last "
	  . "ORDER BY k FOR $clause";
}

# The weaker locks are likelier, since those are the ones that can be shared.
sub do_lock
{
	my ($self, $client) = @_;
	my $first = $self->random(PARENT_KEYS);
	my $last = $first + $self->pick(0, 0, 1, 3);
	my $strength = $self->pick(@STRENGTHS[ 0, 0, 0, 1, 1, 2, 3 ]);
	my $policy = $self->pick('', 'NOWAIT', 'SKIP LOCKED');

	return $self->contend($client, lock_sql($first, $last, "$strength $policy"));
}

# Outside a transaction, list every row that nobody has locked against us.
sub do_probe_locks
{
	my ($self, $client) = @_;

	return $self->execute($client,
		lock_sql(0, PARENT_KEYS, $self->pick(@STRENGTHS) . ' SKIP LOCKED'));
}

# Ever stronger locks on a row and perhaps a change of its key, each by its
# own subtransaction, which makes multixacts of subxids.  Those may be missing
# from the PGPROC.  The change and the strongest locks are rolled back.
sub do_upgrade_lock
{
	my ($self, $client) = @_;
	my $key = $self->random(PARENT_KEYS);
	my @statements =
	  map { ("SAVEPOINT u$_", lock_sql($key, $key, "$STRENGTHS[$_] SKIP LOCKED")) }
	  0 .. $#STRENGTHS;

	push @statements, 'SAVEPOINT change', "UPDATE parent SET k = -1 - k WHERE k = $key"
	  if $self->random(2);
	push @statements, 'ROLLBACK TO u' . (1 + $self->random($#STRENGTHS)), 'RELEASE u0';

	# As one query, so that an error ends it.
	return $self->contend($client,
		in_subxacts($self->pick(0, 0, 70), TAKE_XID) . join('\;', @statements));
}

sub do_change_parent
{
	my ($self, $client) = @_;
	my ($key, $new_key) = map { $self->random(PARENT_KEYS) } 1, 2;

	return $self->contend(
		$client,
		$self->pick(
			"UPDATE parent SET v = v + 1 WHERE k = $key",
			"UPDATE parent SET k = $new_key WHERE k = $key",
			"DELETE FROM parent WHERE k = $key")
		  . ' RETURNING *',
		qw(foreign_key_violation unique_violation));
}

# A new reference locks its parent FOR KEY SHARE.
sub do_change_child
{
	my ($self, $client) = @_;
	my ($key, $new_key) = map { $self->random(PARENT_KEYS) } 1, 2;

	return $self->contend(
		$client,
		$self->pick(
			"INSERT INTO child VALUES ($key, $self->{step})",
			"UPDATE child SET k = $new_key WHERE k = $key",
			"DELETE FROM child WHERE k = $key")
		  . ' RETURNING *',
		qw(foreign_key_violation unique_violation));
}

sub do_upsert
{
	my ($self, $client) = @_;
	my $table = $self->pick(qw(parent parent child));
	my $key = $self->random(PARENT_KEYS);
	my $action = $self->pick('NOTHING', 'UPDATE SET v = r.v + 1');

	return $self->contend(
		$client,
		"INSERT INTO $table AS r VALUES ($key, $self->{step}) "
		  . "ON CONFLICT (k) DO $action RETURNING *",
		'foreign_key_violation');
}

# The lock modes that the members of all multixacts so far have had
sub multixact_modes
{
	my ($self) = @_;

	return $self->{primaries}[1]->safe_psql(
		'postgres',
		q{SELECT string_agg(DISTINCT mode, ' ' ORDER BY mode)
		  FROM generate_series(1, mxid_age('1')) id,
		       pg_get_multixact_members(id::text::xid)});
}

1;
