# The accounts of bank.sql, and background clients that work on them.

package SnapcacheBank;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use IPC::Run;
use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

our @EXPORT = qw(
  BALANCED new_bank start_client start_worker client_errors worker_pid
  stop_worker stop_workers wait_for_sql wait_for_transfers);

# The summary in the view "books"
use constant BALANCED => '100 accounts hold 100000';

# As new_node, with the accounts.
sub new_bank
{
	my ($name, %options) = @_;
	my $node = new_node($name, %options,
		conf => "log_statement = none\n" . ($options{conf} // ''));

	$node->safe_psql('postgres', slurp_file(dirname(__FILE__) . '/bank.sql'));
	return $node;
}

# Run a client program in the background.
sub start_client
{
	my ($name, @command) = @_;
	my $client = { name => $name, stdout => '', stderr => '' };

	$client->{run} = IPC::Run::start(\@command, '<', \undef,
		'>', \$client->{stdout}, '2>', \$client->{stderr});
	return $client;
}

# Call one of the keep_* procedures again and again.  The name is the
# application_name.
sub start_worker
{
	my ($node, $name, $procedure, $isolation) = @_;
	my $script = $node->basedir . "/$procedure.sql";

	append_to_file($script, "CALL $procedure()") unless -e $script;
	local $ENV{PGOPTIONS} = '-c default_transaction_isolation='
	  . ($isolation // 'read committed') =~ s/ /\\ /r;
	return start_client(
		$name, 'pgbench', '--no-vacuum',
		'--transactions' => 2_000_000_000,
		'--file' => $script,
		$node->connstr('postgres') . " application_name=$name");
}

# Wait for a client to exit.  Returns an empty string if it succeeded.
sub client_errors
{
	my ($client) = @_;

	wait_until(
		sub {
			$client->{run}->pump_nb if $client->{run}->pumpable;
			return !$client->{run}->pumpable;
		}) or die "timed out waiting for $client->{name}";
	return $client->{run}->finish ? '' : "$client->{name} failed: $client->{stderr}";
}

# The process ID of a worker's backend, once it is at work.  It is found by
# asking the session, and no earlier holder of the name may be left.
sub worker_pid
{
	my ($session, $worker) = @_;
	my $pid;

	wait_until(
		sub {
			$pid = $session->query_safe(
				qq{SELECT pid FROM pg_stat_activity
				   WHERE application_name = '$worker->{name}' AND query LIKE 'CALL%'});

			return 1 if $pid ne '';
			$worker->{run}->pump_nb if $worker->{run}->pumpable;
			die client_errors($worker) unless $worker->{run}->pumpable;
			return 0;
		}) or die "timed out waiting for $worker->{name}";
	return $pid;
}

# Terminate a worker's backend.  Dies if anything else has gone wrong with it.
sub stop_worker
{
	my ($session, $worker) = @_;
	my $pid = worker_pid($session, $worker);
	my $timeout = 1000 * $PostgreSQL::Test::Utils::timeout_default;

	$session->query("SELECT pg_terminate_backend($pid, $timeout)");

	my $errors = client_errors($worker);
	die $errors if $errors =~ /ERROR/ || $session->{stderr} ne '';
	return;
}

# One test: the workers ran until they were stopped, and found nothing wrong.
sub stop_workers
{
	my ($node, @workers) = @_;
	my $session = session($node);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is(join('', map { eval { stop_worker($session, $_); 1 } ? '' : $@ } @workers),
		'', 'the workers found nothing wrong');
	$session->quit;
	return;
}

sub wait_for_sql
{
	my ($node, $sql) = @_;

	$node->poll_query_until('postgres', $sql)
	  or die "timed out waiting for: $sql";
	return;
}

# Wait until keep_transferring() has committed so many more.
sub wait_for_transfers
{
	my ($node, $count) = @_;
	my $goal =
	  $node->safe_psql('postgres', "SELECT last_value + $count FROM transfers");

	wait_for_sql($node, "SELECT last_value >= $goal FROM transfers");
	return;
}

1;
