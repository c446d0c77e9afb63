# Instructions per transaction in one backend, counted by callgrind.
#
# The whole server runs under valgrind with instrumentation off, and loading
# the bench module turns it on in the one backend to be counted.  Taking the
# difference between a long and a short run removes the cost of connecting.
#
# Two parts are set aside, since they differ between two runs of one binary.
# What malloc() and free() take hangs on the layout of the heap, and how often
# statistics are flushed hangs on the clock.
package Bench::Instructions;

use strict;
use warnings FATAL => 'all';

use List::Util qw(sum0);

use Bench::Module  qw(module_path);
use Bench::Process qw(owned_folder progress);
use Bench::Report  qw(beside_csv verdict);
use Bench::Subject;
use Bench::Variants  qw(variant);
use Bench::Workloads qw(workload);
use Plumbing qw(slurp);

# The most that each variant may add, in percent.
my %TARGETS = (
	incremental => 0.5,
	rebuild => 0.5,
	unloaded => 0.5,
	observing => 0.5,
	pruning => 1,
	assisting => 1);

my @COLUMNS = (
	pg => undef,
	workload => '%-19s',
	server => '%-16s',
	instructions => '%12.0f',
	percent_more => '%12.3f',
	in_malloc => '%9.0f',
	at_most => '%7s',
	verdict => '%s');

my $profiles;

sub measure
{
	my ($opt, $name) = @_;
	my $w = workload($opt, $name);
	my @variants = @{ $opt->{variants} };
	push @variants, map { variant($_) } qw(unloaded observing pruning assisting)
	  if !$opt->{strategy};

	my $stock;
	for my $variant (variant('stock'), @variants)
	{
		progress("$name: counting instructions of $variant->{name}");
		my ($count, $in_malloc) = per_transaction($opt, $w, $variant);
		$stock //= $count;
		my $more = 100 * ($count / $stock - 1);
		my $target = $TARGETS{ $variant->{name} };
		Bench::Report->to_file(beside_csv($opt, 'instructions.csv'), @COLUMNS)
		  ->add(
			pg => $opt->{pg},
			workload => $name,
			server => $variant->{name},
			instructions => $count,
			percent_more => $more,
			in_malloc => $in_malloc,
			at_most => $target,
			verdict => $target && verdict($opt, $more <= $target));
	}
	return;
}

sub per_transaction
{
	my ($opt, $w, $variant) = @_;
	my ($short, $long) = $opt->{smoke} ? (20, 120) : (100, 2100);
	$profiles //= owned_folder('callgrind');
	my $subject = Bench::Subject->start(
		$opt, $w, $variant,
		wrapper => [
			qw(valgrind --quiet --tool=callgrind --instr-atstart=no --vgdb=no),
			'--compress-strings=no',
			"--callgrind-out-file=$profiles/%p"
		]);

	# All three runs have one seed, so this one reads in the others' pages.
	$subject->load(clients => 1, transactions => $long, seed => 1);
	my ($few, $many) = map { count_run($opt, $subject, $_) } $short, $long;
	$subject->finish;
	return map { ($many->[$_] - $few->[$_]) / ($long - $short) } 0, 1;
}

# The instructions in a profile's calls of the functions that match.
sub spent_in
{
	my ($profile, $functions) = @_;
	return sum0 $profile =~ /^cfn=(?:$functions)\ncalls=.*\n\S+ (\d+)$/mg;
}

# Returns the count without the parts that vary, and the part of malloc().
sub count_run
{
	my ($opt, $subject, $transactions) = @_;
	my $server = $subject->server;

	# Whether hint bits can be set must not depend on the WAL writer's timing.
	$server->flush_wal;
	my $library = module_path($opt) =~ s/([ \\])/\\$1/gr;
	$subject->load(
		clients => 1,
		transactions => $transactions,
		seed => 1,
		env => { PGOPTIONS => "-c session_preload_libraries=$library" });

	# pgbench's last connection is its client's.
	my $pid =
	  (slurp($server->{log}) =~ /counting instructions in process (\d+)/g)[-1]
	  // die "the bench module did not start callgrind\n"
	  . "HINT: It needs valgrind/callgrind.h when it is compiled.\n";
	my ($profile, $total);
	$server->wait_to(
		'write a callgrind profile',
		sub {
			$profile = -e "$profiles/$pid" ? slurp("$profiles/$pid") : '';
			($total) = $profile =~ /^totals: (\d+)\n/m;
			return $total;
		});
	my $in_malloc = spent_in($profile, 'malloc|free');
	return [
		$total - $in_malloc - spent_in($profile, 'pgstat_report_stat'),
		$in_malloc
	];
}

1;
