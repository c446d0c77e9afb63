
# With nothing but the preload, an unpatched server has room for pg_subtrans:
# on a primary and a standby, after a crash, and in single-user mode.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node', conf => "shared_buffers = 64MB\nrestart_after_crash = on");
my $standby = new_standby($node, 'standby');
my $has_setting = $node->pg_version >= 17;
my $setting = ($has_setting ? '' : 'snapcache.') . 'subtransaction_buffers';

# More pages than the server would cache by itself
my $pages = 40;

# Each round asks about every page in turn, which defeats a cache that is too small.
my $rounds = 50;
my $scans = "SELECT count(*) FROM generate_series(1, $rounds) g,
	LATERAL (SELECT FROM t WHERE n + g > 0 OFFSET 0) s";

sub has_room
{
	my ($server) = @_;
	my ($reads, $count) = subtrans_reads($server, $scans, 'blks_read');

	$count == $rounds * $pages or die "found $count rows";
	return $reads < $rounds * $pages / 10;
}

# Before 17 it comes only once lookups have shown the need.
sub gets_room
{
	my ($server) = @_;

	return $has_setting ? has_room($server) : wait_until(sub { has_room($server) });
}

# Restart with a line of configuration, and return what the server says of the cache.
sub restart_with
{
	my ($line) = @_;
	my $offset = -s $node->logfile;

	$node->stop;
	unlink $node->data_dir . '/postgresql.auto.conf';
	$node->append_conf('postgresql.auto.conf', $line);
	$node->start;
	return join '|', slurp_file($node->logfile, $offset) =~ /DETAIL: +(It has .*)/g;
}

my $log = slurp_file($node->logfile);
like(
	$log,
	qr/LOG: +snapcache is running on an unpatched server\n.*DETAIL: +It has enlarged the cache of pg_subtrans to 2048 kB\.\n/,
	'the log says what is working');
unlike($log, qr/WARNING/, 'and warns of nothing');

$node->safe_psql('postgres',
	'BEGIN;' . in_subxacts(70, 'INSERT INTO t VALUES (i)') . q{PREPARE TRANSACTION 'p'});
$node->safe_psql('postgres',
	join '', map { in_subxacts(2048, 'INSERT INTO u VALUES (i)') . 'INSERT INTO t VALUES (0);' } 1 .. $pages);
commit_something($node);
$node->wait_for_catchup($standby);

ok(gets_room($node), 'a primary has room');
ok(gets_room($standby), 'so has a standby');
$standby->stop;

my $offset = -s $node->logfile;
$node->reload;
$node->wait_for_log(qr/received SIGHUP/, $offset);
is($node->safe_psql('postgres', 'SELECT count(*) FROM pg_settings WHERE pending_restart'),
	0, 'a reload asks for no restart');

my $victim = session($node);
kill 'KILL', $victim->query_safe('SELECT pg_backend_pid()');
$node->wait_for_log(qr/ready to accept connections/, $offset);
$victim->quit;
ok(gets_room($node), 'there is room after a crash');

is(restart_with("$setting = 0") =~ s/\d+ kB/N/r,
	'It has left the cache of pg_subtrans at N.', 'it can be switched off');
$node->safe_psql('postgres', "$scans; SELECT pg_sleep(1.1); $scans");
ok(!has_room($node), 'and then there is none');

like(restart_with("$setting = 1MB\nsnapcache.resolve_overflow = on"),
	qr/ 1024 kB\. It resolves overflowed snapshots\.$/, "the user's size prevails");
like(restart_with('shared_buffers = 1MB'), qr/has left/, 'a tiny server pays nothing');
like(
	restart_with('exit_on_error = on'),
	$has_setting ? qr/has enlarged/ : qr/has left/,
	'the log is right if the cache must be left alone');
restart_with('');
$node->stop;

# The pause lets the second round of scans have the room.
$scans =~ s/\s+/ /g;
my $input = join "\n", $scans, 'SELECT pg_sleep(1.1)', $scans, q{COMMIT PREPARED 'p'}, 'SELECT count(*) FROM t', '';
my ($stdout, $stderr);
IPC::Run::run(
	[ $node->installed_command('postgres'), '--single', '-D', $node->data_dir, 'postgres' ],
	\$input, \$stdout, \$stderr);
is_deeply([ $stdout =~ /count = "(\d+)"/g ], [ ($rounds * $pages) x 2, $pages + 70 ], 'single-user mode')
  or diag $stderr;

done_testing();
