# The cache is right however the server came to run: by a restart after a
# backend's crash, in single-user mode, or beside pg_stat_statements.

use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node('node', conf => 'restart_after_crash = on');
my $count = 'SELECT count(*) FROM t';
$node->safe_psql('postgres', 'CREATE TABLE t (n int)');

sub prepare_writer
{
	my ($gid) = @_;
	my $writer = open_writer($node, 100);

	$writer->query_safe("PREPARE TRANSACTION '$gid'");
	$writer->quit;
	return;
}

# The postmaster lives on, and makes shared memory anew.
prepare_writer($_) for qw(crash single);
my $victim = open_writer($node, 100);
commit_something($node);

my $offset = -s $node->logfile;
kill 'KILL', $victim->query_safe('SELECT pg_backend_pid()');
$node->wait_for_log(qr/ready to accept connections/, $offset);
$victim->quit;

is($node->safe_psql('postgres', $count), 0, 'a crash commits nothing');
is( $node->safe_psql('postgres', 'SELECT pg_snapshot_xip(pg_current_snapshot())'),
	$node->safe_psql('postgres', 'SELECT transaction FROM pg_prepared_xacts ORDER BY gid'),
	'only the prepared transactions are running');
is($node->safe_psql('postgres', "COMMIT PREPARED 'crash'; $count"),
	101, 'and one of them can commit');
served_cleanly($node);

# Single-user mode, which has crash recovery to do as well
$node->stop('immediate');
my $input = join "\n",
  'SELECT count(*) AS answer FROM t',
  q{COMMIT PREPARED 'single'},
  'SELECT count(*) AS answer FROM t',
  'BEGIN', in_subxacts(300, 'INSERT INTO t VALUES (i)'), 'ROLLBACK',
  in_subxacts(300, 'INSERT INTO t VALUES (i)'),
  'VACUUM t',
  'SELECT count(*) AS answer FROM t',
  q{SELECT concat_ws(' ', state, hits > 0, mismatches) AS answer FROM snapcache_stats},
  '';
my ($stdout, $stderr);
ok( IPC::Run::run(
		[ 'postgres', '--single', '-D', $node->data_dir, '-c', 'exit_on_error=on', 'postgres' ],
		\$input, \$stdout, \$stderr),
	'single-user mode runs') or diag $stderr;
is_deeply(
	[ $stdout =~ /answer = "(.*?)"/g ],
	[ 101, 202, 502, 'active t 0' ],
	'and has the right rows from the cache');

# Each library must call the other's shared-memory hooks.
my $rows = 502;
for my $libraries ('snapcache, pg_stat_statements', 'pg_stat_statements, snapcache')
{
	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$node->start;
	$node->safe_psql('postgres',
		'CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()');

	my $writer = open_writer($node, 100);
	commit_something($node);
	is($node->safe_psql('postgres', $count), $rows, "$libraries: open rows are invisible");
	$writer->query_safe('COMMIT');
	$writer->quit;
	is($node->safe_psql('postgres', $count), $rows += 101, "$libraries: then visible");
	is( $node->safe_psql('postgres',
			"SELECT calls FROM pg_stat_statements WHERE query = '$count'"),
		2, "$libraries: statements are counted");
	served_cleanly($node);
	$node->stop;
}

done_testing();
