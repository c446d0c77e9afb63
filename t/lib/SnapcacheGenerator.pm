# A seeded generator of interleaved transactions, run on SnapcacheTwins.
#
# One statement runs at a time, so none may wait.  Rows are changed by key,
# and a key belongs to one transaction until that ends.  VACUUM does not
# truncate.  While a standby's client is in a transaction, a snapshot of the
# same age is kept on the primary, so that replay meets no conflict.  No such
# snapshot can be had while the standby takes crashed xids for running, so then
# its clients run single statements only.
#
# The twins need not prune at the same moment, so nothing may depend on where
# a row lies.  The table has no index, which makes predicate locks cover all of
# it, and a statement that can fail halfway gets its xid beforehand.

package SnapcacheGenerator;

use strict;
use warnings FATAL => 'all';

use List::Util qw(min pairs sum);
use SnapcacheTest qw(in_subxacts stats);
use SnapcacheTwins;

my $KEYS = 40;
my $MAX_PREPARED = 4;
my $TAKE_XID = 'INSERT INTO scratch DEFAULT VALUES';
my $ROWS = 'count(*), sum(hashint4(v + k)), sum(xmin::text::bigint) FROM t';
my $UNCACHED = 'SET snapcache.enabled = off';

# Around core's limit of 64 subxids and snapcache's of 256
my @SUBXACT_COUNTS = (2, 5, 30, 60, 60, 63, 64, 65, 100, 200, 255, 256, 257, 400);

# What a client may do next, and how likely that is.  Each is a method "do_*"
# that returns false if it is not possible now.
#<<<
my @WHEN_IDLE = (
	begin => 50, import => 12, read => 20, parallel_read => 2, write => 15,
	finish_prepared => 4, vacuum => 3, burn_xids => 1, toggle_cache => 2);
my @IN_TRANSACTION = (
	read => 30, parallel_read => 2, write => 16, subxacts => 10,
	savepoints => 9, rollback_to => 5, release => 2, declare => 4, fetch => 8,
	export => 4, commit => 7, rollback => 2, prepare => 3, disconnect => 1);
my @AFTER_ERROR = (rollback_to => 3, rollback => 1);
my @STANDBY_IDLE = (begin => 10, read => 10, toggle_cache => 1);
my @STANDBY_IN_TRANSACTION = (
	read => 20, parallel_read => 2, declare => 4, fetch => 8, commit => 5);
#>>>

# Taken in turn, at even intervals
my @RESTARTS = qw(restart_standby crash_primary restart_primary);

sub new
{
	my ($class) = @_;
	my ($primaries, $standbys) =
	  new_twins('CREATE TABLE t (k int, v int); CREATE TABLE scratch ()');

	return bless {
		primaries => $primaries,
		standbys => $standbys,
		clients => [ (map { {} } 1 .. 9), map { { standby => 1 } } 1 .. 2 ],
		owners => {},
		prepared => [],
		step => 0,
		done => { map { $_->[0] => 0 } pairs @WHEN_IDLE, @IN_TRANSACTION },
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
		$self->step($self->pick(@{ $self->{clients} }));
		$self->${ \shift @restarts } if $i % $interval == 0;
	}
	$self->close_connections($_) for qw(standbys primaries);
	return;
}

# Park and Miller's generator, because other modules draw from rand().
sub random
{
	my ($self, $limit) = @_;

	$self->{random} = $self->{random} * 48271 % 2147483647;
	return $self->{random} % $limit;
}

sub pick
{
	my ($self, @choices) = @_;

	return $choices[ $self->random(scalar @choices) ];
}

sub step
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};
	my @menu = pairs(
		  $client->{standby} ? ($xact ? @STANDBY_IN_TRANSACTION : @STANDBY_IDLE)
		: !$xact ? @WHEN_IDLE
		: $xact->{failed} ? @AFTER_ERROR
		: @IN_TRANSACTION);

	$self->catch_up if $client->{standby};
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

# Run SQL for a client.  The only error to expect is a serialization failure.
sub execute
{
	my ($self, $client, $sql) = @_;

	unless ($client->{pair})
	{
		$client->{pair} =
		  connect_twins($self->{ $client->{standby} ? 'standbys' : 'primaries' });
		$client->{pids} = ask_each($client->{pair}, 'SELECT pg_backend_pid()');
	}

	my $answer = ask($client->{pair}, $sql);
	return 1 unless $answer =~ /ERROR|FATAL|WARNING/;

	die "unexpected answer to $sql: $answer\n"
	  unless $answer =~ /\A[^A-Z]*ERROR:\s+40001(\s+ERROR:\s+25P02)*\s*\z/;
	$self->{done}{serialization_failure}++;
	@{ $client->{xact} }{qw(failed cursors export)} = (1, [], undef);
	return 1;
}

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
		"$TAKE_XID; SELECT pg_current_wal_flush_lsn()");

	await($self->control('standbys'),
		[ map { "SELECT pg_last_wal_replay_lsn() >= '$_'" } @$lsns ]);
	return;
}

