# Builds that are interrupted, fail or run at the same time.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use Test::More;
use ToolsTest;

my @build = ("$project/tools/build-server");

$ENV{SNAPCACHE_SOURCE} = toy_source('18.6');

# Starts a build from nothing, and returns once it is compiling.
sub start_compiling
{
	forget_cache();
	put("$dir/hold", '');
	my $run = start_command(@build);
	wait_until(180, sub { contents("$dir/events") =~ /compile/ })
	  or die 'timed out waiting for the compiler';
	return $run;
}

sub stages_of_next_run
{
	unlink "$dir/hold", "$dir/broken", "$dir/events";
	must(@build);
	return contents("$dir/events");
}

# Ctrl-C goes to the process group; kill goes to the script alone.
foreach my $case ([ 'INT', -1 ], [ 'TERM', 1 ])
{
	my ($signal, $sign) = @$case;
	my $run = start_compiling();
	my $compiler = contents("$dir/compiler") + 0;

	kill $signal, $sign * $run->{pid};
	ok(!$run->{finish}->()->{ok}, "$signal fails the build");
	ok(!kill(0, $compiler), 'and ends the compiler');
	is(stages_of_next_run(), "compile\ninstall\nextension\n", 'the next run continues');
}

my $killed = start_compiling();
kill 'KILL', $killed->{pid};
unlink "$dir/hold";
$killed->{finish}->();
is(stages_of_next_run(), "configure\ncompile\ninstall\nextension\n",
	'after KILL the next run starts again');

# A cluster may be running on the server in the cache.
my $cached = must(@build);
put(dirname($cached) . '/busy', '');
must(@build, '--prefix', "$dir/pg");
is(contents("$cached/bin/postgres"), "patched\n",
	'a killed build for another prefix costs no installed server');

forget_cache();
put("$dir/broken", '');
fails(\@build, qr/compiling PostgreSQL failed\nhint/, 'a compiler error is reported');
is(stages_of_next_run(), "compile\ninstall\nextension\n", 'and not cached');

my $first = start_compiling();
my $second = start_command(@build);
$second->{says}->(qr/waiting for another process|compiling/);
unlink "$dir/hold";
$_->{finish}->() foreach $first, $second;
ok($first->{ok} && $second->{ok}, 'two runs at once both succeed');
is(contents("$dir/events"), "configure\ncompile\ninstall\nextension\n", 'and build once');

# The stand-in for a postmaster runs in its data directory, as the real one
# does.  The stale file names a process that runs elsewhere.
my $bystander = start_command('sleep', 180);
my $script = start_command('bash', '-c', <<~'END', "$project/tools/lib.sh", $bystander->{pid});
	. "$0"
	make_scratch work
	mkdir "$work/data" "$work/stale"
	echo "$1" >"$work/stale/postmaster.pid"
	give_to_user "$work"
	cd "$work/data"
	as_user setsid -f perl -e '$SIG{QUIT} = sub { exit };
		open STDOUT, ">", "postmaster.pid"; syswrite STDOUT, "$$\n";
		warn "started $$\n";
		close STDOUT; close STDERR; sleep 180'
	run sleep 180
	END
$script->{says}->(qr/started \d+\n/);
my ($postmaster) = $script->{err} =~ /started (\d+)/;
kill 'INT', -$script->{pid};
$script->{finish}->();
ok(!-e "/proc/$postmaster/cwd", 'Ctrl-C stops a scratch server');
ok(-e "/proc/$bystander->{pid}/cwd", 'but no other process');
is_deeply([ glob "$dir/tmp/*" ], [], 'no scratch folder is left');
kill 'TERM', $bystander->{pid};
$bystander->{finish}->();

done_testing();
