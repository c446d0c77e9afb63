
# A connection that stalls in the middle of a report keeps no lock on the primary.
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

my $node = new_prune_node('node');
$node->safe_psql('postgres', q{CREATE TABLE jobs (k int); SELECT snapcache_prune_add('jobs')});
my ($owner, $database, $xid) = split /\|/,
  $node->safe_psql('postgres', q{SELECT current_user, oid, pg_current_xact_id() FROM pg_database WHERE datname = 'postgres'});
my $reader = session($node, DUMP . 'SELECT');
$node->safe_psql('postgres', 'INSERT INTO jobs VALUES (1); DELETE FROM jobs');
wait_for_removal($node, 'jobs', 1);
$reader->quit;

# A header, and one claim of a query that is not passed
my $framed = sub { $_[0] . pack('N', length($_[1]) + 4) . $_[1] };
my $report = $framed->('d', pack('a64 L C x3 l l', '', 0, 0, 1, 0) . pack('x8 L4 C4 x4', $database, 0, $xid, 0, 1, 0, 0, 1));
my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port) or die "cannot connect: $!";

print {$socket} $framed->('', pack('N', 3 << 16) . "user\0$owner\0database\0postgres\0\0"),
  $framed->('Q', "SET snapcache.standby_reports = 1\0");
wait_until(
	sub {
		print {$socket} $report;
		$node->safe_psql('postgres', q{SELECT count(*) FROM pg_locks WHERE relation = 'jobs'::regclass AND mode = 'AccessShareLock'});
	});

# As when the network fails between two packets
print {$socket} substr($report, 0, 20);
is(($node->psql('postgres', q{SET lock_timeout = '30s'; ALTER TABLE jobs ADD note text}))[2], '', 'the table can be altered');

done_testing();
