
# A server whose hooks snapcache cannot use starts all the same, says once
# why and what to do, and is observed.  One that snapcache was not compiled for
# does not start.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheAdvice;
use SnapcacheTest;
use Test::More;

my $node = new_node('node', conf => 'log_statement = none');
create_items($node);
$node->append_conf('postgresql.conf',
	"shared_preload_libraries = '$ENV{SNAPCACHE_TEST_MODULE}, snapcache'");

my $other_version = qr/has version \d+ of the snapshot hooks, not version \d+/;

# What the test module poses as, the cause and the remedy
my @cases = (
	['absent'],
	[ 'older', $other_version, qr/rebuild the server with the patches/ ],
	[ 'newer', $other_version, qr/install the release of snapcache that/ ],
	[ 'taken', qr/another library has taken/, qr/remove that library/ ]);

# The patches of the other majors have the fix that 17 got in a minor release.
push @cases, [ 'first minor', qr/can lose rows when it exports/, qr/17\.12 or later/ ]
  if $node->pg_version->major == 17;

for my $case (@cases)
{
	my ($pose, $cause, $remedy) = @$case;
	my $offset = -s $node->logfile;

	local $ENV{SNAPCACHE_TEST_API} = $pose;
	$node->stop;
	$node->start;

	is(advice_after($node, reads(1000))->{worthwhile},
		'false', "$pose: the load runs and is sampled");
	is_deeply(
		[ @{ stats($node) }{qw(state hits)} ],
		[ 'observing', 0 ],
		"$pose: nothing is served");

	my @warnings =
	  slurp_file($node->logfile, $offset) =~ /(WARNING:.*\n.*)/g;
	if (!defined $cause)
	{
		is(scalar @warnings, 0, "$pose: no warning");
		next;
	}
	is(scalar @warnings, 1, "$pose: one warning");
	like(
		$warnings[0],
		qr/only observing, because .*$cause.*\n.*HINT: .*$remedy/,
		"$pose: with cause and remedy");
}

$node->stop;
{
	my $offset = -s $node->logfile;

	local $ENV{SNAPCACHE_TEST_API} = 'older';
	$node->append_conf('postgresql.conf',
		"snapcache.resolve_overflow = on\nsnapcache.debug_resolve_always = on");
	$node->start;
	like(
		slurp_file($node->logfile, $offset),
		qr/WARNING: .*is resolving .*$other_version\n.*HINT: .*rebuild the server/,
		'a server that resolves overflows is told to rebuild too');

	my $writer = open_writer($node, 70);
	commit_something($node);
	is($node->safe_psql('postgres', 'SELECT count(*) FROM t'), 0, 'its reads are right');
	cmp_ok(stats($node)->{resolved}, '>', 0, 'and resolved');
	$writer->quit;
	$node->stop;
}
{
	local $ENV{SNAPCACHE_TEST_API} = 'larger';
	ok(!$node->start(fail_ok => 1), 'snapshots that would not fit prevent a start');
}
like(
	slurp_file($node->logfile),
	qr/FATAL: .*size of a snapshot\n.*DETAIL: .*\d+ subxids.*\n.*HINT: +Rebuild/,
	'with cause and remedy');

$node->start;
is(stats($node)->{state}, 'active', 'active once the cause is gone');

done_testing();
