# Random interleavings of transactions get the same answers from a server with
# snapcache as from a stock one, on a primary and on its standby.
#
# SNAPCACHE_SEED chooses other interleavings; SNAPCACHE_FULL runs more of them.
#
# needs: stock

use strict;
use warnings FATAL => 'all';

use SnapcacheGenerator;
use SnapcacheTest;
use Test::More;

my $seed = SnapcacheGenerator::seed();
my ($rounds, $steps) = $ENV{SNAPCACHE_FULL} ? (6, 2000) : (3, 700);
my @map_sizes = qw(32MB 32kB 0);
my $generator = SnapcacheGenerator->new;

for my $round (0 .. $rounds - 1)
{
	my $size = $map_sizes[ $round % @map_sizes ];
	my $agreed = eval {
		$generator->run($seed * 1000 + $round,
			$steps, "snapcache.subtrans_map_size = $size");
		1;
	};

	next if ok($agreed, "$steps steps agree with a map of size $size");
	diag "at step $generator->{step}: $@";
	diag "to repeat this, set SNAPCACHE_SEED=$seed";
	done_testing();
	exit;
}

my ($done, $outcomes, $counters) = @$generator{qw(done outcomes counters)};
note explain $done, $outcomes, $counters;

cmp_ok($counters->{$_}{shared_hits}, '>', 0, "the cache served on the $_")
  for qw(primaries standbys);

is(join(', ', $generator->unused_sources), '', 'snapshots came from every source');

# Another seed is free to miss something.
unless (defined $ENV{SNAPCACHE_SEED})
{
	is(join(' ', grep { !$done->{$_} } keys %$done),
		'', 'every kind of step was taken');
	is(join(' ', grep { !$outcomes->{$_} } keys %$outcomes),
		'', 'notifications arrived, and each kind of error');
	is( $generator->multixact_modes,
		'fornokeyupd forupd keysh nokeyupd sh upd',
		'multixacts had members of every kind');
	cmp_ok($counters->{primaries}{$_}, '>', 0, "the steps led to $_")
	  for grep { incremental() }
	  qw(subtrans_map_hits fallbacks_unlisted fallbacks_subtrans);
}

done_testing();
