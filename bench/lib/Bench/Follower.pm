# The standby of a primary that takes the load.
package Bench::Follower;

use strict;
use warnings FATAL => 'all';

use Bench::Process qw(alive finish scratch_path spawn);
use Bench::Server;

# With "reads" point reads a second, if that is given
sub start
{
	my ($class, $primary, %arg) = @_;
	my $server = Bench::Server->start(
		prefix => $primary->{prefix},
		primary => $primary,
		settings => { %{ $primary->{settings} }, hot_standby_feedback => $arg{feedback} });
	my $self = bless { server => $server }, $class;

	$server->catch_up;
	$self->{reader} = spawn(
		[ $server->program('pgbench'), qw(-n -M prepared -S -c 2 -T 86400 -R), $arg{reads} ],
		log => scratch_path("reads-$server->{pid}.log"),
		env => $server->environment) if $arg{reads};
	return $self;
}

sub server
{
	my ($self) = @_;
	return $self->{server};
}

sub lag_ms
{
	my ($self) = @_;
	return $self->{server}{primary}
	  ->session->value('SELECT coalesce(1000 * extract(epoch FROM replay_lag), 0) FROM pg_stat_replication');
}

sub conflicts
{
	my ($self) = @_;
	return $self->{server}->session->value('SELECT sum(conflicts) FROM pg_stat_database');
}

sub destroy
{
	my ($self) = @_;
	die "the point reads on the standby have ended too soon\n" if $self->{reader} && !alive($self->{reader});
	finish($self->{reader}, 'KILL') if $self->{reader};
	$self->{server}->destroy;
	return;
}

1;
