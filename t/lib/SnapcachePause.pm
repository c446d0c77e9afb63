
# Holding a backend still at one of the extension's injection points.

package SnapcachePause;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils;
use SnapcacheTest;

our @EXPORT = qw(attach_pauses arm fail_at pause_in resume);

my $folder = PostgreSQL::Test::Utils::tempdir_short();
symlink $ENV{SNAPCACHE_TEST_MODULE}, "$folder/pause.so"
  or die "cannot link the test module: $!";

# Make the points usable.  Needs load_test_module.
sub attach_pauses
{
	my ($node) = @_;

	$node->safe_psql(
		'postgres',
		join '',
		map { "SELECT test_attach_pause('snapcache-$_', '$folder');" }
		  qw(after-xmin announcing asking before-xmin building compacted comparing
		  confirming copying listed map-lookup mirroring no-parent noted publishing reporting
		  saw-walsenders searching surveyed surveying verifying));
	return;
}

# Have a process stop the next time that it reaches the point.  Returns the
# file that exists while it is stopped.
sub arm
{
	my ($pid, $point) = @_;

	append_to_file("$folder/snapcache-$point.$pid", '');
	return "$folder/snapcache-$point.$pid.paused";
}

# From now on, each process that reaches the point raises an error.
sub fail_at
{
	my ($point) = @_;

	append_to_file("$folder/snapcache-$point.fails", '');
	return;
}

# Run SQL in a session as far as the point.  Returns what resume takes.
sub pause_in
{
	my ($session, $pid, $point, $sql) = @_;
	my $paused = arm($pid, $point);

	send_query($session, $sql);
	wait_for_file($paused);
	return $paused;
}

sub resume
{
	my ($paused) = @_;

	unlink $paused or die "cannot remove $paused: $!";
	return;
}

1;