sub release_keys
{
	my ($self, $xact) = @_;

	delete @{ $self->{owners} }{ @{ $xact->{keys} } };
	return;
}

sub forget_transaction
{
	my ($self, $client) = @_;
	my $xact = delete $client->{xact} or return 1;

	$self->release_keys($xact);
	ask($client->{keeper}, 'COMMIT') if $client->{keeper};
	return 1;
}

# Before a server stops: disconnect, and add up the counters that it will lose.
sub close_connections
{
	my ($self, $role) = @_;
	my $stats = stats($self->{$role}[1]);

	die "the cache of the $role is $stats->{state}\n"
	  if $stats->{state} ne 'active';
	$self->{counters}{$role}{$_} += $stats->{$_}
	  for qw(shared_hits subtrans_map_hits fallbacks_unlisted fallbacks_subtrans);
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

sub do_begin
{
	my ($self, $client, $sql) = @_;
	my @levels = ('READ COMMITTED', 'REPEATABLE READ');

	if ($client->{standby})
	{
		return 0 if $self->{crashed_xids};
		$client->{keeper} //= connect_twins($self->{primaries});
		ask($client->{keeper},
			'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_snapshot()');
	}
	else
	{
		push @levels, 'READ COMMITTED', 'SERIALIZABLE';
	}
	$client->{xact} = { depth => 0, keys => [], cursors => [] };
	return $self->execute($client,
		$sql // 'BEGIN ISOLATION LEVEL ' . $self->pick(@levels));
}

sub do_export
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};

	return 0 if $xact->{depth} > 0;
	$xact->{has_exported} = 1;
	$xact->{export} = ask_each($client->{pair}, 'SELECT pg_export_snapshot()');
	return 1;
}

sub do_import
{
	my ($self, $client) = @_;
	my @exports =
	  grep { defined } map { $_->{xact} && $_->{xact}{export} } @{ $self->{clients} };

	return 0 unless @exports;
	return $self->do_begin(
		$client,
		[
			map {
				"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$_'"
			} @{ $self->pick(@exports) }
		]);
}

# On a standby pg_current_snapshot() lists no xids, so the rows must tell.
sub do_read
{
	my ($self, $client) = @_;

	return $self->execute($client,
		$client->{standby} ? "SELECT $ROWS" : "SELECT pg_current_snapshot(), $ROWS");
}

sub do_parallel_read
{
	my ($self, $client) = @_;
	my $setting =
	  $self->{primaries}[1]->pg_version >= 16
	  ? 'debug_parallel_query'
	  : 'force_parallel_mode';

	return $self->execute($client,
		"SET $setting = on; SELECT $ROWS; RESET $setting");
}

sub do_declare
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};
	my $name = "c$self->{step}";

	# The sort also keeps the cursor from holding a pin that replay waits for.
	push @{ $xact->{cursors} }, { name => $name, depth => $xact->{depth} };
	return $self->execute($client,
		"DECLARE $name CURSOR FOR SELECT k % 4, $ROWS GROUP BY 1 ORDER BY 1");
}

sub do_fetch
{
	my ($self, $client) = @_;
	my @cursors = @{ $client->{xact}{cursors} } or return 0;

	return $self->execute($client, 'FETCH 2 FROM ' . $self->pick(@cursors)->{name});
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
		"$TAKE_XID; "
		  . $self->pick(
			"INSERT INTO t VALUES ($key, $self->{step})",
			"UPDATE t SET v = v + 1 WHERE k = $key",
			"DELETE FROM t WHERE k = $key"));
}

# Subtransactions side by side, then one that aborts.
sub do_subxacts
{
	my ($self, $client) = @_;
	my $insert = "INSERT INTO t VALUES (i % $KEYS, $self->{step})";
	my $sql = in_subxacts($self->pick(@SUBXACT_COUNTS), $insert);

	$sql .= in_subxacts(1, "$insert; PERFORM 1 / (i - 1)") if $self->random(2);
	return $self->execute($client, $sql);
}

# Subtransactions within one another, which get their xids all at once.
sub do_savepoints
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};
	my $count = $self->pick((1) x 8, 2, 3, 10, 70, 270);
	my $key = $self->random($KEYS);

	return $self->execute($client,
		join('\;', map { 'SAVEPOINT s' . ++$xact->{depth} } 1 .. $count)
		  . "; INSERT INTO t VALUES ($key, $self->{step})");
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

	$self->execute($client, 'COMMIT');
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

	return 0 if $xact->{has_exported} || @{ $self->{prepared} } == $MAX_PREPARED;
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

sub do_vacuum
{
	my ($self, $client) = @_;

	return $self->execute($client, 'VACUUM (TRUNCATE false) t');
}

# Enough to move a small map of subtransactions by a page.
sub do_burn_xids
{
	my ($self, $client) = @_;

	return $self->execute($client, in_subxacts(2100, $TAKE_XID));
}

sub do_toggle_cache
{
	my ($self, $client) = @_;

	return $self->execute($client,
		'SET snapcache.enabled = ' . $self->pick(qw(on on off)));
}

1;
