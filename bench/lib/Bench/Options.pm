# The command line, and the installations that it names.
package Bench::Options;

use strict;
use warnings FATAL => 'all';

use Cwd            qw(abs_path);
use File::Basename qw(dirname);
use File::Path     qw(make_path);
use FindBin;
use Getopt::Long qw(GetOptionsFromArray);
use List::Util   qw(max uniq);
use POSIX        qw(strftime);

use Bench::Holder;
use Bench::Process  qw(run);
use Bench::Variants qw(variant parse_setting);

my $CORES_PER_STEP = 8;

my $USAGE = <<'EOS';
Usage: bench/run [OPTION]...
Compare snapcache with stock PostgreSQL; see bench/README.md.

  --pg 18|17|15       major version (18)
  --workload A,B      workloads or groups (throughput)
  --list              list the workloads and groups
  --strategy A,B      servers to compare with stock (incremental,rebuild);
                      NAME+setting=value changes a setting of that one
  --set NAME=VALUE    change a setting of every server; may be repeated
  --subxacts N        give each open writer that many subtransactions
  --holders A,B       the old transactions for the pruning workloads (all)
  --prune-all         in those, also compare snapcache.prune = all with listing
  --pairs N           rounds of runs (7)
  --seconds N         the slowest server's time in each round (2)
  --scale-clients F   multiply client counts (cores / 8, at least 1)
  --stock PREFIX      unpatched installation (built if not given)
  --hooked PREFIX     patched installation (built if not given)
  --csv FILE          results (bench/results/pgMAJOR-TIME.csv)
  --profile           save each server's top symbols, by perf
  --advice            show snapcache_advice() beside each measured gain
  --smoke             tiny sizes, to check the set-up; the figures mean nothing
EOS

sub parse
{
	my (@args) = @_;
	my %opt = (pg => 18, workload => 'throughput', set => []);
	my $understood = GetOptionsFromArray(
		\@args, \%opt,
		qw(pg=s workload=s list strategy=s set=s@ subxacts=i holders=s pairs=i seconds=f
		  scale-clients=f stock=s hooked=s csv=s prune-all profile advice smoke help));
	die "unexpected argument \"$args[0]\"\n$USAGE" if @args;
	die $USAGE if !$understood;
	if ($opt{help})
	{
		print $USAGE;
		exit 0;
	}

	die "PostgreSQL $opt{pg} is not supported\nHINT: Use 18, 17 or 15, or 16 with --stock.\n"
	  if $opt{pg} !~ /^(18|17|15)\z/ && !($opt{pg} eq '16' && $opt{stock});
	$opt{cores} = 0 + run([qw(getconf _NPROCESSORS_ONLN)]);
	$opt{pairs} //= $opt{smoke} ? 2 : 7;
	$opt{seconds} //= $opt{smoke} ? 0.1 : 2;
	$opt{'scale-clients'} //= max(1, int($opt{cores} / $CORES_PER_STEP));
	for my $name (qw(subxacts pairs seconds scale-clients))
	{
		die "--$name must be greater than zero\n" if ($opt{$name} // 1) <= 0;
	}

	$opt{holders} &&= [ split /,/, $opt{holders} ];
	for my $kind (@{ $opt{holders} // [] })
	{
		die "unknown holder \"$kind\"\nHINT: Choose from ", join(', ', Bench::Holder::kinds()), ".\n"
		  if !grep { $_ eq $kind =~ s/^standby-//r } Bench::Holder::kinds();
	}

	$opt{set} = { map { parse_setting($_) } @{ $opt{set} } };
	$opt{variants} = [
		map { variant($_) } split /,/,
		$opt{strategy} // 'incremental,rebuild'
	];
	die "--strategy names no server\n" if !@{ $opt{variants} };
	die "stock is always measured\n"
	  . "HINT: To compare it with a second stock server, use \"control\".\n"
	  if grep { $_->{name} eq 'stock' } @{ $opt{variants} };
	$opt{csv} //= "$FindBin::RealBin/results/pg$opt{pg}-"
	  . strftime('%Y%m%d-%H%M%S.csv', localtime);
	return \%opt;
}

sub prepare_output
{
	my ($opt) = @_;
	my $folder = dirname($opt->{csv});
	make_path($folder, { error => \my $ignored });
	die "cannot write results in $folder\n"
	  . "HINT: Name another file with --csv.\n"
	  if !-d $folder || !-w $folder;
	return;
}

sub build_server
{
	my ($pg, $flavor) = @_;
	my @command = (
		"$FindBin::RealBin/../tools/build-server",
		'--pg', $pg, '--flavor', $flavor);
	open my $pipe, '-|', @command or die "could not run $command[0]: $!\n";
	my $prefix = <$pipe>;
	close $pipe and defined $prefix
	  or die "could not build the $flavor server\n";
	chomp $prefix;
	return $prefix;
}

# Fill in the prefixes, and refuse a pair that cannot be compared.
sub find_servers
{
	my ($opt) = @_;
	my %flavors = (stock => 'stock', hooked => 'release');
	my %versions;
	for my $role (uniq 'stock', map { $_->{installation} } @{ $opt->{variants} })
	{
		my $prefix = $opt->{$role}
		  // build_server($opt->{pg}, $flavors{$role});
		die "there is no bin/pg_config in $prefix\n"
		  . "HINT: --$role takes the prefix of an installation.\n"
		  if !-x "$prefix/bin/pg_config";
		$opt->{$role} = abs_path($prefix);

		my $config = run(["$prefix/bin/pg_config"], env => { LC_ALL => 'C' });
		($versions{$role}) = $config =~ /^VERSION = PostgreSQL (\S+)/m;
		die "$prefix holds PostgreSQL $versions{$role}, not $opt->{pg}\n"
		  . "HINT: Give the major version with --pg.\n"
		  if $versions{$role} !~ /^$opt->{pg}\D/;
		die "$prefix was built with assertions\n"
		  . "HINT: Measure builds without --enable-cassert.\n"
		  if $config =~ /--enable-cassert/ && !$opt->{smoke};
	}
	die "the stock server is $versions{stock}, "
	  . "but the hooked one is $versions{hooked}\n"
	  if $versions{stock} ne ($versions{hooked} // $versions{stock});
	$opt->{version} = $versions{stock};
	return;
}

1;
