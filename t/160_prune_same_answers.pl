
# Slow statements, and transactions that carry TIDs or cursors from one statement
# to the next, get the same answers from a server that prunes around them as from
# one without snapcache.  The one exception is the documented 40001 under
# REPEATABLE READ.  SnapcacheSlow::Kinds has the statements.
#
# SNAPCACHE_SEED chooses another history; SNAPCACHE_FULL runs a longer one.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheGenerator;
use SnapcacheSlow;
use Test::More;

my $seed = SnapcacheGenerator::seed();
my $rounds = $ENV{SNAPCACHE_FULL} ? 15 : 1;
my $history = SnapcacheSlow->new($seed);
my $episodes = 0;
my %failures;

sub play
{
	my @arguments = @_;

	$episodes++;
	my ($kind, $story) = $history->episode(@arguments) or return;

	$failures{$kind} //= "episode $episodes with SNAPCACHE_SEED=$seed:\n$story";
	return;
}

my @kinds = sort { $a cmp $b } $history->shuffled_kinds;
my @passed = $history->shuffled_kinds('passed');

for (1 .. $rounds)
{
	play($_) for $history->shuffled_kinds;
	play($_, 'watched') for $history->shuffled_kinds('passed');
}

# A statement may fail, or find no row, before its first gate.
for (1 .. 20)
{
	play($_) for grep { !$history->{stops}{$_} && !$failures{$_} } @kinds;
}

ok(!$failures{$_}, "no answer differs: $_") or diag $failures{$_} for @kinds;
is(eval { $history->finish; '' } // $@, '', 'the tables agree in the end');

note explain { map { $_ => $history->{$_} } qw(removed pruning_errors) };

is(join(' ', grep { !$history->{stops}{$_} } @kinds), '', 'every kind gave the others time to work');
is(join(' ', grep { !$history->{passes}{$_} } @passed), '', 'versions were removed around each that reaches a table late');

# How many depends on the machine's load.
cmp_ok($history->{removed}{$_} // 0, '>', 0, "and in other episodes, $_")
  for 'while a statement was at a gate', 'between two statements', 'beside an idle writer';

done_testing();
