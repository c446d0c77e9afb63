# The time that a standby takes to count rows that open transactions have
# deleted, where no two neighbours have the same deleter.
package Bench::Scenario::DeletedRows;

use strict;
use warnings FATAL => 'all';

use Time::HiRes qw(time);

use Bench::Background;
use Bench::Module qw(declare_routines);

sub unit { return 'ms' }

# SQL that takes and commits $count xids.  A standby has to see each one end.
sub use_up_xids
{
	my ($count) = @_;
	return "DO 'BEGIN FOR i IN 1 .. $count LOOP "
	  . "PERFORM pg_current_xact_id(); COMMIT; END LOOP; END'";
}

sub prepare
{
	my ($class, @subjects) = @_;
	my $w = $subjects[0]{workload};
	my $deleters = $w->{deleting_subxacts} // $w->{writers};
	declare_routines($_->{opt}, $_->{primary}->session) for @subjects;
	Bench::Background::run_on('BEGIN',
		map { $_->{background}->connections } @subjects);

	for my $i (1 .. $deleters)
	{
		my $delete = 'DELETE FROM items WHERE id = ANY (ARRAY('
		  . "SELECT generate_series($i, $w->{rows}, $deleters)))";
		my $writer = ($i - 1) % $w->{writers};
		Bench::Background::run_on(
			$w->{deleting_subxacts}
			? "SAVEPOINT s; $delete; RELEASE s"
			: $delete,
			map { ($_->{background}->connections)[$writer] } @subjects);
		Bench::Background::run_on(use_up_xids($w->{xids_apart} - 1),
			map { $_->{primary}->session } @subjects)
		  if $w->{xids_apart};
	}

	for my $standby (map { $_->server } @subjects)
	{
		$standby->catch_up;
		$standby->session->query(
			'SET enable_indexscan = off; SET enable_bitmapscan = off;'
			  . 'SET max_parallel_workers_per_gather = 0; SELECT bench_pin(0)');
	}
	return;
}

sub sample
{
	my ($class, $subject) = @_;
	my $start = time;
	my $found = $subject->server->session->value('SELECT count(*) FROM items');
	my $ms = 1000 * (time - $start);

	my $expected = $subject->{workload}{rows};
	die "expected $expected rows, found $found\n" if $found != $expected;
	return $ms;
}

1;
