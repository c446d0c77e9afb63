# The kinds of server that can be compared.
package Bench::Variants;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);

our @EXPORT_OK = qw(variant parse_setting);

my @REBUILD = ('hooked', 'active', 'snapcache.strategy' => 'rebuild');

# name => [installation, expected snapcache state if loaded, settings]
my %VARIANTS = (
	stock => ['stock'],
	control => ['stock'],
	observing => [ 'stock', 'observing' ],
	pruning => [ 'stock', 'observing' ],
	'pruning-all' => [ 'stock', 'observing', 'snapcache.prune' => 'all' ],
	assisting => [ 'stock', 'assisting', 'snapcache.resolve_overflow' => 'on' ],
	unloaded => ['hooked'],
	disabled => [ 'hooked', 'disabled', 'snapcache.enabled' => 'off' ],
	incremental =>
	  [ 'hooked', 'active', 'snapcache.strategy' => 'incremental' ],
	rebuild => [@REBUILD],
	'rebuild-flight' => [ @REBUILD, 'snapcache.single_flight' => 'on' ],
	'rebuild-noflight' => [ @REBUILD, 'snapcache.single_flight' => 'off' ]);

sub parse_setting
{
	my ($text) = @_;
	my @pair = $text =~ /^([\w.]+)=(.*)\z/
	  or die "invalid setting \"$text\"\nHINT: Write it as name=value.\n";
	return @pair;
}

# Look up NAME or NAME+setting=value+...
sub variant
{
	my ($text) = @_;
	my ($name, @extra) = split /\+/, $text;
	my $entry = $VARIANTS{ $name // '' }
	  or die "unknown strategy \"$text\"\nHINT: Choose from ",
	  join(', ', sort keys %VARIANTS), ".\n";
	my ($installation, $state, %settings) = @$entry;
	$settings{shared_preload_libraries} = 'snapcache' if $state;
	return {
		name => $text,
		installation => $installation,
		state => $state,
		lists_tables => $name eq 'pruning',
		settings => { %settings, map { parse_setting($_) } @extra }
	};
}

1;
