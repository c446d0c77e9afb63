
# Neither time off the CPU nor one odd sample makes the advice, and an estimate
# that the samples disagree on is called unsteady.
#
# needs: stock injection-points one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock', conf => 'snapcache.strategy = incremental');
my $link = PostgreSQL::Test::Utils::tempdir_short() . '/witness';

symlink witness_path(), "$link.so" or die "cannot link the witness: $!";
create_items($node);
$node->safe_psql(
	'postgres', qq{
	CREATE FUNCTION witness_attach(text) RETURNS void AS '$link' LANGUAGE C;
	CREATE FUNCTION witness_stall(text) RETURNS void AS '$link' LANGUAGE C;
	CREATE FUNCTION witness_forge(float8, float8, int) RETURNS void AS '$link' LANGUAGE C;
	SELECT witness_attach('$link')});

# Every step is timed for this load.
my $writer = open_writer($node, 100);
churn($node, 0);

sub meddled_advice
{
	my ($meddling, $also) = @_;

	$also //= '';
	return advice_after($node,
		"DO \$\$ BEGIN PERFORM $meddling; END \$\$;"
		  . reads(500, "INSERT INTO t VALUES (i); COMMIT; $also"));
}

# A sleep of 10 ms would be many times the CPU time of a statement.  What is
# left of the load's samples, if anything, is from statements without the step.
# Falling asleep takes CPU time too, which must be small beside the load's own.
for my $step (qw(scan copy search lookup))
{
	my $advice = meddled_advice("witness_stall('$step')",
		$step eq 'lookup' ? 'PERFORM count(*) FROM generate_series(1, 5000);' : '');

	cmp_ok($advice->{estimated_saving} || 0,
		'<', 0.4, "sleeping in a $step is no saving")
	  or diag $advice->{reason};
	cmp_ok($advice->{samples}, '<', 10, "and spoils the sample")
	  if $step eq 'scan' || $step eq 'copy';
	is($advice->{subtrans_lookups_per_statement} || 0, 0, "and spoils the sample")
	  if $step eq 'search';
	cmp_ok($advice->{subtrans_lookups_per_statement},
		'>', 0, 'but a lookup may wait for a read')
	  if $step eq 'lookup';
}

my $advice = meddled_advice('witness_forge(0, 0, 1)');
like(
	$advice->{reason},
	qr/^A server rebuilt with snapcache's patches would save only about 0\.\d%(?!.*unsteady)/,
	'samples that agree give a plain verdict');

$advice = meddled_advice('witness_forge(0, 100, 1000000)');
is($advice->{worthwhile}, 'false', 'one huge sample does not change it');
like($advice->{reason}, qr/This estimate is unsteady/, 'but casts doubt on it');

$advice = meddled_advice('witness_forge(1e-6, -100, 1000000)');
cmp_ok($advice->{saving_searches}, '>', 0, 'nor does one cancel the others');

$advice = meddled_advice('witness_forge(0, 2e-4, 10)');
cmp_ok($advice->{saving_searches}, '>', 0, 'dear statements count if they recur');

$advice = meddled_advice('witness_forge(1, 1, 1)');
cmp_ok($advice->{estimated_saving}, '<=', 0.9, 'a saving leaves some of the CPU time');
like($advice->{reason}, qr/would save at most \d+%/, 'and is then only a bound');

# Three quarters or more of this load's time is spent outside any statement.
$advice = advice_after(
	$node, 'DO $$ BEGIN PERFORM witness_forge(1, 1, 1); FOR i IN 1..500 LOOP
		PERFORM FROM items WHERE id = i; FOR j IN 1..20000 LOOP END LOOP; END LOOP; END $$');
cmp_ok($advice->{estimated_saving}, '<', 0.5, 'rows cost no more than their statements took');

$writer->quit;

done_testing();
