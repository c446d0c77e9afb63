# The random interleavings of 050 get the same answers from a stock server that
# resolves its snapshots as from one without snapcache, on a primary and on its
# standby.  The first round crosses a wraparound, with verification off.
#
# SNAPCACHE_SEED chooses other interleavings; SNAPCACHE_FULL runs more of them.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheGenerator;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $seed = SnapcacheGenerator::seed();
my ($rounds, $steps) = $ENV{SNAPCACHE_FULL} ? (6, 2000) : (2, 700);

sub new_subject
{
	my ($name, %options) = @_;
	my $node = new_stock_node($name,
		conf => "snapcache.resolve_overflow = on\nsnapcache.debug_resolve_always = on");

	# The generator's lock_timeout would fail the freezing.
	jump_to_wraparound($node, 1000);
	$node->append_conf('postgresql.conf', $options{conf});
	$node->restart;
	return $node;
}

my $generator = SnapcacheGenerator->new(
	subject => \&new_subject,
	state => 'assisting',
	keep_overflowed => 1);

# With more than this, snapshots would stay overflowed for most of the run.
$generator->{max_subxids} = 256;

sub epoch
{
	return $generator->{primaries}[1]
	  ->safe_psql('postgres', 'SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint >> 32');
}

is(epoch(), 0, 'the wraparound is ahead');
for my $round (0 .. $rounds - 1)
{
	my $rate = $round % 2;
	my $agreed = eval {
		$generator->run($seed * 1000 + $round, $steps, "snapcache.verify_rate = $rate");
		1;
	};

	unless (ok($agreed, "$steps steps agree with verify_rate $rate"))
	{
		diag "at step $generator->{step}: $@";
		diag "to repeat this, set SNAPCACHE_SEED=$seed";
		done_testing();
		exit;
	}
	is(epoch(), 1, 'and has been crossed') if $round == 0;

	my $counters = $generator->{counters};
	for my $role (qw(primaries standbys))
	{
		my $counts = delete $counters->{$role};

		note "$role: ", join ', ',
		  map { "$counts->{$_} $_" } grep { /resolved|verified/ } sort keys %$counts;
		cmp_ok($counts->{resolved}, '>', $steps / 50, "snapshots were resolved on the $role");
		cmp_ok($counts->{verified}, '>', 0, 'and verified') if $rate;
		is($counts->{unresolved_failed}, 0, 'and no read of pg_subtrans failed');
	}
}
is(join(', ', $generator->unused_sources), '', 'snapshots came from every source');

done_testing();
