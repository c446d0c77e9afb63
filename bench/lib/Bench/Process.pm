# Child processes and the scratch folder, both of which end with the run.
package Bench::Process;

use strict;
use warnings FATAL => 'all';

use Cwd        qw(abs_path);
use Exporter   qw(import);
use File::Path qw(remove_tree);
use File::Temp qw(tempdir);
use FindBin;
use POSIX      qw(WNOHANG);

use Plumbing qw(slurp);

our @EXPORT_OK = qw(scratch_path owned_folder spawn alive finish run
  progress need_packages cpu_ms);

my $main_pid = $$;
my %children;    # pid => the signal that ends it
my $scratch;

# PostgreSQL refuses to run as root, so root runs it as this (uid, gid).
my @account = $> == 0 ? (getpwnam 'nobody')[ 2, 3 ] : ();
my @as_account = @account
  ? (qw(env -C / setpriv --clear-groups --reuid), $account[0], '--regid', $account[1])
  : ();

# A path in the scratch folder, which servers may read but not write.
sub scratch_path
{
	my ($name) = @_;
	if (!defined $scratch)
	{
		$scratch = abs_path(tempdir('snapcache-bench-XXXXXX', TMPDIR => 1));
		chmod 0711, $scratch or die "could not open up $scratch: $!\n";
	}
	return "$scratch/$name";
}

# Create a scratch subfolder that only the servers' user can enter.
sub owned_folder
{
	my ($name) = @_;
	my $path = scratch_path($name);
	mkdir $path, 0700 or die "could not create $path: $!\n";
	chown @account, $path or die "could not hand over $path: $!\n" if @account;
	return $path;
}

# Start a command with its output in $opt{log}.  It gets a session of its own,
# so that Ctrl-C reaches only us and the END block stops things in order.
sub spawn
{
	my ($command, %opt) = @_;
	my $pid = fork() // die "could not fork: $!\n";
	if ($pid == 0)
	{
		eval {
			POSIX::setsid();
			umask 022;
			open STDIN, '<', '/dev/null' or die "stdin: $!\n";
			open STDOUT, '>', $opt{log} or die "$opt{log}: $!\n";
			open STDERR, '>&', \*STDOUT or die "stderr: $!\n";
			my %env = %{ $opt{env} // {} };
			local @ENV{ keys %env } = values %env;
			my @words = ($opt{unprivileged} ? @as_account : (), @$command);
			no warnings 'exec';    ## no critic (ProhibitNoWarnings)
			exec { $words[0] } @words or die "could not run $words[0]: $!\n";
		};
		print STDERR $@;
		POSIX::_exit(127);
	}
	$children{$pid} = $opt{stop_signal} // 'TERM';
	return $pid;
}

sub alive
{
	my ($pid) = @_;
	delete $children{$pid} if $children{$pid} && waitpid($pid, WNOHANG);
	return exists $children{$pid};
}

# Wait for a child, after sending $signal if given.  Returns its wait status.
sub finish
{
	my ($pid, $signal) = @_;
	return 0 if !$children{$pid};
	kill $signal, -$pid or kill $signal, $pid if $signal;
	waitpid $pid, 0;
	delete $children{$pid};
	return $?;
}

# Run a command to its end and return its output; die if it fails.
# $opt{meanwhile} is called once it has started.
sub run
{
	my ($command, %opt) = @_;
	my $log = scratch_path('command.log');
	my $pid = spawn($command, %opt, log => $log);
	$opt{meanwhile}->() if $opt{meanwhile};
	my $status = finish($pid);
	my $output = slurp($log);
	die "command failed: @$command\n$output" if $status != 0;
	return $output;
}

# Install the Debian packages that are missing, or list them and exit.
sub need_packages
{
	my (@names) = @_;
	system('bash', '-c',
		'. "$0/lib.sh" && . "$0/packages.sh" && need_packages "$@"',
		"$FindBin::RealBin/../tools", @names) == 0
	  or exit 1;
	return;
}

sub progress
{
	my ($text) = @_;
	my $elapsed = time - $^T;
	printf STDERR "[%d:%02d] %s\n", $elapsed / 60, $elapsed % 60, $text;
	return;
}

END
{
	if ($$ == $main_pid)
	{
		local $? = 0;
		local @SIG{qw(INT TERM HUP PIPE)} = ('IGNORE') x 4;
		finish($_, $children{$_}) for keys %children;
		remove_tree($scratch) if defined $scratch;
	}
}

# A process's CPU time.  Unlike stat, schedstat resolves less than a clock tick.
sub cpu_ms
{
	my ($pid) = @_;
	my ($ns) = split ' ', slurp("/proc/$pid/schedstat");
	return $ns / 1e6;
}

1;
