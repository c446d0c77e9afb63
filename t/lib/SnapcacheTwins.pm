# Two servers that begin with the same data, one stock and one with snapcache,
# and connections that put each question to both.

package SnapcacheTwins;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

our @EXPORT = qw(
  new_primary_twins new_twins connect_twins disconnect ask ask_each await
  start_each has_finished finish_each);

# Running primaries, as [stock, hooked].  Nothing but the caller's SQL assigns
# xids in them, and they take no online checkpoint.
# Takes the SQL that makes the tables, and more lines for postgresql.conf;
# and a function to call in place of new_node, if the second twin is not hooked.
sub new_primary_twins
{
	my ($schema, $conf, $new_subject) = @_;
	my $bindir = $ENV{SNAPCACHE_STOCK_BINDIR}
	  or BAIL_OUT('SNAPCACHE_STOCK_BINDIR is not set; use "make test"');
	my $hooked = ($new_subject // \&new_node)->(
		'hooked',
		streaming => 1,
		conf => q{
max_connections = 30
checkpoint_timeout = 1d
max_wal_size = 10GB
wal_keep_size = 1GB
wal_retrieve_retry_interval = 20ms
max_standby_streaming_delay = -1
log_statement = none
} . $conf);

	$hooked->safe_psql('postgres', $schema);
	$hooked->stop;
	$hooked->backup_fs_cold('origin');

	my $stock =
	  PostgreSQL::Test::Cluster->new('stock', install_path => dirname($bindir));
	$stock->init_from_backup($hooked, 'origin');
	$stock->append_conf('postgresql.conf', q{shared_preload_libraries = ''});
	$stock->backup_fs_cold('origin');

	$_->start for $stock, $hooked;
	return [ $stock, $hooked ];
}

# The same, and their running standbys.
sub new_twins
{
	my @arguments = @_;
	my $primaries = new_primary_twins(@arguments);
	my @standbys;

	for my $primary (@$primaries)
	{
		my $standby = PostgreSQL::Test::Cluster->new($primary->name . '_standby',
			install_path => $primary->install_path);

		$standby->init_from_backup($primary, 'origin', has_streaming => 1);
		$standby->start;
		push @standbys, $standby;
	}
	return ($primaries, \@standbys);
}

# A connection to each of the twins, after running the SQL if any is given.
# Takes more options for background_psql.
sub connect_twins
{
	my ($nodes, $sql, %options) = @_;
	my @pair = map {
		$_->background_psql(
			'postgres',
			%options,
			on_error_stop => 0,
			extra_params => [ '--set' => 'VERBOSITY=sqlstate' ])
	} @$nodes;

	for my $session (@pair)
	{
		$session->set_query_timer_restart;
		$session->query_safe($sql) if defined $sql;
	}
	return \@pair;
}

sub disconnect
{
	my ($pair) = @_;

	$_->quit for @$pair;
	return;
}

# Both answers, each with the SQLSTATEs of its errors and any notifications.
# The SQL is a string, or a reference to one for each twin.
sub ask_each
{
	my ($pair, $sql) = @_;
	my @answers;

	for my $i (0, 1)
	{
		my $session = $pair->[$i];
		my $answer = $session->query(ref $sql ? $sql->[$i] : $sql);

		$answer =~ s/ received from server process with PID \d+//g;
		push @answers, $answer . $session->{stderr} =~ s/^psql:\S+/\n/mgr;
		$session->{stderr} = '';
	}
	return \@answers;
}

# The answer, on which the twins must agree.
sub ask
{
	my ($pair, $sql) = @_;
	my ($stock, $hooked) = @{ ask_each($pair, $sql) };

	die "the answers differ\nquery: @{[ ref $sql ? $sql->[1] : $sql ]}\n"
	  . "stock: $stock\nsnapcache: $hooked\n"
	  if $stock ne $hooked;
	return $stock;
}

# Send SQL that may block to both twins.
sub start_each
{
	my ($pair, $sql) = @_;

	for my $session (@$pair)
	{
		$session->{timeout}->start;
		$session->{stdin} .= "$sql\n;\n\\echo finished\n";
		$session->{run}->pump_nb;
	}
	return;
}

# Whether one twin's session has come to the end of that SQL.
sub has_finished
{
	my ($session) = @_;

	$session->{timeout}->start;
	$session->{run}->pump_nb;
	return scalar $session->{stdout} =~ /^finished$/m;
}

# Wait for that in both, and return the answers as ask_each does.
sub finish_each
{
	my ($pair) = @_;

	return [ map { s/\n?^finished$//mr } @{ ask_each($pair, '') } ];
}

# Repeat a query until both twins say true.
sub await
{
	my ($pair, $sql) = @_;

	wait_until(sub { !grep { $_ ne 't' } @{ ask_each($pair, $sql) } })
	  or die "timed out waiting for: @{[ ref $sql ? @$sql : $sql ]}\n";
	return;
}

1;
