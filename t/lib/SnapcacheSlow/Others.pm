# What happens around the actor of SnapcacheSlow.  The churner commits many
# small changes, and bystanders sit in open transactions.

package SnapcacheSlow::Others;

use strict;
use warnings FATAL => 'all';

use List::Util qw(uniq);
use SnapcacheSlow::Schema;
use SnapcacheTest;
use SnapcacheTwins;
use Time::HiRes qw(time usleep);

# How long the worker is given to remove something, in seconds.  It is always
# free not to, and no answer depends on this.
use constant PATIENCE => 0.04;

my $ALL_ROWS = join ' UNION ALL ',
  map { "SELECT '$_', string_agg(concat(id, '=', n), ' ' ORDER BY id, n) FROM $_" } TABLES;

# Each role's first SQL, and its last
my %ROLES = (
	reader => [ "BEGIN ISOLATION LEVEL REPEATABLE READ [[|READ ONLY]]; $ALL_ROWS", "$ALL_ROWS; COMMIT" ],
	cursor => [ "BEGIN; DECLARE c CURSOR FOR $ALL_ROWS", 'FETCH ALL FROM c; COMMIT' ],
	writer => [
		'BEGIN; [[SELECT pg_current_xact_id()|SELECT pg_current_xact_id()|UPDATE {table} SET n = n + 1 WHERE id = {key}]]',
		'[[COMMIT|COMMIT|ROLLBACK]]'
	]);

# The churner fires no rule or trigger, and so has to keep foreign keys itself.
sub connect_others
{
	my ($self) = @_;

	$self->{churner} = connect_twins($self->{nodes}, 'SET session_replication_role = replica');
	$self->{bystanders} = [ map { { key => $_, role => '', pair => connect_twins($self->{nodes}) } } BYSTANDER_KEYS ];
	return;
}

sub bystanders_in
{
	my ($self, $role) = @_;

	return grep { $_->{role} eq $role } @{ $self->{bystanders} };
}

# End a bystander's transaction, or perhaps begin one.
sub move_bystander
{
	my ($self, $bystander) = @_;
	my $old = $bystander->{role};
	my $new = $old ? '' : $self->pick('', '', qw(reader cursor writer writer writer));

	return unless $old || $new;
	local $self->{values} = { key => $bystander->{key}, table => $self->pick(PLAIN_TABLES) };
	$bystander->{role} = $new;
	$self->note_down("-- bystander $bystander->{key} " . ($old ? "ends as a $old" : "begins as a $new"));
	$self->must($bystander->{pair}, $self->expand($old ? $ROLES{$old}[1] : $ROLES{$new}[0]));
	return;
}

# A condition that locks those of some rows which nobody else has
sub unlocked
{
	my ($table, $condition, $mode) = @_;

	return "id IN (SELECT id FROM $table WHERE $condition FOR $mode SKIP LOCKED)";
}

# One transaction of the churner's
sub change
{
	my ($self, $table) = @_;
	my $key = 1 + $self->random(HOT_KEYS);
	my $update = sub { "UPDATE $table SET n = n + 1 WHERE " . unlocked($table, $_[0], 'NO KEY UPDATE') };
	my $childless = $table eq 'parent' ? 'AND NOT EXISTS (SELECT FROM child WHERE parent = parent.id)' : '';
	my $delete = sub { "DELETE FROM $table WHERE " . unlocked($table, "$_[0] $childless", 'UPDATE') };

	return $self->pick(
		($update->('id <= ' . HOT_KEYS)) x 14,
		($update->("id = $key")) x 6,
		("INSERT INTO $table VALUES (" . $self->{serial}++ . ')') x 3,
		$delete->('id >= ' . FIRST_NEW_KEY),
		$delete->("id = $key"),
		'WITH d AS (' . $delete->("id = $key") . " RETURNING id, n) INSERT INTO $table SELECT id, n + 1 FROM d",
		'BEGIN; ' . $update->("id = $key") . '; ROLLBACK');
}

