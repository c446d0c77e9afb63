
# The stress test of pruning, longer under SNAPCACHE_FULL, on a patched server.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use FindBin;
use PostgreSQL::Test::Cluster;

local $ENV{SNAPCACHE_PRUNE_PATCHED} = 1;
do "$FindBin::RealBin/157_prune_under_stress.pl" or die $@ || $!;
