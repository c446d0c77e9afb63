# Data folders that are built once, by the stock server, and copied for each
# server that is measured.
package Bench::Template;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use FindBin;

use Bench::Background;
use Bench::Process qw(run progress);
use Bench::Server;
use Plumbing qw(slurp);

our @EXPORT_OK = qw(template);

my %built;

# The folder for a workload: with $w->{rows} items, or with pgbench's tables
# at $w->{scale}, and with $w->{prepared} prepared transactions.
sub template
{
	my ($opt, $w) = @_;
	my $name = $w->{scale} ? "scale $w->{scale}" : "$w->{rows} rows";
	$name .= " and $w->{prepared} prepared transactions" if $w->{prepared};
	return $built{$name} //= build($opt, $w, $name);
}

sub build
{
	my ($opt, $w, $name) = @_;
	progress("building a data folder with $name");

	# Skipping WAL keeps the large folders small, but a standby could not
	# start from them.
	my %settings = (fsync => 'off', maintenance_work_mem => '512MB');
	@settings{qw(wal_level max_wal_senders)} = ('minimal', 0) if $w->{scale};
	$settings{max_prepared_transactions} = $w->{prepared};

	my $server =
	  Bench::Server->start(prefix => $opt->{stock}, settings => \%settings);
	my $session = $server->session;
	$session->query(slurp("$FindBin::RealBin/sql/schema.sql"));
	if ($w->{scale})
	{
		run([ $server->program('pgbench'), '-i', '-q', '-s', $w->{scale} ],
			env => $server->environment);
	}
	else
	{
		$session->query(
			"INSERT INTO items SELECT generate_series(1, $w->{rows}), 0");
		$session->query('VACUUM (FREEZE, ANALYZE) items');
	}
	$session->query('BEGIN;'
		  . Bench::Background::subtransactions($w->{subxacts})
		  . "PREPARE TRANSACTION '$_'")
	  for 1 .. $w->{prepared};
	return $server->stop;
}

1;
