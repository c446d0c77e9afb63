# Statements are sampled only for a while after snapcache_reset() or
# snapcache_advice(), and nothing that monitoring reads starts that.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock');
create_items($node);

# A backend reports last as it exits.
sub leave
{
	my ($session) = @_;
	my $pid = $session->query_safe('SELECT pg_backend_pid()');

	$session->quit;
	wait_until(sub { !kill 0, $pid }) or die 'the backend did not exit';
	return;
}

sub run_load
{
	my $session = session($node);

	$session->query_safe(reads(3000));
	leave($session);
	return;
}

sub set_duration
{
	my ($duration) = @_;

	$node->safe_psql('postgres',
		"ALTER SYSTEM SET snapcache.debug_sample_duration = '$duration'; SELECT pg_reload_conf()");
	$node->poll_query_until('postgres', 'SHOW snapcache.debug_sample_duration', $duration)
	  or die 'the setting did not change';
	return;
}

# The hour is over when a backend next picks a statement.
sub pass_the_hour
{
	set_duration('0');
	run_load();
	set_duration('1h');
	return;
}

$node->safe_psql('postgres', "SELECT FROM snapcache_$_")
  for qw(stats activity holders slowed_tables pruning overflows);
run_load();
my $advice = advice($node);
is("@$advice{qw(statements samples)}", '0 0', 'nothing is sampled until somebody asks');
like($advice->{reason}, qr/^Sampling has just begun, so ask again/, 'the first advice says so');
like(advice($node)->{reason}, qr/^Too little load/, 'and the second does not');

run_load();
$advice = advice($node);
like($advice->{reason}, qr/would save/, 'after more load there is a verdict, with no reset');
unlike($advice->{reason}, qr/had stopped/, 'which is up to date');

# This session lasts through the pause.
my $old = session($node);
$old->query_safe('SELECT 1');
my $before = advice($node);
pass_the_hour();
run_load() for 1 .. 3;
$old->query_safe(reads(3000));
$advice = advice($node);
cmp_ok($advice->{samples} - $before->{samples}, '<', 10, 'sampling stops');
cmp_ok($advice->{statements} - $before->{statements}, '<', 1000, 'and so does counting');
like(
	$advice->{reason},
	qr/would save .* Sampling had stopped and has just begun again/,
	'the verdict stays, and is said to be old');

$old->query_safe(reads(3000));
leave($old);
my $more = advice($node)->{statements} - $advice->{statements};
ok($more >= 3000 && $more < 3100, 'an open session is counted again, from then on')
  or diag "$more statements";

pass_the_hour();
$advice = advice_after($node, reads(3000));
like($advice->{reason}, qr/would save/, 'a reset starts sampling too');
unlike($advice->{reason}, qr/just begun/, 'before the advice is asked for');

# What holds back cleanup, and the table that it slows, need no sampling.
$node->restart;
my $holder = session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE jobs AS SELECT g AS id, repeat('x', 1000) FROM generate_series(1, 2000) g;
	DELETE FROM jobs WHERE id > 10});
ok( wait_until(
		sub {
			$node->safe_psql('postgres',
				'SELECT FROM jobs WHERE id = 0;' x 15 . 'SELECT relation FROM snapcache_slowed_tables') eq 'jobs';
		}),
	'a slowed table is found while nothing is sampled');
$advice = advice($node);
is($advice->{samples}, 0, 'which does not start the sampling');
like(
	$advice->{reason},
	qr/^Sampling has just begun.* slowing table "public\.jobs".* held back by process/,
	'the first advice names it');
$holder->quit;

done_testing();
