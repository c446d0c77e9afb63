# A seeded generator of interleaved transactions, run on SnapcacheTwins.
#
# This file chooses the steps and runs their SQL, one statement at a time.  The
# steps themselves are methods that it inherits from SnapcacheGenerator/.

package SnapcacheGenerator;

use strict;
use warnings FATAL => 'all';

use parent map { "SnapcacheGenerator::$_" }
  qw(Locks Notifications Random Reads Servers Snapshots Transactions Writes);

use List::Util qw(pairs sum);
use SnapcacheGenerator::Schema;
use SnapcacheTwins;
use Test::More ();

# What a client may do next, and how likely that is.  Each is a method "do_*"
# that returns false if it is not possible now.
#<<<
my @WHEN_IDLE = (
	begin => 60, begin_deferrable => 8, import => 14, read => 16, parallel_read => 2, write => 12,
	finish_prepared => 5, vacuum => 3, burn_xids => 1, toggle_cache => 2,
	declare_with_hold => 1, fetch_held => 30, listen => 8, notify => 4,
	probe_locks => 8, change_parent => 3, change_child => 5, upsert => 5);
my @IN_TRANSACTION = (
	read => 26, parallel_read => 2, write => 14, subxacts => 10,
	savepoints => 9, rollback_to => 5, release => 2, declare => 4, fetch => 8,
	export => 4, commit => 10, rollback => 2, prepare => 6, disconnect => 1,
	declare_with_hold => 3, fetch_held => 10, listen => 1, notify => 2,
	lock => 10, upgrade_lock => 3, change_parent => 8, change_child => 5,
	upsert => 5);
my @AFTER_ERROR = (rollback_to => 3, rollback => 1);
my @STANDBY_IDLE = (
	begin => 10, import => 20, read => 10, toggle_cache => 1, fetch_held => 10);
my @READ_ONLY = (
	read => 20, parallel_read => 2, declare => 4, fetch => 8, commit => 5,
	declare_with_hold => 2, export => 5);
#>>>

# Taken in turn, at even intervals
my @RESTARTS = qw(restart_standby crash_primary restart_primary);

# The errors that a step can expect
my %ERRORS = (
	'23503' => 'foreign_key_violation',
	'23505' => 'unique_violation',
	'40001' => 'serialization_failure',
	'55P03' => 'lock_not_available');

# The seed that the user has chosen, if any
sub seed
{
	my $seed = $ENV{SNAPCACHE_SEED} // 1;

	Test::More::BAIL_OUT('SNAPCACHE_SEED must be a whole number of up to nine digits')
	  unless $seed =~ /\A[0-9]{1,9}\z/;
	return $seed;
}

# Options: "subject", the last argument of new_twins; "state", what snapcache
# must report there; "keep_overflowed", to have an overflowed transaction open;
# "max_subxids", about how many the open transactions may have together.
sub new
{
	my ($class, %options) = @_;
	my ($primaries, $standbys) = new_twins(SCHEMA, SETTINGS, $options{subject});

	return bless {
		state => 'active',
		%options,
		primaries => $primaries,
		standbys => $standbys,
		clients => [ (map { {} } 1 .. 9), map { { standby => 1 } } 1 .. 2 ],
		owners => {},
		prepared => [],
		step => 0,
		done => { map { $_->[0] => 0 } pairs @WHEN_IDLE, @IN_TRANSACTION },
		outcomes => { map { $_ => 0 } 'notification', values %ERRORS },
		sources => {},
		counters => {},
	}, $class;
}

# Run so many steps after a restart with more lines in postgresql.conf.  Dies
# at the first difference.
sub run
{
	my ($self, $seed, $steps, $conf) = @_;
	my @restarts = @RESTARTS;
	my $interval = int($steps / (@restarts + 1)) + 1;

	$self->{random} = $seed % 2147483646 + 1;
	$self->{$_}[1]->append_conf('postgresql.conf', $conf)
	  for qw(primaries standbys);
	$self->restart_primary;
	$self->restart_standby;

	for my $i (1 .. $steps)
	{
		$self->{step}++;
		$self->keep_overflowed if $self->{keep_overflowed};
		$self->step($self->pick(@{ $self->{clients} }));
		$self->${ \shift @restarts } if $i % $interval == 0;
		$self->tour_snapshots if $i == $steps - int($interval / 2);
	}
	$self->close_connections($_) for qw(standbys primaries);
	return;
}

sub step
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};
	my @menu = pairs(
		  !$xact ? ($client->{standby} ? @STANDBY_IDLE : @WHEN_IDLE)
		: $xact->{failed} ? @AFTER_ERROR
		: $xact->{read_only} ? @READ_ONLY
		: @IN_TRANSACTION);

	$self->catch_up if $client->{standby};
	$self->connect_client($client) unless $client->{pair};
	while (1)
	{
		my $draw = $self->random(sum map { $_->[1] } @menu);
		my ($choice) = grep { ($draw -= $_->[1]) < 0 } @menu;
		my $method = "do_$choice->[0]";

		next unless $self->$method($client);
		$self->{done}{ $choice->[0] }++;
		last;
	}
	return;
}

sub connect_client
{
	my ($self, $client) = @_;

	$client->{pair} =
	  connect_twins($self->{ $client->{standby} ? 'standbys' : 'primaries' });
	$client->{pids} = ask_each($client->{pair}, 'SELECT pg_backend_pid()');
	$client->{held} = [];
	return;
}

# Run SQL for a client, and return whether it succeeded.  It may fail with a
# serialization failure or one of the named errors.
sub attempt
{
	my ($self, $client, $sql, @expected) = @_;
	my $answer = ask($client->{pair}, $sql);

	$self->{outcomes}{notification}++ if $answer =~ /^Asynchronous notification/m;
	my ($messages) = $answer =~ /((?:ERROR|FATAL|WARNING).*)/s or return 1;

	# After the first error, the transaction ignores further statements.
	my ($state) = $messages =~ /\AERROR:\s+(\w+)(?:\s+ERROR:\s+25P02)*\s*\z/;
	my $error = $ERRORS{ $state // '' } // '';

	die "unexpected answer to $sql: $answer\n"
	  unless grep { $_ eq $error } 'serialization_failure', @expected;
	$self->{outcomes}{$error}++;
	return 0;
}

# The same, but an error fails the client's transaction.  Returns true.
sub execute
{
	my ($self, $client, $sql, @expected) = @_;

	@{ $client->{xact} }{qw(failed cursors export)} = (1, [], undef)
	  if !$self->attempt($client, $sql, @expected) && $client->{xact};
	return 1;
}

1;
