# A transaction prepared with 200 savepoints stays invisible through a clean
# shutdown, a start as a standby and a promotion, and shows whole on commit.
# Its recovered PGPROC has room for only 64 of its subxids.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node('node', streaming => 1, conf => 'wal_log_hints = off');
my $rows = 'SELECT count(*), sum(n) FROM t';

# It deletes -1 to -200 and inserts 1 to 200, a row of each per savepoint.  A
# later transaction adds a zero, which shows all along.
my ($before, $after) = ('201|-20100', '201|20100');
$node->safe_psql(
	'postgres',
	'CREATE TABLE t AS SELECT -generate_series(1, 200) AS n; BEGIN;'
	  . join('',
		map { "SAVEPOINT s; DELETE FROM t WHERE n = -$_; INSERT INTO t VALUES ($_);" }
		  1 .. 200)
	  . q{PREPARE TRANSACTION 'p'; INSERT INTO t VALUES (0)});
is($node->safe_psql('postgres', $rows), $before, 'invisible once prepared');

$node->restart;
is($node->safe_psql('postgres', $rows), $before, 'invisible after a restart');

# Without checksums, a wrong hint bit that the standby sets reaches the disk.
$node->stop;
system_or_bail('pg_checksums', '--disable', '--no-sync', $node->data_dir)
  if (run_command([ 'pg_controldata', $node->data_dir ]))[0] !~
  /checksum version:\s+0/;
$node->set_standby_mode;
$node->start;

my $fresh = session($node);
my $old = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
is($fresh->query_safe('SELECT pg_is_in_recovery()'), 't', 'it is a standby');
is($_->query_safe($rows), $before, 'invisible on the standby') for $fresh, $old;
served_cleanly($node);

$node->promote;
is($_->query_safe($rows), $before, 'invisible after promotion') for $fresh, $old;
commit_something($node);
$node->safe_psql('postgres', 'VACUUM t');

my $promoted = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
is($_->query_safe($rows), $before, 'invisible after a commit and a VACUUM')
  for $fresh, $old, $promoted;

$node->safe_psql('postgres', q{COMMIT PREPARED 'p'});
is($fresh->query_safe($rows), $after, 'whole once committed');
is($_->query_safe($rows), $before, 'but not to an older snapshot')
  for $old, $promoted;
$_->quit for $fresh, $old, $promoted;
served_cleanly($node);

$node->restart;
is(uncached($node, "VACUUM t; $rows"), $after, 'and whole on disk');

done_testing();
