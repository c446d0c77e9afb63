
# The structures that hold the running xids agree with a naive set, under random
# begins, ends, aborts, replays and a promotion, across a wraparound.  See
# t/property.  SNAPCACHE_SEED names the first seed; SNAPCACHE_FULL runs more.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use Test::More;

my $module = dirname($ENV{SNAPCACHE_TEST_MODULE}) . '/snapcache_property';
my $first = $ENV{SNAPCACHE_SEED} // 1;

my $node = PostgreSQL::Test::Cluster->new('node');
$node->init;
$node->start;
$node->safe_psql('postgres',
	"CREATE FUNCTION test_running_set(int, int) RETURNS text AS '$module' LANGUAGE C");

my %seen;
for my $seed ($first .. $first + ($ENV{SNAPCACHE_FULL} ? 99 : 9))
{
	my (undef, $tally, $error) = $node->psql('postgres', "SELECT test_running_set($seed, 15000)");
	my %tally = split ' ', $tally;

	is($error, '', "seed $seed");
	$seen{$_} += $tally{$_} for keys %tally;
}

note explain \%seen;
cmp_ok($seen{$_} // 0, '>', 4, "the histories had cases of \"$_\"")
  for qw(complete overflowed refused shared running ended wrapped);

done_testing();
