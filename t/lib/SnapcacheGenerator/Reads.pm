# The generator's steps that only read, at once or through a cursor.

package SnapcacheGenerator::Reads;

use strict;
use warnings FATAL => 'all';

my $ROWS = 'count(*), sum(hashint4(v + k)), sum(xmin::text::bigint) FROM all_rows';

# On a standby pg_current_snapshot() lists no xids, so the rows must tell.
# Functions and COPY get the statement's snapshot, a copy of it or a new one.
sub do_read
{
	my ($self, $client) = @_;
	my $query = $client->{standby} ? "SELECT $ROWS" : "SELECT pg_current_snapshot(), $ROWS";

	return $self->execute($client,
		$self->pick(($query) x 4, "COPY ($query) TO STDOUT", "$query; SELECT stable_count(), volatile_count()"));
}

# A worker restores the leader's snapshots, and for a parallel scan one more.
sub do_parallel_read
{
	my ($self, $client) = @_;
	my $setting =
	  $self->{primaries}[1]->pg_version >= 16
	  ? 'debug_parallel_query'
	  : 'force_parallel_mode';
	my @settings = ("$setting = on");

	push @settings, map { "$_ = 0" } qw(parallel_setup_cost parallel_tuple_cost min_parallel_table_scan_size)
	  if $self->random(2);
	return $self->execute($client,
		join '; ', (map { "SET $_" } @settings), "SELECT $ROWS", map { 'RESET ' . s/ =.*//r } @settings);
}

sub declare
{
	my ($self, $client, $hold) = @_;
	my $xact = $client->{xact};
	my $cursor = { name => 'c' . ++$self->{cursors_declared}, hold => $hold };

	if ($xact)
	{
		$cursor->{depth} = $xact->{depth};
		$xact->{cannot_prepare} ||= $hold;
	}
	push @{ $xact ? $xact->{cursors} : $client->{held} }, $cursor;

	# The sort also keeps the cursor from holding a pin that replay waits for.
	return $self->execute($client,
		"DECLARE $cursor->{name} CURSOR $hold FOR SELECT k % 4, $ROWS GROUP BY 1 ORDER BY 1"
	);
}

sub do_declare
{
	my ($self, $client) = @_;

	return $self->declare($client, '');
}

# Unless it is fetched from earlier, its query runs during COMMIT.
sub do_declare_with_hold
{
	my ($self, $client) = @_;

	return $self->declare($client, 'WITH HOLD');
}

sub do_fetch
{
	my ($self, $client) = @_;
	my @cursors = @{ $client->{xact}{cursors} } or return 0;

	return $self->execute($client, 'FETCH 2 FROM ' . $self->pick(@cursors)->{name});
}

# Read the rest of a cursor that has outlived its transaction.
sub do_fetch_held
{
	my ($self, $client) = @_;
	my $cursor = pop @{ $client->{held} } or return 0;

	return $self->execute($client,
		"FETCH ALL FROM $cursor->{name}; CLOSE $cursor->{name}");
}

sub do_toggle_cache
{
	my ($self, $client) = @_;

	return $self->execute($client,
		'SET snapcache.enabled = ' . $self->pick(qw(on on off)));
}

1;
