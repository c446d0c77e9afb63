
# The traps of pruning on a patched server.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use FindBin;
use PostgreSQL::Test::Cluster;

local $ENV{SNAPCACHE_PRUNE_PATCHED} = 1;
do "$FindBin::RealBin/153_prune_traps.pl" or die $@ || $!;
