# Copies that are taken under updates and VACUUM are consistent: a logical
# slot's initial copy plus its stream, and a parallel dump.

use strict;
use warnings FATAL => 'all';

use List::Util qw(sum);
use PostgreSQL::Test::Utils;
use SnapcacheBank;
use SnapcacheTest;
use Test::More;

my $repeats = $ENV{SNAPCACHE_FULL} ? 4 : 1;

# A slot's first snapshot lists subxids and aborted xids in an array with one
# place per connection, and core refuses to create the slot if they don't fit.
my $node =
  new_bank('node', streaming => 'logical', conf => 'max_connections = 4000');
my $accounts = q{SELECT 'checking ' || id, balance FROM checking
	UNION ALL SELECT 'savings ' || id, balance FROM savings};

# With the old row in each change, one that is missing or repeated will show.
$node->safe_psql('postgres',
	"ALTER TABLE $_ REPLICA IDENTITY FULL")
  for qw(checking savings);

append_to_file($node->basedir . '/vacuum.sql',
	"VACUUM (TRUNCATE false) checking, savings;\n\\sleep 10 ms\n");
my $vacuum = start_client(
	'vacuum', 'pgbench', '--no-vacuum',
	'--transactions' => 2_000_000_000,
	'--file' => $node->basedir . '/vacuum.sql',
	$node->connstr('postgres'));
my @tellers = map { start_worker($node, "teller$_", 'keep_transferring') } 1, 2;
wait_for_sql($node, q{SELECT pg_stat_get_vacuum_count('savings'::regclass) > 0});

sub read_accounts
{
	my ($session) = @_;

	return { split /[|\n]/, $session->query_safe($accounts) };
}

# Create a slot, and after more transfers copy the accounts in its snapshot.
sub create_slot
{
	my ($slot, $action) = @_;
	my $begin = 'BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ';
	my $sender = $node->background_psql('postgres', replication => 'database');

	$sender->set_query_timer_restart;
	$sender->query_safe($begin) if $action eq 'use';

	# An exported snapshot lasts only until the connection's next command.
	my $created = $sender->query_until(qr/test_decoding\n/,
		"CREATE_REPLICATION_SLOT $slot LOGICAL test_decoding (SNAPSHOT '$action');\n");
	my $snapshot = (split /\|/, $created)[2];
	my $reader =
		$action eq 'use'
	  ? $sender
	  : session($node, "$begin; SET TRANSACTION SNAPSHOT '$snapshot'");

	wait_for_transfers($node, 50);

	my $copy = read_accounts($reader);
	$reader->quit if $reader != $sender;
	$sender->quit;
	return $copy;
}

# Apply a slot's changes to the copy.  Returns their number, and those of them
# that did not start from the copy's row.
sub apply_stream
{
	my ($slot, $copy) = @_;
	my $row = qr/id\[integer\]:(\d+) balance\[integer\]:(-?\d+)/;
	my @changes = grep { /^table / } split /\n/,
	  $node->safe_psql('postgres',
		"SELECT data FROM pg_logical_slot_get_changes('$slot', NULL, NULL)");
	my @misfits;

	for my $change (@changes)
	{
		my ($table, $id, $old, undef, $new) =
		  $change =~ /^table public\.(\w+): UPDATE: old-key: $row new-tuple: $row$/
		  or die "unexpected change: $change";

		push @misfits, $change if $copy->{"$table $id"} != $old;
		$copy->{"$table $id"} = $new;
	}
	return (scalar @changes, @misfits);
}

for my $i (1 .. 2 * $repeats)
{
	my $folder = $node->basedir . "/dump$i";

	wait_for_transfers($node, 20);
	system_or_bail('pg_dump', '--format=directory', '--jobs=2', '--no-sync',
		'--table=checking', '--table=savings', "--file=$folder",
		$node->connstr('postgres'));

	my ($data) = run_command([ 'pg_restore', '--data-only', '--file=-', $folder ]);
	my @balances = $data =~ /^\d+\t(-?\d+)$/mg;
	is(@balances . ' accounts hold ' . sum(0, @balances),
		BALANCED, 'a parallel dump is consistent');
}

my %copies;
for my $i (1 .. $repeats)
{
	$copies{"${_}_$i"} = create_slot("${_}_$i", $_) for qw(use export);
}

stop_workers($node, @tellers);
$vacuum->{run}->signal('TERM');
unlike(client_errors($vacuum), qr/error/i, 'VACUUM ran with no error');
commit_something($node);

my $session = session($node, 'SET snapcache.enabled = off');
for my $slot (sort keys %copies)
{
	my $copy = $copies{$slot};

	is(keys(%$copy) . ' accounts hold ' . sum(values %$copy),
		BALANCED, "$slot: the copy is consistent");

	my ($changes, @misfits) = apply_stream($slot, $copy);
	cmp_ok($changes, '>', 0, "$slot: there is a stream");
	is(join("\n", @misfits), '', "$slot: it begins where the copy ends");
	is_deeply($copy, read_accounts($session), "$slot: together they equal the source");
}
$session->quit;
served_cleanly($node);

done_testing();
