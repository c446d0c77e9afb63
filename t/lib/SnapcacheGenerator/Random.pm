# Seeded choices, for an object that keeps their state in its field "random".

package SnapcacheGenerator::Random;

use strict;
use warnings FATAL => 'all';

# Park and Miller's generator, because other modules draw from rand().
sub random
{
	my ($self, $limit) = @_;

	$self->{random} = $self->{random} * 48271 % 2147483647;
	return $self->{random} % $limit;
}

sub pick
{
	my ($self, @choices) = @_;

	return $choices[ $self->random(scalar @choices) ];
}

1;
