# The plot of the statement-cost microbenchmark.
package Bench::Plot;

use strict;
use warnings FATAL => 'all';

use List::Util qw(uniq);

use Bench::Process qw(scratch_path run progress);
use Bench::Report  qw(beside_csv);
use Plumbing qw(spew);

my @COLORS = ('#555555', '#0072b2', '#d55e00', '#009e73', '#cc79a7');

# gnuplot's commands for one panel: a color for each server, a dash pattern
# for each operation.
sub panel
{
	my ($background, $label, @rows) = @_;
	my @servers = uniq map { $_->{server} } @rows;
	my (@curves, $data);
	for my $i (0 .. $#servers)
	{
		for my $operation (qw(after-commit unchanged))
		{
			my $title = "$servers[$i], $operation" =~ s/'/''/gr;
			my $style = $operation eq 'unchanged' ? 'dt 2 pt 6' : 'dt 1 pt 7';
			push @curves,
			  "'-' using (\$1 + 1):2 with linespoints lw 1.5 ps 0.5 $style "
			  . "lc rgb '$COLORS[$i % @COLORS]' title '$title'";
			$data .= "$_->{count} $_->{ns}\n" for grep {
					 $_->{server} eq $servers[$i]
				  && $_->{operation} eq $operation
				  && $_->{background} eq $background
			} @rows;
			$data .= "e\n";
		}
	}
	return "set xlabel '$label'\nplot " . join(', ', @curves) . "\n$data";
}

sub statement_cost
{
	my ($opt, @rows) = @_;
	my $path = beside_csv($opt, 'statement-cost.svg');
	my $quoted = $path =~ s/'/''/gr;
	my $script = scratch_path('plot.gp');

	# The x axis shows log(count + 1), which has room for zero.
	spew($script,
			<<"EOS"
set terminal svg size 960,420 font 'sans-serif,12' background 'white' noenhanced
set output '$quoted'
set multiplot layout 1,2 title 'One snapshot, its copy and one visibility check (PostgreSQL $opt->{pg})'
set logscale xy
set xtics ('0' 1, '10' 11, '100' 101, '1,000' 1001, '10,000' 10001)
set yrange [10:*]
set ylabel 'nanoseconds'
set grid
set key top left reverse Left font ',10'
EOS
		  . panel('writers', 'open writers, 4 subtransactions each', @rows)
		  . "unset key\n"
		  . panel('subxids', 'subtransactions of one open writer', @rows)
		  . "unset multiplot\n");
	run([ 'gnuplot', $script ]);
	progress("wrote $path");
	return;
}

1;
