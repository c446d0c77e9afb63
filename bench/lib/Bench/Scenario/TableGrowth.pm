# The size that a table of a few wide rows reaches under updates.  It depends
# on how soon backends learn that they may prune old versions.
package Bench::Scenario::TableGrowth;

use strict;
use warnings FATAL => 'all';

use POSIX qw(ceil);

sub unit { return 'kB' }

sub prepare
{
	my ($class, @subjects) = @_;
	$_->server->session->query(
		'CREATE TABLE wide (id int PRIMARY KEY, v int, filler text)')
	  for @subjects;
	return;
}

# The rows are too short to be compressed or toasted.
sub sample
{
	my ($class, $subject, $turn) = @_;
	my $w = $subject->{workload};
	my $session = $subject->server->session;
	$session->query('TRUNCATE wide; INSERT INTO wide '
		  . "SELECT generate_series(1, 10), 0, repeat('x', 1500)");

	my ($clients) = @{ $w->{clients} };
	$subject->load(
		clients => $clients,
		transactions => ceil($w->{updates} / $clients),
		seed => $turn);
	return $session->value("SELECT pg_relation_size('wide')") / 1024;
}

1;
