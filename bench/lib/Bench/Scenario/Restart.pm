# The time from starting a server that has prepared transactions to the answer
# to its first query.
package Bench::Scenario::Restart;

use strict;
use warnings FATAL => 'all';

use Time::HiRes qw(time);

sub unit { return 'ms' }

# The template has the transactions.
sub prepare { return }

sub sample
{
	my ($class, $subject) = @_;
	my $server = $subject->server;
	$subject->stop;

	my $start = time;
	$server->launch;
	$server->session->query('SELECT count(*) FROM items');
	my $ms = 1000 * (time - $start);

	my $expected = $subject->{workload}{prepared};
	my $found =
	  $server->session->value('SELECT count(*) FROM pg_prepared_xacts');
	die "expected $expected prepared transactions, found $found\n"
	  if $found != $expected;
	return $ms;
}

1;
