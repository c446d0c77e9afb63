# A minimal client for a scratch server: trust authentication, simple queries.
#
# It lets this one process hold thousands of connections, at the price of a
# file descriptor each, and needs nothing beyond core Perl.  Sending and
# collecting are separate steps so that many backends can work at once.
package Bench::Connection;

use strict;
use warnings FATAL => 'all';

use Socket qw(AF_UNIX SOCK_STREAM pack_sockaddr_un);

my $PROTOCOL_3_0 = 3 << 16;

# Begin to connect; collect() completes it.
sub start
{
	my ($class, $path) = @_;
	socket(my $socket, AF_UNIX, SOCK_STREAM, 0)
	  or die "could not create a socket: $!\n";
	connect($socket, pack_sockaddr_un($path))
	  or die "could not connect to $path: $!\n";
	my $self = bless { socket => $socket, input => '' }, $class;
	$self->put('',
		pack('N', $PROTOCOL_3_0) . "user\0bench\0database\0postgres\0\0");
	return $self;
}

sub put
{
	my ($self, $type, $body) = @_;
	my $message = $type . pack('N', 4 + length $body) . $body;
	while (length $message)
	{
		my $written = syswrite($self->{socket}, $message)
		  // die "could not write to the server: $!\n";
		substr($message, 0, $written, '');
	}
	return;
}

sub take
{
	my ($self, $length) = @_;
	while (length $self->{input} < $length)
	{
		sysread($self->{socket}, my $chunk, 4096)
		  or die "the server closed the connection\n";
		$self->{input} .= $chunk;
	}
	return substr($self->{input}, 0, $length, '');
}

sub submit
{
	my ($self, $sql) = @_;
	return $self->put('Q', "$sql\0");
}

sub decode_row
{
	my ($names, $body) = @_;
	my %row;
	my $offset = 2;
	for my $name (@$names)
	{
		my $length = unpack 'l>', substr($body, $offset, 4);
		$offset += 4;
		$row{$name} = $length < 0 ? undef : substr($body, $offset, $length);
		$offset += $length if $length > 0;
	}
	return \%row;
}

# Wait until the server is ready again, and return the last row that it sent,
# as a hash.  After an error the connection is of no further use.
sub collect
{
	my ($self) = @_;
	my (@names, $row);
	while (1)
	{
		my ($type, $length) = unpack 'a N', $self->take(5);
		my $body = $self->take($length - 4);
		last if $type eq 'Z';
		@names = unpack 'n/(Z* x18)', $body if $type eq 'T';
		$row = decode_row(\@names, $body) if $type eq 'D';
		if ($type eq 'E')
		{
			my %field = map { unpack 'a a*', $_ } split /\0/, $body;
			die "the server reports: $field{M}\n",
			  $field{H} ? "HINT: $field{H}\n" : '';
		}
	}
	return $row;
}

sub query
{
	my ($self, $sql) = @_;
	$self->submit($sql);
	return $self->collect;
}

# The result of a query of one column.
sub value
{
	my ($self, $sql) = @_;
	my ($value) = values %{ $self->query($sql) };
	return $value;
}

1;
