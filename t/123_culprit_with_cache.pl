# The cache hides the usual signs of an overflow.  The view, the advice and the
# log name the culprit all the same.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheAdvice;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'hooked',
	streaming => 1,
	conf => 'snapcache.log_overflow_min_duration = 0');
create_items($node);

my $standby = new_standby($node, 'standby');
my @sessions = open_batch($node, 200);
churn($node, 0);
commit_something($node);

is( $node->safe_psql(
		'postgres', q{
		SELECT application_name, subxid_count, overflowed FROM snapcache_activity
		WHERE backend_xid IS NOT NULL ORDER BY xid_age DESC}),
	"older|0|f\nold|3|f\nbatch|200|t",
	'the view tells the batch from the older writers');

my $reason = advice_after($node, reads(1000))->{reason};
like(
	$reason,
	qr/^The cache is saving.*application "batch".* has 200 subtransactions\./,
	'the advice names it');
unlike($reason, qr/resolve_overflow|patches/, 'and offers no lesser remedy');

$node->wait_for_catchup($standby);
like(
	advice_after($standby, reads(1000))->{reason},
	qr/overflow run on the primary/,
	'a standby points to the primary');

$_->query_safe('COMMIT') for @sessions;
$_->quit for @sessions;
is_deeply(
	[ slurp_file($node->logfile) =~ /application "(.*)" was overflowed for .* with (\d+) sub/g ],
	[ 'batch', 200 ],
	'the log has the batch alone');
served_cleanly($node);

$node->safe_psql('postgres', 'CREATE ROLE bob; REVOKE SELECT ON pg_stat_activity FROM PUBLIC');
like(
	($node->psql('postgres', 'SET ROLE bob; TABLE snapcache_activity'))[2],
	qr/permission denied for view pg_stat_activity/,
	'the view is no way around a revoked pg_stat_activity');

done_testing();
