# Servers with old_snapshot_threshold set, whose clock the test controls.
#
# Times are given as a minute and a second, counted from a minute boundary in
# the near future.  A server starts in minute 0.

package OldSnapshotTest;

use strict;
use warnings FATAL => 'all';

use Carp;
use Exporter 'import';
use File::Basename;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SnapcacheTest qw(preload_conf wait_until);
use Test::More;
use Text::ParseWords;

our @EXPORT = qw(server_kinds init_node build_library open_reader read_as);

my $epoch = (int(time / 60) + 10) * 60;
my %libraries;

# The kinds of server that must behave alike.
sub server_kinds
{
	return qw(stock patched cached) if $ENV{SNAPCACHE_STOCK_BINDIR};

	diag 'SNAPCACHE_STOCK_BINDIR is not set: not comparing with stock';
	return qw(patched cached);
}

# An initialized node of the given kind, on the real clock.
sub init_node
{
	my ($kind) = @_;
	my $node = PostgreSQL::Test::Cluster->new($kind,
		$kind eq 'stock'
		? (install_path => dirname($ENV{SNAPCACHE_STOCK_BINDIR}))
		: ());

	$node->init;
	$node->append_conf('postgresql.conf',
		"autovacuum = off\nlog_statement = none");
	$node->append_conf('postgresql.conf', preload_conf())
	  if $kind eq 'cached';
	return $node;
}

sub pg_config
{
	my ($option) = @_;
	my ($output) = run_command([ 'pg_config', $option ]);

	return $output;
}

# Compile NAME.c from this directory and return the library's path.
sub build_library
{
	my ($name, @flags) = @_;

	return $libraries{$name} //= do
	{
		my $library = PostgreSQL::Test::Utils::tempdir() . "/$name.so";

		system_or_bail(
			shellwords(pg_config('--cc')), qw(-shared -fPIC),
			'-I' . pg_config('--includedir-server'), @flags,
			'-o', $library,
			dirname(__FILE__) . "/$name.c");
		$library;
	};
}

# Start a server with the given threshold, in minutes.
sub start
{
	my ($class, $kind, $threshold, $conf) = @_;
	my $node = init_node($kind);
	my $self = bless { node => $node, clock => $node->basedir . '/clock' },
	  $class;

	$node->append_conf('postgresql.conf',
		"old_snapshot_threshold = $threshold\n" . ($conf // ''));
	$self->set_clock(0, 1);
	{
		my $library = build_library('fixed_clock');

		local $ENV{LD_PRELOAD} = $library;
		local $ENV{FIXED_CLOCK} = $self->{clock};
		$node->start;
	}
	$self->{session} = $self->session;
	$self->sql('SELECT extract(epoch FROM now())::bigint') == $epoch + 1
	  or croak 'could not take control of the server\'s clock';
	$self->sql('CREATE EXTENSION snapcache') if $kind eq 'cached';
	return $self;
}

sub stop
{
	my ($self) = @_;

	$_->quit foreach @{ $self->{sessions} };
	$self->{node}->stop;
	return;
}

# Set the clock.  This takes no snapshot.
sub set_clock
{
	my ($self, $minute, $second) = @_;
	my $usecs = ($epoch + 60 * $minute) * 1_000_000 + int($second * 1_000_000);

	symlink($usecs, "$self->{clock}.new") or croak "symlink: $!";
	rename("$self->{clock}.new", $self->{clock}) or croak "rename: $!";
	return;
}

# Set the clock and take a snapshot, which a new minute files in the time map.
sub tick
{
	my ($self, $minute, $second) = @_;

	$self->set_clock($minute, $second);
	$self->sql('SELECT 1');
	return;
}

# SQL for the start of a minute, as a timestamptz
sub minute_sql
{
	my ($self, $minute) = @_;

	return "to_timestamp($epoch + 60 * $minute)";
}

# A new session, whose transactions survive errors.
sub session
{
	my ($self) = @_;
	my $session = $self->{node}->background_psql(
		'postgres',
		on_error_stop => 0,
		extra_params => [qw(-v ON_ERROR_ROLLBACK=on -v VERBOSITY=sqlstate)]);

	$session->set_query_timer_restart;
	push @{ $self->{sessions} }, $session;
	return $session;
}

# Run SQL in the server's own long-lived session.
sub sql
{
	my ($self, $sql) = @_;

	return $self->{session}->query_safe($sql);
}

# Repeat a query in that session until it returns true.
sub wait_for
{
	my ($self, $sql) = @_;

	wait_until(sub { $self->sql($sql) eq 't' })
	  or croak "timed out waiting for: $sql";
	return;
}

# Run the scripts in pgbench clients until the result's kill_kill is called.
sub start_load
{
	my ($self, $clients, @scripts) = @_;
	my $node = $self->{node};
	my @files = map { $node->basedir . "/script$_.sql" } 0 .. $#scripts;

	append_to_file($files[$_], $scripts[$_]) foreach 0 .. $#scripts;

	my $load = IPC::Run::start(
		[
			$node->installed_command('pgbench'), '-n',
			'-c', $clients,
			'-T', $PostgreSQL::Test::Utils::timeout_default,
			(map { ('-f', $_) } @files),
			$node->connstr('postgres') . ' application_name=load'
		]);
	$self->wait_for(
		"SELECT count(*) = $clients FROM pg_stat_activity WHERE application_name = 'load'"
	);
	return $load;
}

# Have a session take a snapshot and keep it.
sub open_reader
{
	my ($session) = @_;

	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	return $session;
}

# The query's result, or "too old".  Any other error is fatal.
sub read_as
{
	my ($session, $sql) = @_;
	my ($output, $failed) = $session->query($sql);

	return $output unless $failed;

	$session->{stderr} =~ /\A[^\n]*ERROR:  72000\s*\z/
	  or croak "$sql: $session->{stderr}";
	$session->{stderr} = '';
	return 'too old';
}

1;
