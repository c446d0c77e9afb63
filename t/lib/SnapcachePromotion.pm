# Promoting a standby one step at a time.  The steps must be taken in the order
# in which they stand here, and the primary needs load_test_module.

package SnapcachePromotion;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Utils;
use SnapcacheTest;

our @EXPORT =
  qw(new_gated_standby end_replay end_recovery release_startup end_promotion);

my $gate = PostgreSQL::Test::Utils::tempdir_short() . '/gate';
my $holder;

sub new_gated_standby
{
	my ($primary) = @_;

	return new_standby($primary, 'standby',
		conf =>
		  "recovery_end_command = 'touch $gate; while test -e $gate; do sleep 0.05; done'"
	);
}

# Replay is over, but the server is still in recovery.
sub end_replay
{
	my ($standby) = @_;

	$holder = session($standby, 'SELECT pg_promote(wait => false)');
	wait_for_file($gate);
	return;
}

# Recovery is over, as the session sees.  But the startup process can't get
# ProcArrayLock to discard KnownAssignedXids, and nobody can commit.
sub end_recovery
{
	my ($session) = @_;

	append_to_file("$gate.lock", '');
	send_query($holder, "SELECT test_hold_procarray('$gate.lock')");
	wait_for_file("$gate.lock.paused");
	unlink $gate;
	wait_until(sub { $session->query_safe('SELECT pg_is_in_recovery()') eq 'f' })
	  or die 'recovery did not end';
	return;
}

# Let the startup process go on.  This step may be left out.
sub release_startup
{
	unlink "$gate.lock.paused";
	return;
}

# The startup process has finished.
sub end_promotion
{
	my ($standby) = @_;

	release_startup();
	$holder->quit;
	$standby->wait_for_log(qr/ready to accept connections/);
	return;
}

1;
