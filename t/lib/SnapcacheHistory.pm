# A history of the transactions of list_append.sql, and the anomalies in it.
#
# Each element is appended once, so a list's final value gives the order of its
# versions, and a read shows which of them it saw.  That gives every dependency
# between two committed transactions:
#
#   ww  the second appended the element after the first one's
#   wr  the second read a list that ended with the first one's element
#   rw  the first read a list that ended just before the second one's element
#
# A history is serializable if these form no cycle.  Snapshot isolation allows
# only cycles that have two rw dependencies in a row.

package SnapcacheHistory;

use strict;
use warnings FATAL => 'all';

# Takes the notices that the clients got, and each list's final elements by key.
sub new
{
	my ($class, $notices, $lists) = @_;
	my (@steps, %committed);

	while ($notices =~ /^NOTICE:\s+(\d+) (read|append|commit)(.*)$/mg)
	{
		my ($xact, $action, $key, @elements) = ($1, $2, split ' ', $3);

		if ($action eq 'commit')
		{
			$committed{$xact} = 1;
			next;
		}
		push @steps,
		  { xact => $xact, action => $action, key => $key, elements => \@elements };
	}
	@steps = grep { $committed{ $_->{xact} } } @steps;

	return bless {
		commits => scalar keys %committed,
		steps => \@steps,
		lists => $lists,
		writers => {
			map { $_->{elements}[0] => $_->{xact} }
			grep { $_->{action} eq 'append' } @steps
		},
	}, $class;
}

sub commits
{
	my ($self) = @_;

	return $self->{commits};
}

# What no isolation level allows, and the dependencies would not show
sub faults
{
	my ($self) = @_;
	my (@faults, %copies, %own_last);

	for my $element (map { @$_ } values %{ $self->{lists} })
	{
		$copies{$element}++;
		push @faults, "element $element was kept, but never committed"
		  unless $self->{writers}{$element};
	}

	for my $step (@{ $self->{steps} })
	{
		my ($xact, $key, $elements) = @$step{qw(xact key elements)};

		if ($step->{action} eq 'append')
		{
			my $element = $own_last{$xact}{$key} = $elements->[0];
			my $copies = $copies{$element} // 0;

			push @faults, "element $element was committed, and is there $copies times"
			  if $copies != 1;
			next;
		}

		my $final = $self->{lists}{$key} // [];
		my $own = $own_last{$xact}{$key};

		push @faults, "$xact read (@$elements) in list $key, which became (@$final)"
		  if @$elements > @$final || "@$elements" ne "@$final[ 0 .. $#$elements ]";
		push @faults, "$xact read (@$elements) in list $key after appending $own"
		  if $own && $own != ($elements->[-1] // 0);
	}
	return @faults;
}

# Each as [first transaction, kind, second transaction]
sub dependencies
{
	my ($self) = @_;
	my $writer = sub { return $self->{writers}{ $_[0] // '' } };
	my @found;

	for my $list (values %{ $self->{lists} })
	{
		push @found, [ $writer->($list->[ $_ - 1 ]), 'ww', $writer->($list->[$_]) ]
		  for 1 .. $#$list;
	}
	for my $read (grep { $_->{action} eq 'read' } @{ $self->{steps} })
	{
		my ($xact, $key, $elements) = @$read{qw(xact key elements)};
		my $next = ($self->{lists}{$key} // [])->[ scalar @$elements ];

		push @found, [ $writer->($elements->[-1]), 'wr', $xact ],
		  [ $xact, 'rw', $writer->($next) ];
	}
	return grep { $_->[0] && $_->[2] && $_->[0] != $_->[2] } @found;
}

# A cycle of dependencies as text, or an empty string
sub cycle
{
	my ($self) = @_;

	return find_cycle($self->dependencies);
}

# The same, of those that snapshot isolation forbids.  An rw dependency leads
# to a copy of its transaction, with a prime, from which no other rw leads on.
sub forbidden_cycle
{
	my ($self) = @_;
	my @edges;

	for my $dependency ($self->dependencies)
	{
		my ($from, $kind, $to) = @$dependency;

		push @edges, $kind eq 'rw'
		  ? [ $from, $kind, "$to'" ]
		  : ($dependency, [ "$from'", $kind, $to ]);
	}
	return find_cycle(@edges) =~ tr/'//dr;
}

# Remove the nodes that nothing leads to, until there are none.  From any node
# that is left, the edges can then be followed backwards for ever.
sub find_cycle
{
	my @edges = @_;
	my (%successors, %incoming, %edge_to, %visited);

	for my $edge (@edges)
	{
		push @{ $successors{ $edge->[0] } }, $edge->[2];
		$incoming{ $edge->[2] }++;
	}

	my @removable = grep { !$incoming{$_} } keys %successors;
	while (defined(my $node = pop @removable))
	{
		push @removable, grep { --$incoming{$_} == 0 } @{ $successors{$node} // [] };
	}

	$edge_to{ $_->[2] } = $_ for grep { $incoming{ $_->[0] } } @edges;
	my ($start) = sort keys %edge_to or return '';
	$start = $edge_to{$start}[0] until $visited{$start}++;

	my ($node, $cycle) = ($start, $start);
	do
	{
		($node, my $kind) = @{ $edge_to{$node} };
		$cycle = "$node -$kind-> $cycle";
	} until $node eq $start;
	return $cycle;
}

1;