sub churn
{
	my ($self, $table) = @_;

	$self->must($self->{churner}, join ";\n",
		map { $self->change($_) } ($table) x 7, ($self->pick(PLAIN_TABLES)) x 3);
	return;
}

sub removed
{
	my ($self, $table) = @_;

	return $self->{keeper}[1]->query_safe('SELECT coalesce(sum(removed), 0) FROM snapcache_pruning'
		  . ($table ? " WHERE '$table'::regclass IN (relation, pg_partition_root(relation))" : ''));
}

# Churn, and let the worker make some rounds.  Takes the name of a total to which
# its removals are added.
sub churn_and_prune
{
	my ($self, $table, $total) = @_;
	my $before = $self->removed;

	$self->churn($table);

	my $churned = my $after = $self->removed;
	my $deadline = time + PATIENCE;

	while ($after == $churned && time < $deadline)
	{
		usleep(10_000);
		$after = $self->removed;
	}
	$self->{removed}{$_} += $after - $before
	  for $total, $self->bystanders_in('writer') ? 'beside an idle writer' : ();
	return;
}

# The second churn fills the places that pruning has freed.
sub let_others_work
{
	my ($self, $table, $total) = @_;

	$self->churn_and_prune($table, $total);
	$self->move_bystander($self->pick(@{ $self->{bystanders} })) if $self->random(3) == 0;
	$self->random(2) ? $self->churn($table) : $self->churn_and_prune($table, $total);
	return;
}

# Leave no dead version in the table, and no snapshot.  Whatever is removed from now on
# is then one that stock keeps for the actor.
sub clear_the_stage
{
	my ($self, $table) = @_;

	$self->move_bystander($_) for grep { $_->{role} } @{ $self->{bystanders} };
	$self->must($self->{churner}, "VACUUM (TRUNCATE off) $table");
	return;
}

# Churn the first table, and wait until the second has lost versions.  They may be the
# same.  A slow worker is given more to do, but no value depends on that.
sub require_removals
{
	my ($self, $table, $pruned) = @_;
	my $before = $self->removed($pruned);
	my $churn = sub {
		my ($step, @tables) = @_;

		$self->must($self->{churner},
			join '', map { "UPDATE $_ SET n = n + $step WHERE @{[ unlocked($_, 'id <= ' . HOT_KEYS, 'NO KEY UPDATE') ]};" x 6 } @tables);
		return time;
	};
	my $churned = $churn->(1, uniq $table, $pruned);

	wait_until(
		sub {
			$churned = $churn->(0, $pruned) if time > $churned + 0.3;
			$self->removed($pruned) > $before;
		})
	  or die "nothing was removed from $pruned:\n"
	  . $self->{keeper}[1]->query_safe('SELECT pid, reason FROM snapcache_holders') . "\n";
	$self->churn($table);
	return;
}

# While the actor has no transaction: put back the rows that are missing, and
# take away those that were added.
sub refill
{
	my ($self) = @_;

	$self->must(
		$self->{churner},
		join ' \; ',
		map {
			"DELETE FROM $_ WHERE id >= @{[ FIRST_NEW_KEY ]} \\; "
			  . "INSERT INTO $_ SELECT generate_series(1, @{[ LAST_KEY ]}) EXCEPT SELECT id FROM $_ ORDER BY 1"
		} TABLES);
	return;
}

sub compare_tables
{
	my ($self) = @_;

	$self->must($self->{churner}, "$ALL_ROWS; SELECT id, parent FROM child ORDER BY id; SELECT pg_current_snapshot()");
	return;
}

# Make the twins alike, whatever has happened.
sub start_afresh
{
	my ($self) = @_;

	for my $bystander (@{ $self->{bystanders} })
	{
		ask_each($bystander->{pair}, 'ROLLBACK');
		$bystander->{role} = '';
	}
	$self->must($self->{churner}, join ';', map { "DELETE FROM $_" } TABLES);
	$self->refill;
	$self->align_xids;
	return;
}

1;
