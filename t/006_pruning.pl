
# A hit does the bookkeeping that lets pruning work, and that keeps it in bounds.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node', conf => 'synchronous_commit = off');
load_test_module($node);

my $other = session($node);

# Update one row many times, and return the table's size in pages.  Another
# backend takes the first snapshot after each commit, so ours are all hits.
sub pages_after_updates
{
	my ($enabled, $kind) = @_;
	my $updater = session(
		$node, "SET snapcache.enabled = $enabled;
		CREATE $kind TABLE hot (id int PRIMARY KEY, filler char(300))
			WITH (fillfactor = 70);
		INSERT INTO hot VALUES (1, '')");

	for (1 .. 100)
	{
		$other->query_safe('SELECT');
		$updater->query_safe(q{UPDATE hot SET filler = '' WHERE id = 1});
	}
	my $pages = $updater->query_safe(
		q{SELECT pg_relation_size('hot') / current_setting('block_size')::int;
		  DROP TABLE hot});
	$updater->quit;
	return $pages;
}

for my $kind ('', 'TEMPORARY')
{
	is(pages_after_updates('off', $kind), 1, "$kind table, cache off");
	is(pages_after_updates('on', $kind), 1, "$kind table, cache on");
}

# The bound for temporary tables must stop at the reader's own xid.
$other->query_safe(
	q{CREATE TEMPORARY TABLE mine (filler char(500)) WITH (fillfactor = 100);
	  INSERT INTO mine SELECT '' FROM generate_series(1, 15);
	  BEGIN; UPDATE mine SET filler = 'new'});
commit_something($node);
$node->safe_psql('postgres', 'SELECT');
is( $other->query_safe(
		q{SELECT count(*) FROM mine; ROLLBACK;
		  SELECT count(*) FROM mine WHERE filler = ''}),
	"15\n15",
	'rows that we deleted survive our rollback');
$other->quit;

# VACUUM spares the rows of a statement that waits before it reads them.  Under
# rebuild, the first to ask after a commit gets its snapshot under the lock.
my $fill = 'INSERT INTO kept SELECT generate_series(1, 10)';
my $remove = 'DELETE FROM kept; VACUUM (TRUNCATE false) kept';
my $keeper = counter_session($node);
my $reader = session(
	$node, 'CREATE TABLE kept (n int);
	PREPARE late AS SELECT (SELECT count(*) FROM kept WHERE l IS NOT NULL)
		FROM pg_advisory_xact_lock_shared(1) l;
	EXECUTE late');

for my $place ('first', 'second')
{
	$keeper->query_safe("SELECT pg_advisory_lock(1); $fill");
	$node->safe_psql('postgres', 'SELECT') if $place eq 'second';
	send_query($reader, 'EXECUTE late');
	wait_until_waiting($keeper, 'advisory', 1) or die 'the reader does not wait';
	$keeper->query_safe("$remove; SELECT pg_advisory_unlock(1)");
	is($reader->query_safe(''), 10, "the $place reader after a commit holds back VACUUM");
}

# So it does those of a cursor, whatever snapshots its backend takes later.
$reader->query_safe("$fill; BEGIN; DECLARE c CURSOR FOR SELECT count(*) FROM kept");
$keeper->query_safe('DELETE FROM kept');
$reader->query_safe('SELECT');
$keeper->query_safe($remove);
is($reader->query_safe('FETCH c; COMMIT'), 10, 'and so does an older cursor');
$_->quit for $reader, $keeper;

# An oldestXid that stood still would end up in the future.
my $oldest = q{SELECT test_oldest_xid(size) FROM pg_shmem_allocations
	WHERE name = 'snapcache shared snapshot'};
my $before = $node->safe_psql('postgres', $oldest);
$node->safe_psql('postgres', 'ALTER DATABASE template0 ALLOW_CONNECTIONS true');
$node->safe_psql($_, 'VACUUM FREEZE') for qw(template0 template1 postgres);
commit_something($node);
cmp_ok($node->safe_psql('postgres', $oldest),
	'>', $before, 'oldestXid follows freezing');

served_cleanly($node);

done_testing();
