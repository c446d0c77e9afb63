# On a stock server the advice names the culprit, gives the saving of each
# remedy that would work, and ends in the cheapest.
#
# The rows that the load reads were written in deeply nested subtransactions.
# Each takes so many lookups that the savings are far above the threshold.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock',
	conf => "snapcache.strategy = incremental\nsnapcache.debug_resolve_always = on");
my $limit = 256;
my $load = reads(600);
my $resolve = 'SET snapcache.resolve_overflow = on;';

if ($node->pg_version >= 17)
{
	$node->append_conf('postgresql.conf', 'subtransaction_buffers = 8MB');
	$node->restart;
}
create_items($node);

my $standby = new_standby($node, 'standby');

sub step_of
{
	my ($advice) = @_;

	note $advice->{reason};
	return $advice->{reason} =~ /The cheapest step is to (.*)\.$/ ? $1 : 'none';
}

sub finish
{
	$_->query_safe('COMMIT') for @_;
	$_->quit for @_;
	return;
}

is(step_of(advice_after($node, $load)), 'none', 'no step for a harmless load');

my ($older, $old, $batch) = open_batch($node, 100);
my $pid = $batch->query_safe('SELECT pg_backend_pid()');
$node->safe_psql('postgres',
	'BEGIN;' . 'SAVEPOINT s;' x 200 . 'UPDATE items SET v = 1; COMMIT');

my $advice = advice_after($node, $load);
like(
	$advice->{reason},
	qr/process $pid \(application "batch", user ".*", database "postgres"\) has overflowed, and has 100 subtransactions\./,
	'the culprit is named, and not the older writers');
like($advice->{reason}, qr/^A server rebuilt with snapcache's patches would save (about|at most) \d+%/, 'with the saving of the patches');
like($advice->{reason}, qr/resolve_overflow would save (about|at most) [1-9]\d+%/, 'and that of resolving');
like(step_of($advice), qr/^set snapcache.resolve_overflow to on/, 'a setting comes before a change to the application');
is( scalar($advice->{reason} =~ /there are no patches for PostgreSQL/),
	!has_patches($node),
	'a major without patches is told so');

my $second = open_writer($node, 65);
like(advice($node)->{reason}, qr/"batch".*oldest of several/, 'of two culprits, the older');
finish($second);

like(
	advice_after($node, 'SET snapcache.debug_resolve_always = off;' . $load)->{reason},
	qr/would gain little from snapcache.resolve_overflow/,
	'resolving is not offered for statements that it would pass over');

$advice = advice_after($node, $resolve . $load);
is($advice->{subtrans_lookups_per_statement},
	0, 'resolved statements are not charged for pg_subtrans');
like($advice->{reason}, qr/on top of what snapcache.resolve_overflow is saving/, 'as the advice says');
unlike($advice->{reason}, qr/resolve_overflow would save|resolve_overflow to on/, 'and resolving is not offered again');

commit_something($node);
$node->wait_for_catchup($standby);

# A standby records top-level parents, so it takes more rows to feel the cost.
$advice = advice_after($standby,
	'DO $$ BEGIN FOR i IN 1..600 LOOP PERFORM sum(v) FROM items; END LOOP; END $$');
like($advice->{reason}, qr/overflow run on the primary: see snapcache_activity/, 'a standby points to the primary');
like(
	$advice->{reason},
	qr/resolve_overflow would save up to \d+%, if the primary has at most $limit /,
	'and says what it cannot know');
is( $standby->safe_psql(
		'postgres', 'SELECT count(*), bool_or(overflowed) FROM snapcache_activity WHERE pid = pg_backend_pid()'),
	'1|f',
	'its view has its own sessions');
$standby->stop;

advice_after($node, $load);
finish($batch);
$advice = advice($node);
like($advice->{reason}, qr/application "batch" \(user ".*"\) overflowed in 1 transaction,/, 'once the culprit is gone, it is still named');
like(step_of($advice), qr/^set snapcache.resolve_overflow to on/, 'and resolving still comes first');
unlike(
	$node->safe_psql('postgres', "$resolve SELECT reason FROM snapcache_advice()"),
	qr/resolve_overflow would save|resolve_overflow to on/,
	'unless it has been switched on since');

# With the three of "old", the batch is just within the limit, then past it.
$batch = open_writer($node, $limit - 3);
commit_something($node);
like(advice_after($node, $load)->{reason}, qr/resolve_overflow would save (about|at most)/, 'resolving is offered up to its limit');
cmp_ok(advice_after($node, $resolve . $load)->{overflowed_share}, '<', 0.1, 'where it does work');

$batch->query_safe('SAVEPOINT s; INSERT INTO t VALUES (0)');
commit_something($node);
is(advice_after($node, $resolve . $load)->{overflowed_share}, 1, 'past the limit it does not');
advice_after($node, $load);
finish($older, $old, $batch);
$advice = advice($node);
like($advice->{reason}, qr/too many subtransactions for snapcache.resolve_overflow, which lists at most $limit\./, 'as the advice says');
like(step_of($advice), qr/^have that application commit/, 'that leaves the application');

# A transaction that was prepared before a reset is not counted when it ends.
$batch = open_writer($node, $limit + 1);
$batch->query_safe("PREPARE TRANSACTION 'batch'");
$batch->quit;
$node->safe_psql('postgres',
	'BEGIN;' . 'SAVEPOINT s;' x 200 . 'UPDATE items SET v = 2; COMMIT');
advice_after($node, $load);
$node->safe_psql('postgres', "COMMIT PREPARED 'batch'");
$advice = advice($node);
like($advice->{reason}, qr/No overflowed transaction is open now; the server log/, 'with nobody to name, the log is pointed to');
like(
	step_of($advice),
	has_patches($node) ? qr/^run a server that was built with the patches/ : qr/^have applications commit/,
	'and the step is the patches, if this major has any');

done_testing();
