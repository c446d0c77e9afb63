# The old transactions beside which pruning is measured.
package Bench::Holder;

use strict;
use warnings FATAL => 'all';

use FindBin;
use List::Util qw(pairkeys pairmap);

use Bench::Process qw(owned_folder scratch_path spawn finish);

my $serial = 0;

sub program
{
	my ($self, $name, @arguments) = @_;
	my $server = $self->{server};
	$self->{pid} = spawn(
		[ $server->program($name), @arguments ],
		log => scratch_path('holder.log'),
		env => $server->environment,
		stop_signal => 'KILL');
	return;
}

sub wait_for
{
	my ($self, $condition) = @_;
	my $sql = "SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND $condition";
	$self->{server}->wait_to('show the holder', sub { $self->{server}->session->value($sql) });
	return;
}

sub sql
{
	my ($self, $sql) = @_;
	$self->{session} = $self->{server}->new_session;
	$self->{session}->query($sql);
	return;
}

# One statement on a table of two rows.  It sleeps, and so leaves the CPUs to the load.
sub statement
{
	my ($self, $sql) = @_;
	$self->{server}->session->query(
		q{INSERT INTO held VALUES (0), (86400);
		  CREATE FUNCTION nap(float8) RETURNS void IMMUTABLE LANGUAGE internal AS 'pg_sleep';
		  CREATE STATISTICS naps ON (length(nap(v)::text)) FROM held;
		  CREATE FUNCTION look_up() RETURNS int LANGUAGE plpgsql
			AS 'BEGIN PERFORM pg_sleep(0.005); RETURN (SELECT min(v) FROM held); END'});
	$self->program('psql', '-X', '-c', $sql);
	$self->wait_for(q{wait_event = 'PgSleep'});
	return;
}

my $NAP = 'length(nap(v)::text)';
my @STATEMENTS = (
	update => "UPDATE held SET v = $NAP",
	'create-index' => "CREATE INDEX ON held ($NAP)",
	'create-table' => "CREATE TABLE copied AS SELECT $NAP FROM held",
	do => "DO 'BEGIN INSERT INTO held VALUES (0); PERFORM $NAP FROM held; END'",
	analyze => 'ANALYZE held',
	function => 'SELECT look_up() FROM (SELECT generate_series(1, 1e8)) rows LIMIT 1 OFFSET 1e8');

my %KINDS = (
	(pairmap { my $sql = $b; $a => sub { $_[0]->statement($sql) } } @STATEMENTS),
	none => sub { },
	dump => sub { $_[0]->sql('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; TABLE held') },
	pg_dump => sub {
		my ($self) = @_;
		$self->program(qw(pg_dump -j 2 -Fd -Z 9 -f), owned_folder('dump' . ++$serial));
		$self->wait_for(q{query LIKE 'COPY public.pgbench_accounts %'});
		kill 'STOP', -$self->{pid};
	},
	report => sub {
		$_[0]->program('psql', '-X', '-c', 'SELECT pg_sleep(86400), count(*) FROM held');
		$_[0]->wait_for(q{wait_event = 'PgSleep'});
	},
	overlap => sub {
		$_[0]->program(qw(pgbench -n -c 3 -T 86400 -D rows=0 -f), "$FindBin::RealBin/scripts/overlap.sql");
		$_[0]->wait_for(q{wait_event = 'PgSleep'});
	},
	'idle-writer' => sub { $_[0]->sql('BEGIN; INSERT INTO held VALUES (0)') },
	prepared => sub { $_[0]->sql(q{BEGIN; INSERT INTO held VALUES (0); PREPARE TRANSACTION 'held'}) });

sub kinds { return qw(none dump pg_dump report overlap idle-writer prepared), pairkeys @STATEMENTS }

sub begin
{
	my ($class, $server, $kind) = @_;
	my $self = bless { server => $server, kind => $kind }, $class;
	$KINDS{$kind}->($self);
	return $self;
}

# Die unless it has been holding back cleanup all along, then end it.
sub end
{
	my ($self) = @_;
	my $holders = $self->{server}->session->value(
		q{SELECT count(*) + (SELECT count(*) FROM pg_prepared_xacts) FROM pg_stat_activity
		  WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
			AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL)});
	die "the holder \"$self->{kind}\" has ended too soon\n" if !$holders && $self->{kind} ne 'none';
	finish($self->{pid}, 'KILL') if $self->{pid};
	$self->{session}->query('ROLLBACK') if $self->{session};
	return;
}

1;
