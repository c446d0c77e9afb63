
# Without shared_preload_libraries the extension can be created, and each of
# its functions says what is missing.

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node', conf => "shared_preload_libraries = ''");

for my $call (
	'snapcache_stats()', 'snapcache_stats',
	'snapcache_reset()', 'snapcache_snapshot()',
	'snapcache_subxids()', 'snapcache_overflows',
	'snapcache_holders', 'snapcache_slowed_tables',
	'snapcache_pruning', q{snapcache_prune_add('pg_class')})
{
	my (undef, undef, $error) = $node->psql('postgres', "SELECT * FROM $call");
	like($error, qr/ERROR:.*shared_preload_libraries.*HINT:/s, $call);
}

like($node->safe_psql('postgres', 'SELECT snapcache_version()'),
	qr/^\d+\.\d+\.\d+$/, 'but the release can be asked for');

done_testing();
