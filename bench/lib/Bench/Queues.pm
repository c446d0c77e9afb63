# Queue systems from the npm registry, as bench/queues drives them.
package Bench::Queues;

use strict;
use warnings FATAL => 'all';

use FindBin;

use Bench::Process qw(need_packages progress run scratch_path);

my $folder;

sub install
{
	progress('installing the queue systems');
	need_packages('npm');
	$folder = scratch_path('queues');
	run([ qw(cp -R), "$FindBin::RealBin/queues", $folder ]);
	run([ qw(npm install --omit=dev --ignore-scripts --engine-strict --no-audit --prefix), $folder ]);
	return;
}

# As Bench::Subject's pgbench(), for a workload that names a "queue_system"
sub command
{
	my ($subject, %arg) = @_;
	install() if !$folder;
	return (
		[
			'node', "$folder/drive.js", $subject->{workload}{queue_system}, $arg{clients},
			$arg{seconds} ? (seconds => $arg{seconds}) : (jobs => $arg{transactions} * $arg{clients})
		],
		env => $subject->server->environment);
}

1;
