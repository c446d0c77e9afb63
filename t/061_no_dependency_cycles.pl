# Concurrent transactions read lists and append to them, also in subtransactions
# that overflow.  Their dependencies form no cycle under SERIALIZABLE, and under
# REPEATABLE READ none that snapshot isolation forbids.
#
# Each weaker level is the control for the next: it must show a cycle that the
# stronger one may not have.  A control runs until it does, so it needs no luck.
#
# SNAPCACHE_FULL runs more transactions.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcacheHistory;
use SnapcacheTest;
use Test::More;

my $min_commits = $ENV{SNAPCACHE_FULL} ? 30_000 : 1_500;

# The map is small, so that its pages are recycled.
my $node = new_node(
	'node',
	conf => q{
log_statement = none
deadlock_timeout = 10ms
snapcache.subtrans_map_size = 64kB
});
$node->safe_psql('postgres', slurp_file(dirname(__FILE__) . '/lib/list_append.sql'));

# After a serialization failure or a deadlock, pgbench starts the script anew.
my $script = $node->basedir . '/transaction.sql';
append_to_file(
	$script, q{
SELECT nextval('transaction_ids')::int AS xact \gset
BEGIN ISOLATION LEVEL :level;
SELECT step(:xact);
SELECT step(:xact);
SELECT step(:xact);
SELECT step(:xact);
COMMIT;
SELECT report_commit(:xact);
});

# The history of one batch of transactions, on lists that start out empty
sub new_history
{
	my ($level) = @_;
	my ($summary, $notices);
	my @pgbench = (
		'pgbench', '--no-vacuum',
		'--client' => 6,
		'--transactions' => 150,
		'--define' => "level=$level",
		'--file' => $script,
		$node->connstr('postgres'));

	$node->safe_psql('postgres', 'TRUNCATE lists, padding');
	IPC::Run::run(\@pgbench, '>', \$summary, '2>', \$notices,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default))
	  or die 'pgbench failed: ', $notices =~ s/^NOTICE:.*\n//mgr;

	my $lists = uncached($node, q{SELECT key, array_to_string(elements, ' ') FROM lists});
	my %lists = map { /(\d+)\|(.*)/ ? ($1 => [ split ' ', $2 ]) : () } split /\n/, $lists;
	my $history = SnapcacheHistory->new($notices, \%lists);
	my ($commits) = $summary =~ /actually processed: (\d+)/;

	die "the history lacks commits: $summary" if $history->commits != $commits;
	return $history;
}

# "never" and "sometimes" name a method of SnapcacheHistory that finds a cycle.
sub check_level
{
	my ($level, $goal, %cycles) = @_;
	my ($never, $sometimes) = @cycles{qw(never sometimes)};
	my ($commits, $anomaly, $control, @faults) = (0, '', '');
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	while ($commits < $goal || ($sometimes && !$control && time < $deadline))
	{
		my $history = new_history($level);

		$commits += $history->commits;
		@faults = $history->faults;
		$anomaly = $history->$never if $never;
		$control ||= $history->$sometimes if $sometimes;
		last if @faults || $anomaly;
	}
	note "$level: $commits commits", $control && ", and the cycle $control";

	is($faults[0], undef, "$level shows and keeps just the committed appends");
	is($anomaly, '', "$level has no cycle that it forbids") if $never;
	isnt($control, '', "$level has a cycle that the next level forbids") if $sometimes;
	return;
}

check_level('READ COMMITTED', $min_commits / 3, sometimes => 'forbidden_cycle');
check_level('REPEATABLE READ', $min_commits,
	never => 'forbidden_cycle',
	sometimes => 'cycle');
check_level('SERIALIZABLE', $min_commits, never => 'cycle');

served_cleanly($node);
cmp_ok(stats($node)->{subtrans_map_hits}, '>', 0, 'some snapshots were overflowed')
  if incremental();

done_testing();
