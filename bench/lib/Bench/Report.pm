# A table on standard output and the same rows in a CSV file.  Each row is
# written as soon as it is known, so an interrupted run loses none.
package Bench::Report;

use strict;
use warnings FATAL => 'all';

use Exporter   qw(import);
use List::Util qw(min max pairs sum);

use Plumbing qw(spew);

our @EXPORT_OK = qw(median ratios spread mean_with_margin beside_csv verdict);

my %reports;
my $last_shown = '';

sub median
{
	my @sorted = sort { $a <=> $b } @_;
	return ($sorted[ $#sorted / 2 ] + $sorted[ @sorted / 2 ]) / 2;
}

# The ratios of two lists of figures, round by round.
sub ratios
{
	my ($over, $under) = @_;
	return map { $over->[$_] / $under->[$_] } 0 .. $#$over;
}

# Columns for the rounds' ratios: their median under $name, and their range.
sub spread
{
	my ($name, @ratios) = @_;
	return ($name => median(@ratios), min => min(@ratios), max => max(@ratios));
}

# The geometric mean of ratios that are independent of each other, and half the
# width of its 95% confidence interval.
sub mean_with_margin
{
	my @logs = map { log } @_;
	my $mean = sum(@logs) / @logs;
	my $df = $#logs;
	return (exp $mean, undef) if $df < 4;

	# Student's t, to within 1% from there on
	my $t = 1.96 + 2.4 / $df + 3 / $df**2;
	my $error = sqrt(sum(map { ($_ - $mean)**2 } @logs) / $df / @logs);
	return (exp $mean, exp($mean + $t * $error) - exp $mean);
}

# The path of a file that belongs with the main CSV file.
sub beside_csv
{
	my ($opt, $suffix) = @_;
	return ($opt->{csv} =~ s/\.csv\z//r) . "-$suffix";
}

# A smoke run is not the workload that the target was set for.
sub verdict
{
	my ($opt, $met) = @_;
	return $opt->{smoke} ? 'smoke' : $met ? 'met' : 'missed';
}

# The report for a file.  @columns pairs each name with its printf format, or
# with undef if it is for the CSV file only.
sub to_file
{
	my ($class, $path, @columns) = @_;
	return $reports{$path} //= do
	{
		my $self = bless { path => $path, columns => [ pairs @columns ] },
		  $class;
		spew($path, csv_line(map { $_->[0] } @{ $self->{columns} }));
		$self;
	};
}

sub csv_line
{
	my (@fields) = @_;
	return
	  join(',', map { /[",\n]/ ? '"' . s/"/""/gr . '"' : $_ } @fields) . "\n";
}

# Print text in the width of a column's format.
sub as_text
{
	my ($format, $text) = @_;
	my ($width) = $format =~ /^%(-?\d*)/;
	return sprintf "%${width}s", $text;
}

sub add
{
	my ($self, %row) = @_;
	my @columns = @{ $self->{columns} };
	spew($self->{path}, csv_line(map { $row{ $_->[0] } // '' } @columns),
		'>>');

	my @shown = grep { defined $_->[1] } @columns;
	if ($last_shown ne $self->{path})
	{
		$last_shown = $self->{path};
		print "\n", join(' ', map { as_text($_->[1], $_->[0]) } @shown), "\n";
	}
	my @cells = map {
		my ($name, $format) = @$_;
		defined $row{$name}
		  ? sprintf($format, $row{$name})
		  : as_text($format, '-')
	} @shown;
	print join(' ', @cells), "\n";
	return;
}

1;
