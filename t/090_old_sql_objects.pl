# Between a package update and ALTER EXTENSION UPDATE, this library runs under
# the SQL objects of an earlier release.  They all work, and answer as today's
# do.  Version 1.2 differs only in the list for pruning, which
# 182_prune_list_of_1_2.pl tests.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheTest;
use Test::More;

my $node = new_node('node');

# The number of functions and views in each version.  Its database has its name.
my %objects = ('1.0' => 5, '1.1' => 8);
my @versions = sort keys %objects;

for my $version (@versions)
{
	$node->safe_psql('postgres', qq{CREATE DATABASE "$version"});
	$node->safe_psql($version, "CREATE EXTENSION snapcache VERSION '$version'");
}

# Give the columns values that differ from each other.
$node->safe_psql('postgres', 'SELECT snapcache_advice()');
create_items($node);
my $writer = open_writer($node, 3);
churn($node, 1);
$node->safe_psql('postgres', reads(3000, 'COMMIT;'));

# With the cache off, these leave the counters alone.
my %sessions = map { $_ => $node->background_psql($_) } 'postgres', @versions;
$_->query_safe('SET snapcache.enabled = off') for values %sessions;
my $new = $sessions{postgres};

sub columns
{
	my ($session, $source) = @_;

	return split /\n/, $session->query_safe("SELECT * FROM $source \\gdesc");
}

for my $version (@versions)
{
	my $old = $sessions{$version};
	my @sources = split /\n/, $old->query_safe(
		q{
		SELECT oid::regprocedure::text FROM pg_proc WHERE proname LIKE 'snapcache%'
		UNION ALL
		SELECT relname FROM pg_class WHERE relname LIKE 'snapcache%'
		ORDER BY 1});
	is(scalar @sources, $objects{$version}, "the functions and views of $version are found");

	for my $source (@sources)
	{
		my @columns = columns($old, $source);

		is_deeply([ (columns($new, $source))[ 0 .. $#columns ] ],
			\@columns, "$source still begins with the columns of $version");
		next if $source eq 'snapcache_reset()';

		# Our own statements count in the advice, and show as activity.
		my $list = join ', ', map { s/\|.*//r } @columns;
		$list = 'reason IS NOT NULL, statements >= 1000, samples <= statements'
		  if $source eq 'snapcache_advice()';
		$source .= ' WHERE subxid_count = 3' if $source eq 'snapcache_activity';
		is( $old->query_safe("SELECT $list FROM $source"),
			$new->query_safe("SELECT $list FROM $source") || 'a row',
			"$source gives the same under $version");
	}

	is($old->query_safe('SELECT xid_count, subxid_count FROM snapcache_snapshot()'),
		'1|3', 'the snapshot shows the open writer');
	is($old->query_safe('SELECT statements >= 1000 FROM snapcache_advice()'),
		't', 'the advice counts the statements');
	is( $old->query_safe('SHOW snapcache.version'),
		$new->query_safe('SELECT snapcache_version()'),
		"a setting shows the library's release");
	is( $node->safe_psql(
			$version, 'SELECT state, shared_hits > 0, invalidations >= 2000 FROM snapcache_stats'),
		'active|t|t',
		'the counters show the load');
}

for my $version (@versions)
{
	commit_something($node);
	my $time = $sessions{$version}->query_safe('SELECT snapcache_reset()');
	is($new->query_safe('SELECT stats_reset, invalidations FROM snapcache_stats'),
		"$time|0", "a reset takes effect under $version");
}

$_->quit for $writer, values %sessions;
done_testing();
