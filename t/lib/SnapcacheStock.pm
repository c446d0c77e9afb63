
# Servers without the hooks, from the bin folder in SNAPCACHE_STOCK_BINDIR.

package SnapcacheStock;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

our @EXPORT = qw(stock_bindir stock_node new_stock_node);

sub stock_bindir
{
	return $ENV{SNAPCACHE_STOCK_BINDIR}
	  || BAIL_OUT('SNAPCACHE_STOCK_BINDIR is not set; use "make test"');
}

# A node that will run the stock binaries, with no data directory yet.
sub stock_node
{
	my ($name) = @_;

	return PostgreSQL::Test::Cluster->new($name,
		install_path => dirname(stock_bindir()));
}

# A running stock primary with the extension created.  Takes "conf".
sub new_stock_node
{
	my ($name, %options) = @_;
	my $node = stock_node($name);

	$node->init(allows_streaming => 1);
	$node->append_conf('postgresql.conf', preload_conf() . <<'CONF');
max_connections = 20
max_prepared_transactions = 100
shared_buffers = 16MB
autovacuum = off
log_statement = none
CONF
	$node->append_conf('postgresql.conf', $options{conf}) if $options{conf};
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION snapcache');
	return $node;
}

1;
