
# A client that stalls while it imports a snapshot stops replay for no longer than a
# conflict may.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IO::Socket::UNIX;
use PostgreSQL::Test::Utils;
use SnapcachePair;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

on_both_pairs(
	sub {
		my ($node, $standby, $kind) = @_;
		my $framed = sub { $_[0] . pack('N', length($_[1]) + 4) . $_[1] };

		$node->safe_psql('postgres', 'CREATE TABLE jobs (k int); CREATE ROLE plain LOGIN');
		list_table($node, 'jobs');
		my $reader = remote_session($node, $standby, DUMP . 'SELECT');
		pause_before_removal($node, $standby);

		# Outside of a transaction each gives a warning, which the client never reads.  The
		# empty statements decide at which message the socket is full.
		my @sockets;
		for my $shift (0 .. 7)
		{
			my $socket = IO::Socket::UNIX->new(Peer => $standby->host . '/.s.PGSQL.' . $standby->port) or die "cannot connect: $!";

			print {$socket} $framed->('', pack('N', 3 << 16) . "user\0plain\0database\0postgres\0\0")
			  . $framed->('Q', "\0") x $shift
			  . $framed->('Q', "SET TRANSACTION SNAPSHOT 'x'\0") x 1000;
			push @sockets, $socket;
		}
		$standby->poll_query_until('postgres', q{SELECT count(*) = 8 FROM pg_stat_activity WHERE wait_event = 'ClientWrite'})
		  or die 'no client stalls';
		$standby->safe_psql('postgres', 'SELECT pg_wal_replay_resume()');

		commit_something($node);
		my $lsn = $node->lsn('flush');
		local $PostgreSQL::Test::Utils::timeout_default = 30;
		ok(wait_until(sub { $standby->safe_psql('postgres', "SELECT pg_last_wal_replay_lsn() >= '$lsn'") eq 't' }),
			"$kind: replay goes on");
		$reader->{run}->kill_kill;
	});

done_testing();
