# A connection to a scratch server, by DBD::Pg.  Sending a query and collecting
# its result are separate steps, so that many backends can work at once.
package Bench::Session;

use strict;
use warnings FATAL => 'all';

use IO::Select;

sub new
{
	my ($class, $conninfo) = @_;

	# Not at compile time: bench/run may have to install it first.
	require DBI;
	my $dbh = DBI->connect("dbi:Pg:$conninfo", '', '',
		{ RaiseError => 1, PrintError => 0, PrintWarn => 0 });
	return bless { dbh => $dbh }, $class;
}

# The text goes as it is, in one simple query.
sub submit
{
	my ($self, $sql) = @_;
	$self->{sth} = $self->{dbh}
	  ->prepare($sql, { pg_direct => 1, pg_async => DBD::Pg::PG_ASYNC() });
	$self->{sth}->execute;
	return $self;
}

# The first row of the last statement, as a hash.
sub collect
{
	my ($self) = @_;
	my $sth = delete $self->{sth};

	# A wait inside libpq would put off Ctrl-C.
	IO::Select->new($self->{dbh}{pg_socket})->can_read until $sth->pg_ready;
	return $sth->pg_result > 0 && $sth->{Active} && $sth->fetchrow_hashref;
}

sub query
{
	my ($self, $sql) = @_;
	return $self->submit($sql)->collect;
}

# The result of a query of one column.
sub value
{
	my ($self, $sql) = @_;
	return (values %{ $self->query($sql) })[0];
}

1;
