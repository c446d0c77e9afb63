
# Endless pgbench runs, for the tests of pruning under stress.

package SnapcacheLoad;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Time::HiRes qw(usleep);

our @EXPORT = qw(TRANSFER create_books start_load aborted_runs errors_of wait_for_removals final_state);

# Sets the arguments of transfer().
use constant TRANSFER => "\\set a random(1, 40)\n\\set b random(1, 40)\n\\set n random(1, 100)\n";

sub create_books
{
	my ($node) = @_;

	$node->safe_psql('postgres', slurp_file(dirname(__FILE__) . '/prune_stress.sql'));
	return;
}

# Takes pairs of a name and [ clients, script ], and returns the runs.
sub start_load
{
	my ($node, %scripts) = @_;
	my $folder = PostgreSQL::Test::Utils::tempdir();
	my @runs;

	for my $name (sort keys %scripts)
	{
		my ($clients, $script) = @{ $scripts{$name} };
		my $run = { name => $name, output => '' };

		# pgbench wants a statement's end to be a line's.
		append_to_file("$folder/$name", $script =~ s/; /;\n/gr . "\n");
		local $ENV{PGAPPNAME} = $name;
		$run->{harness} = IPC::Run::start(
			[
				$node->installed_command('pgbench'), qw(-n -M extended -T 86400 --verbose-errors),
				'-c', $clients, '-f', "$folder/$name", $node->connstr('postgres')
			],
			'&>', \$run->{output});
		push @runs, $run;
	}
	return @runs;
}

# Their names, in one string
sub aborted_runs
{
	my (@runs) = @_;

	return join ' ', map { $_->{name} } grep { $_->{harness}->pump_nb; $_->{output} =~ /aborted/ } @runs;
}

# Only a deadlock with DDL is in order.
sub errors_of
{
	my (@nodes) = @_;

	return join "\n", grep { !/deadlock detected/ } map { slurp_file($_->logfile) =~ /((?:ERROR|PANIC|TRAP):.*)/g } @nodes;
}

# It also returns at the first error.
sub wait_for_removals
{
	my ($node, $count) = @_;
	my $watch = session($node);
	my $total = 'SELECT sum(removed) FROM snapcache_pruning';
	my $goal = $watch->query_safe($total) + $count;
	my $reached = wait_until(sub { usleep(100_000); errors_of($node) || $watch->query_safe($total) >= $goal });

	$watch->quit;
	return $reached;
}

sub final_state
{
	my ($server) = @_;

	return $server->safe_psql(
		'postgres', q{
		SELECT by_seq(), by_index() = by_seq(), by_bitmap() = by_seq(),
			(SELECT count(*) FROM children WHERE parent NOT IN (SELECT id FROM parents)),
			(SELECT count(*) FROM verify_heapam('accounts', check_toast => true))});
}

1;
