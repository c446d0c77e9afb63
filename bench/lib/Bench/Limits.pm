# How many connections this machine can hold.
package Bench::Limits;

use strict;
use warnings FATAL => 'all';

use Exporter   qw(import);
use List::Util qw(min);

use Bench::Process qw(run);
use Plumbing       qw(slurp);

our @EXPORT_OK = qw(servers_that_fit);

my $SPARE_FILES = 100;
my $BACKEND_MB = 1.8;    # private memory, page tables and our end
my $SERVER_MB = 500;

# How many servers with $connections each can run at once; at least two.
# Raises our limit on open files to make room for them.
sub servers_that_fit
{
	my ($connections) = @_;

	my ($files) = slurp('/proc/self/limits') =~ /^Max open files +\d+ +(\d+)/m;
	run([ 'prlimit', "--pid=$$", "--nofile=$files" ]);
	my $by_files = int(($files - $SPARE_FILES) / ($connections + 1));
	die sprintf "%d open files are needed, but the hard limit is %d\n"
	  . "HINT: Raise \"ulimit -Hn\", or choose other workloads.\n",
	  2 * ($connections + 1) + $SPARE_FILES, $files
	  if $by_files < 2;

	my ($free_kb) = slurp('/proc/meminfo') =~ /^MemAvailable:\s*(\d+)/m;
	my $each_mb = $SERVER_MB + $connections * $BACKEND_MB;
	my $by_memory = int($free_kb / 1024 / $each_mb);
	die sprintf "about %d MB of memory are needed, but %d MB are available\n"
	  . "HINT: Choose workloads with fewer connections.\n",
	  2 * $each_mb, $free_kb / 1024
	  if $by_memory < 2;
	return min($by_files, $by_memory);
}

1;
