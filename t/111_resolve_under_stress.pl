# With resolving on, transfers keep their total on a primary and its standby,
# behind overflowed transactions that overlap, through a wraparound and a crash.
# Verification is off, so the invariants stand alone.
#
# The run is measured in rounds, never in time.  SNAPCACHE_FULL runs more.
#
# needs: only-stock one-run no-sanitizer

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use SnapcacheBank;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $rounds = $ENV{SNAPCACHE_FULL} ? 200 : 8;
my $subxacts = 70;

my $primary = new_resolve_node(
	'primary',
	conf => q{
snapcache.resolve_overflow = on
hot_standby_feedback = on
max_standby_streaming_delay = -1
wal_keep_size = 1GB
wal_retrieve_retry_interval = 20ms
});
jump_to_wraparound($primary, 5000);
$primary->safe_psql('postgres', slurp_file(dirname(__FILE__) . '/lib/bank.sql'));
my $standby = new_standby($primary, 'standby');

my %roles = (
	primary => {
		teller1 => ['keep_transferring'],
		teller2 => ['keep_transferring'],
		auditor1 => [ 'keep_auditing', 'read committed' ],
		auditor2 => [ 'keep_auditing', 'serializable' ],
		counter => ['keep_counting'],
		watcher => ['keep_watching']
	},
	standby => {
		auditor1 => [ 'keep_auditing', 'read committed' ],
		auditor2 => [ 'keep_auditing', 'repeatable read' ]
	});
my (%workers, %admin, $writer);
my $committed_rows = 0;

sub hire
{
	my ($node) = @_;
	my $roles = $roles{ $node->name };

	$admin{ $node->name } = counter_session($node);
	$workers{ $node->name } =
	  [ map { start_worker($node, $_, @{ $roles->{$_} }) } sort keys %$roles ];
	return;
}

# Wait until the node's workers have resolved more snapshots, and see what they
# and the open writers' table say.
sub inspect
{
	my ($node) = @_;
	my ($name, $admin) = ($node->name, $admin{ $node->name });
	my $before = counter($admin, 'resolved');

	wait_until(
		sub {
			worker_pid($admin, $_) for @{ $workers{$name} };
			return counter($admin, 'resolved') > $before + 100;
		}) or die "the $name has stopped resolving\n";

	my $rows = $node->safe_psql('postgres', 'SELECT count(*) FROM t');
	die "the $name shows $rows rows of the long transactions, not $committed_rows\n"
	  if $rows != $committed_rows;
	return;
}

# The next writer overflows only after the standby has listed its first subxids.
sub one_round
{
	my ($round) = @_;
	my $next = open_writer($primary, $subxacts / 2);

	wait_for_transfers($primary, 100);
	$primary->wait_for_catchup($standby);
	inspect($_) for $primary, $standby;

	$next->query_safe(in_subxacts($subxacts / 2, 'INSERT INTO t VALUES (i)'));
	$writer->query_safe($round % 3 ? 'COMMIT' : 'ROLLBACK');
	$committed_rows += 1 + $subxacts if $round % 3;
	$writer->quit;
	$writer = $next;
	$admin{primary}->query_safe('VACUUM (TRUNCATE false) checking, savings, counter, t');
	return;
}

sub crash
{
	$primary->stop('immediate');

	my $errors = join '', map { client_errors($_) } @{ $workers{primary} };
	die $errors if $errors =~ /ERROR/;
	$_->quit for $writer, $admin{primary};

	$primary->start;
	$writer = open_writer($primary, $subxacts);
	hire($primary);
	return;
}

my $wrapped = 'SELECT pg_snapshot_xmax(pg_current_snapshot()) > 4294967296::text::xid8';

$writer = open_writer($primary, $subxacts);
is($primary->safe_psql('postgres', $wrapped), 'f', 'a transaction overflows before the wraparound');
$primary->wait_for_catchup($standby);

my $survived = eval {
	hire($_) for $primary, $standby;
	wait_for_sql($primary, $wrapped);
	for my $round (1 .. $rounds)
	{
		one_round($round);
		crash() if $round == $rounds / 2;
	}
	1;
};
unless (ok($survived, 'the invariants held in every round'))
{
	diag $@;
	$_->stop('immediate') for $standby, $primary;
	done_testing();
	exit;
}

stop_workers($_, @{ $workers{ $_->name } }) for $standby, $primary;
$_->quit for $writer, values %admin;
$primary->wait_for_catchup($standby);
for my $node ($primary, $standby)
{
	is(uncached($node, 'SELECT summary, (SELECT count(*) FROM t) FROM books'),
		BALANCED . "|$committed_rows", 'no row was lost on the ' . $node->name);

	my $stats = stats($node);
	note 'since its start: ', join ', ', map { "$stats->{$_} $_" } grep { /resolved/ } sort keys %$stats;
	is($stats->{unresolved_failed}, 0, 'and no read of pg_subtrans failed');
}

done_testing();
