# Extra runs that explain a throughput figure: --profile and --advice.
package Bench::Diagnostics;

use strict;
use warnings FATAL => 'all';

use List::Util qw(head);

use Bench::Process qw(scratch_path run progress);
use Bench::Report  qw(beside_csv);
use Bench::Subject;
use Bench::Variants qw(variant);
use Plumbing qw(spew);

my $TOP_SYMBOLS = 60;
my $ADVICE_SECONDS = 10;

# Save the top symbols of one more run.  perf follows the postmaster's new
# children, which are the backends of this run and nothing else.
sub profile
{
	my ($opt, $w, $subject, %load) = @_;
	my $data = scratch_path('perf.data');
	$subject->load(
		%load,
		seed => 2000,
		wrapper => [
			qw(perf record --quiet --no-buildid-cache -e cpu-clock),
			'-o' => $data,
			'-p' => $subject->server->{pid},
			'--'
		]);
	my @lines = grep { /^\s*\d/ } split /^/,
	  run([ qw(perf report --stdio --sort), 'dso,symbol', '-i', $data ]);
	unlink $data;

	my $name = join '-', $w->{name}, $load{clients},
	  $subject->{variant}{name},
	  $subject->{workload} == $w ? () : $w->{versus_name};
	my $path = beside_csv($opt, 'profile-' . $name =~ s/[^\w.+=-]/-/gr);
	spew("$path.txt", join '', map { s/( +-)* *$//r } head($TOP_SYMBOLS, @lines));
	progress("wrote $path.txt");
	return;
}

# Print what snapcache_advice() says of the workload on a stock server, beside
# the measured @rows.
sub advice
{
	my ($opt, $w, @rows) = @_;
	progress("$w->{name}: observing on the stock server");
	my $subject = Bench::Subject->start($opt, $w, variant('observing'));
	Bench::Subject::prepare_all($subject);
	my $session = $subject->server->session;

	for my $clients (@{ $w->{clients} })
	{
		$session->query('SELECT snapcache_reset()');
		$subject->load(
			clients => $clients,
			seconds => $opt->{smoke} ? 1 : $ADVICE_SECONDS,
			seed => 1);
		my $measured = join '; ',
		  map { sprintf '%s %.2f', @$_{qw(server ratio)} }
		  grep { $_->{clients} == $clients } @rows;
		Bench::Report->to_file(
			beside_csv($opt, 'advice.csv'),
			pg => undef,
			workload => '%-19s',
			clients => '%7d',
			measured => '%-32s',
			advice => '%s'
		)->add(
			pg => $opt->{pg},
			workload => $w->{name},
			clients => $clients,
			measured => $measured,
			advice => $session->value(
				'SELECT to_json(a) FROM snapcache_advice() a'));
	}
	$subject->finish;
	return;
}

1;
