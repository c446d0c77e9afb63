
# Old readers of each kind are passed, and keep exactly their rows.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use IO::Socket::UNIX;
use List::Util qw(pairmap);
use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node');
my $table = hot_table($node, 'hot');
my $look = 'SELECT count(*), sum(n) FROM hot';
my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';

sub present { return $node->safe_psql('postgres', $look); }

# It would hold the table if it read ctid itself.
sub pages_seen_by
{
	my ($reader) = @_;
	my $snapshot = $reader->query_safe('SELECT pg_export_snapshot()');

	return $node->safe_psql('postgres',
		DUMP . "SET TRANSACTION SNAPSHOT '$snapshot'; SELECT string_agg((ctid::text::point)[0]::text, ',') FROM hot");
}

# Each: its name, how it begins, and how it reads in the end
for my $case (
	[ 'an idle REPEATABLE READ transaction', 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT', $look ],
	[ 'one that has run utility commands', DUMP . 'SELECT; LOCK hot IN ACCESS SHARE MODE; DO $$ BEGIN END $$', $look ],
	[ 'a safe SERIALIZABLE one', 'BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE; SELECT', $look ],
	[ 'a cursor', "BEGIN; DECLARE c CURSOR FOR $look; SELECT", 'FETCH c' ],
	[ "a read-only transaction's cursor", 'BEGIN READ ONLY; DECLARE c CURSOR FOR SELECT 3, n * 3 FROM hot LIMIT 1', 'FETCH c' ],
	[
		"pg_dump's cursor",
		DUMP . 'DECLARE c CURSOR FOR SELECT n FROM hot',
		$look
	])
{
	my ($name, $begin, $end) = @$case;
	my $expected = present();
	my $reader = session($node);
	my $pid = pid_of($reader);

	$reader->query_safe($begin);
	is_passed($node, $table, $pid, $name);
	is($reader->query_safe($end), $expected, "$name has its rows");
	$reader->quit;
}

$node->safe_psql('postgres',
	"CREATE FUNCTION report() RETURNS TABLE (a bigint, b bigint) LANGUAGE plpgsql
		AS 'BEGIN PERFORM; RETURN QUERY $look WHERE (SELECT gate()) = 0; END'");
for my $case (
	[ 'a long query', "$look WHERE (SELECT gate()) = 0" ],
	[ 'a query in a function', 'SELECT * FROM report()' ],
	[ 'a parallel query', "SET $parallel = on; $look WHERE gate(id / id) = 0" ],
	[ 'COPY TO', "COPY ($look WHERE (SELECT gate()) = 0) TO STDOUT (DELIMITER '|')" ])
{
	my ($name, $sql) = @$case;
	my $expected = present();
	my $gate = close_gate($node);
	my $reader = session($node);

	at_gate($node, $reader, $sql);
	is($node->safe_psql('postgres', q{SELECT backend_type FROM pg_stat_activity WHERE wait_event = 'advisory'}),
		'parallel worker', 'a worker runs the query')
	  if $name =~ /parallel/;
	is_passed($node, $table, $node->safe_psql('postgres', q{SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory'}), $name);
	$gate->quit;
	is($reader->query_safe(''), $expected, "$name has its rows");
	$reader->quit;
}

# A driver may bind a portal, and run it much later.
{
	my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port) or die "could not connect: $!";
	my $user = $node->safe_psql('postgres', 'SELECT current_user');
	my $exchange = sub {
		my $rows = '';

		print $socket pairmap { $a . pack('N', 4 + length $b) . $b } @_;
		while (read($socket, my $head, 5) == 5)
		{
			my ($type, $length) = unpack 'aN', $head;

			defined read($socket, my $body, $length - 4) or die "could not read: $!";
			$rows .= $type eq 'D' ? substr($body, 6) : $type eq 'E' ? $body : '';
			last if $type eq 'Z';
		}
		return $rows;
	};

	$exchange->('', pack('N', 3 << 16) . "user\0$user\0database\0postgres\0\0");

	# Its first transaction is tracked in full, and the second the short way.
	$exchange->(Q => "SELECT 1\0");
	my $writer = session($node, 'BEGIN; SELECT pg_current_xact_id()');
	commit_something($node);
	$exchange->(Q => "BEGIN; SELECT 1\0");
	churn($node, $table);
	$exchange->(P => "\0SELECT count(*) FROM hot\0\0\0", B => "\0\0" . "\0" x 6, S => '');
	churn($node, $table);
	give_time($node);
	is($exchange->(E => "\0\0\0\0\0", S => ''), 3, 'a portal that is yet to run has its rows');
	close $socket;
	$writer->quit;
}

# More snapshots than a slot has ranges for
my $owner = session($node);
my $pid = pid_of($owner);
my @expected;
$owner->query_safe('BEGIN');
for my $cursor (0 .. 6)
{
	push @expected, present();
	$owner->query_safe("DECLARE c$cursor CURSOR FOR $look");
	$cursor < 3 ? is_passed($node, $table, $pid, "cursor $cursor") : churn($node, $table);
}
is_passed($node, $table, $pid, 'the last cursor');
is($owner->query_safe(join '', map { "FETCH c$_;" } 0 .. 6), join("\n", @expected), 'each cursor has its rows');
$owner->quit;

# One is always old, and what only an ended one could see goes too.
my @readers;
for my $turn (1 .. 6)
{
	push @readers, [ present(), session($node, DUMP . 'SELECT') ];
	is_passed($node, $table, 0, "overlapping reader $turn");
	next if @readers < 3;

	my ($expected, $reader) = @{ splice @readers, 1, 1 };
	is($reader->query_safe($look), $expected, 'one that ends has its rows');
	$reader->quit;
}
$node->safe_psql('postgres', 'CREATE EXTENSION pageinspect');
my $xmax = $readers[0][1]->query_safe('SELECT pg_snapshot_xmax(pg_current_snapshot())');
my $seen = join ',', map { pages_seen_by($_->[1]) } @readers;
ok( $node->poll_query_until(
		'postgres', qq{
		SELECT count(*) = 0
		FROM generate_series(0, pg_relation_size('hot') / 8192 - 1) b, heap_page_items(get_raw_page('hot', b::int))
		WHERE b NOT IN ($seen) AND t_xmin::text::int >= $xmax AND t_xmax <> 0}),
	'only the pages that the remaining two see are kept');
is($_->[1]->query_safe($look), $_->[0], 'and they have their rows') for @readers;
$_->[1]->quit for @readers;

# pg_dump, one of whose workers is held up in its COPY
my $folder = PostgreSQL::Test::Utils::tempdir();
my $expected = $node->safe_psql('postgres', 'COPY hot TO STDOUT');
$node->safe_psql(
	'postgres', q{
	CREATE ROLE dumper LOGIN IN ROLE pg_read_all_data;
	ALTER TABLE hot ENABLE ROW LEVEL SECURITY;
	CREATE POLICY slow ON hot USING ((SELECT public.gate()) = 0)});
my $gate = close_gate($node);
my $dump = IPC::Run::start(
	[
		$node->installed_command('pg_dump'), '-j2', '-Fd', '-Z0', '-f', "$folder/dump",
		'--enable-row-security', '-U', 'dumper', '-d', $node->connstr('postgres')
	]);
at_gate($node);
is_passed($node, $table, 0, 'pg_dump -j');
$gate->quit;
ok($dump->finish, 'it ends well');
is(scalar(grep { index(slurp_file($_), $expected) == 0 } glob "$folder/dump/*.dat"), 1, 'and has its rows');

# An index-only scan has read entries whose rows then go.  VACUUM must wait for its
# pin before it may call their pages all-visible.
my $cursor = session($node, 'SET enable_seqscan = off; SET enable_sort = off');
my $vacuum = session($node);

hot_table($node, 'pinned');
$cursor->query_safe(DUMP . 'SELECT');
$node->safe_psql('postgres', 'INSERT INTO pinned SELECT generate_series(4, 100)');
$cursor->query_safe('DECLARE c CURSOR FOR SELECT id FROM pinned ORDER BY id; MOVE c');
$node->safe_psql('postgres', 'DELETE FROM pinned WHERE id > 3');
wait_until(sub { removed($node, 'pinned') >= 90 });

send_query($vacuum, 'VACUUM pinned');
ok($node->poll_query_until('postgres', q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'BufferPin'}),
	'VACUUM waits for an idle cursor');
is($cursor->query_safe('FETCH ALL c'), "2\n3", 'which returns no removed row');
is($vacuum->query_safe('SELECT count(*) FROM pinned'), 3, 'and then lets VACUUM finish');
$_->quit for $cursor, $vacuum;

done_testing();
