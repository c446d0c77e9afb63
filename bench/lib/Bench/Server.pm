# One scratch server, on a private socket.
#
# PostgreSQL::Test::Cluster will not do here: it takes over standard output,
# can't run under root, and starts postgres through pg_ctl, which is too coarse
# to time and can't put valgrind in front.
package Bench::Server;

use strict;
use warnings FATAL => 'all';

use File::Path  qw(remove_tree);
use List::Util  qw(tail);
use Time::HiRes qw(sleep time);

use Bench::Process qw(owned_folder spawn alive finish run);
use Bench::Session;
use Plumbing qw(slurp spew);

my $serial = 0;
my $PORT = 5432;    # only names the socket
my $PATIENCE = 600;    # seconds

# Arguments: prefix, settings, and optionally template (a data folder to copy; else
# it is the primary's backup, or initdb runs), primary (a server to follow) and wrapper (a command to
# run postgres under).
sub start
{
	my ($class, %arg) = @_;
	my $self = bless {%arg}, $class;
	$self->{folder} = owned_folder('s' . ++$serial);
	$self->{data} = "$self->{folder}/data";
	$self->{log} = "$self->{folder}/log";

	$self->create_data_folder;
	$self->configure;
	$self->launch;
	return $self;
}

# Run postgres on the data folder, and connect as soon as it lets us.
sub launch
{
	my ($self) = @_;
	$self->{pid} = spawn(
		[
			@{ $self->{wrapper} // [] }, $self->program('postgres'),
			'-D', $self->{data}
		],
		log => $self->{log},
		env => $self->environment,
		unprivileged => 1,
		stop_signal => 'QUIT');

	$self->wait_to(
		'accept connections',
		sub { eval { slurp("$self->{data}/postmaster.pid") =~ /^ready/m } });
	$self->{session} = $self->new_session;
	return;
}

sub create_data_folder
{
	my ($self) = @_;
	my @command =
	  $self->{template} ? ('cp', '-R', $self->{template})
	  : $self->{primary} ? ($self->program('pg_basebackup'), '-d', $self->{primary}->conninfo, qw(--no-sync -c fast -D))
	  : (
		$self->program('initdb'),
		qw(--no-sync --auth=trust --username=bench --no-locale -E UTF8));
	eval {
		run([ @command, $self->{data} ],
			env => $self->environment,
			unprivileged => 1);
		1;
	} and return;
	die $@,
	  $@ =~ /Permission denied/
	  ? "HINT: Under root, servers run as \"nobody\", who must be able to reach the installation and TMPDIR.\n"
	  : '';
}

sub configure
{
	my ($self) = @_;
	my %settings = (
		%{ $self->{settings} },
		listen_addresses => '',
		port => $PORT,
		unix_socket_directories => $self->{folder});
	if (my $primary = $self->{primary})
	{
		$settings{primary_conninfo} = $primary->conninfo;
		spew("$self->{data}/standby.signal", '');
		chmod 0644, "$self->{data}/standby.signal"
		  or die "could not open up standby.signal: $!\n";
	}

	# This replaces the settings that the template was built under.
	spew(
		"$self->{data}/postgresql.auto.conf",
		join '',
		map { "$_ = '" . ($settings{$_} =~ s/(['\\])/$1$1/gr) . "'\n" }
		  sort keys %settings);
	return;
}

# Polls often enough for a start that is being timed.
sub wait_to
{
	my ($self, $what, $condition) = @_;
	my $deadline = time + $PATIENCE;
	until ($condition->())
	{
		die "the server in $self->{prefix} did not $what; its log ends:\n",
		  $self->log_tail
		  if !alive($self->{pid}) || time > $deadline;
		sleep 0.002;
	}
	return;
}

sub log_tail
{
	my ($self) = @_;
	return tail 20, split /^/, slurp($self->{log});
}

sub program
{
	my ($self, $name) = @_;
	return "$self->{prefix}/bin/$name";
}

# What this installation's programs need to find their libraries and us.
sub environment
{
	my ($self) = @_;
	return {
		LD_LIBRARY_PATH =>
		  join(':', "$self->{prefix}/lib", $ENV{LD_LIBRARY_PATH} || ()),
		LC_ALL => 'C',
		PGHOST => $self->{folder},
		PGPORT => $PORT,
		PGUSER => 'bench',
		PGDATABASE => 'postgres'
	};
}

sub conninfo
{
	my ($self) = @_;
	return "host='$self->{folder}' port=$PORT user=bench dbname=postgres";
}

sub new_session
{
	my ($self) = @_;
	return Bench::Session->new($self->conninfo);
}

# The connection for set-up and statistics.
sub session
{
	my ($self) = @_;
	return $self->{session};
}

# Flush every commit so far, and return the WAL position after them.
sub flush_wal
{
	my ($self) = @_;
	$self->session->query(
		'SET LOCAL synchronous_commit = local; INSERT INTO held VALUES (0)');
	return $self->session->value('SELECT pg_current_wal_flush_lsn()');
}

sub catch_up
{
	my ($self) = @_;
	my $lsn = $self->{primary}->flush_wal;
	my $sql = "SELECT pg_last_wal_replay_lsn() >= '$lsn'";
	$self->wait_to('catch up with its primary',
		sub { $self->session->value($sql) });
	return;
}

# Shut down cleanly, and return the data folder.
sub stop
{
	my ($self) = @_;
	kill 'INT', $self->{pid};
	finish($self->{pid}) == 0
	  or die "the server did not shut down cleanly:\n", $self->log_tail;
	return $self->{data};
}

sub destroy
{
	my ($self) = @_;
	finish($self->{pid}, 'QUIT');
	remove_tree($self->{folder});
	return;
}

1;
