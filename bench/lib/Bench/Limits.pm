# How many connections this machine can hold.
package Bench::Limits;

use strict;
use warnings FATAL => 'all';

use Exporter   qw(import);
use List::Util qw(min);
use POSIX      qw(sysconf _SC_OPEN_MAX);

use Plumbing qw(slurp);

our @EXPORT_OK = qw(raise_file_limit servers_that_fit);

my $WANTED_FILES = 65536;
my $SPARE_FILES = 100;
my $BACKEND_MB = 1.7;    # private memory and page tables
my $SERVER_MB = 500;

# Core Perl has no setrlimit(), so start again under a shell that raises it.
sub raise_file_limit
{
	my (@command) = @_;
	return if $ENV{SNAPCACHE_BENCH_RAISED};
	return if sysconf(_SC_OPEN_MAX) >= $WANTED_FILES;
	local $ENV{SNAPCACHE_BENCH_RAISED} = 1;
	exec 'sh', '-c',
	  qq{ulimit -n $WANTED_FILES 2>/dev/null || ulimit -Sn "\$(ulimit -Hn)"; }
	  . 'exec "$@"', 'sh', @command
	  or die "could not run sh: $!\n";
}

# How many servers with $connections each can run at once; at least $needed.
sub servers_that_fit
{
	my ($connections, $needed) = @_;

	my $files = sysconf(_SC_OPEN_MAX);
	my $by_files = int(($files - $SPARE_FILES) / ($connections + 1));
	die sprintf "%d open files are needed, but the hard limit is %d\n"
	  . "HINT: Raise \"ulimit -Hn\", or choose other workloads.\n",
	  $needed * ($connections + 1) + $SPARE_FILES, $files
	  if $by_files < $needed;

	return $by_files if !-r '/proc/meminfo';
	my ($free_kb) = slurp('/proc/meminfo') =~ /^MemAvailable:\s*(\d+)/m
	  or return $by_files;
	my $each_mb = $SERVER_MB + $connections * $BACKEND_MB;
	my $by_memory = int($free_kb / 1024 / $each_mb);
	die sprintf "about %d MB of memory are needed, but %d MB are available\n"
	  . "HINT: Choose workloads with fewer connections.\n",
	  $needed * $each_mb, $free_kb / 1024
	  if $by_memory < $needed;
	return min($by_files, $by_memory);
}

1;
