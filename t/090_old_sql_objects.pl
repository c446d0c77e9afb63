# Between a package update and ALTER EXTENSION UPDATE, this library runs under
# the SQL objects of 1.0.  They all work, and answer as today's do.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheTest;
use Test::More;

my $node = new_node('node');

$node->safe_psql('postgres', 'CREATE DATABASE old');
$node->safe_psql('old', q{CREATE EXTENSION snapcache VERSION '1.0'});

# Give the columns values that differ from each other.
create_items($node);
my $writer = open_writer($node, 3);
churn($node, 1);
$node->safe_psql('postgres', reads(3000, 'COMMIT;'));

# With the cache off, these two leave the counters alone.
my %sessions = map { $_ => $node->background_psql($_) } qw(old postgres);
$_->query_safe('SET snapcache.enabled = off') for values %sessions;
my ($old, $new) = @sessions{qw(old postgres)};

sub columns
{
	my ($session, $source) = @_;

	return split /\n/, $session->query_safe("SELECT * FROM $source \\gdesc");
}

my @sources = split /\n/, $old->query_safe(
	q{
	SELECT oid::regprocedure::text FROM pg_proc WHERE proname LIKE 'snapcache%'
	UNION ALL
	SELECT relname FROM pg_class WHERE relname LIKE 'snapcache%'
	ORDER BY 1});
is(scalar @sources, 5, 'the four functions and the view of 1.0 are found');

for my $source (@sources)
{
	my @columns = columns($old, $source);

	is_deeply([ (columns($new, $source))[ 0 .. $#columns ] ],
		\@columns, "$source still begins with the columns of 1.0");
	next if $source eq 'snapcache_reset()';

	# Our own statements are among those that the advice is based on.
	my $list = join ', ', map { s/\|.*//r } @columns;
	$list = 'reason IS NOT NULL, statements >= 1000, samples <= statements'
	  if $source eq 'snapcache_advice()';
	is( $old->query_safe("SELECT $list FROM $source"),
		$new->query_safe("SELECT $list FROM $source"),
		"$source gives the same under both versions");
}

is( $node->safe_psql(
		'old', 'SELECT state, shared_hits > 0, invalidations >= 2000 FROM snapcache_stats'),
	'active|t|t',
	'the counters show the load');
is($old->query_safe('SELECT xid_count, subxid_count FROM snapcache_snapshot()'),
	'1|3', 'the snapshot shows the open writer');
is($old->query_safe('SELECT statements >= 1000 FROM snapcache_advice()'),
	't', 'the advice counts the statements');

my $time = $old->query_safe('SELECT snapcache_reset()');
is($new->query_safe('SELECT stats_reset, invalidations FROM snapcache_stats'),
	"$time|0", 'a reset takes effect');

$_->quit for $writer, $old, $new;
done_testing();
