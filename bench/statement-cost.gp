# Draws the results of the statement-cost microbenchmark.
# usage: gnuplot -c statement-cost.gp CSV SVG MAJOR 'SERVER...'

set terminal svg size 960,420 font 'sans-serif,12' background 'white' noenhanced
set output ARG2
set datafile separator comma
set datafile missing NaN
set multiplot layout 1,2 title 'One snapshot, its copy and one visibility check (PostgreSQL '.ARG3.')'
set logscale xy
set yrange [10:*]
set ylabel 'nanoseconds'
set grid
set key top left reverse Left font ',10'

# The x axis shows log(count + 1), which has room for zero.
set xtics ('0' 1, '10' 11, '100' 101, '1,000' 1001, '10,000' 10001)

colors = '#555555 #0072b2 #d55e00 #009e73 #cc79a7'
operations = 'after-commit unchanged'
do for [background in 'writers subxids'] {
	set xlabel (background eq 'writers' ? 'open writers, 4 subtransactions each' : 'subtransactions of one open writer')
	plot for [s = 1:words(ARG4)] for [o = 1:2] ARG1 skip 1 \
		using ($3 + 1):(strcol(2) eq background && strcol(4) eq word(operations, o) && strcol(5) eq word(ARG4, s) ? $6 : NaN) \
		with linespoints lw 1.5 ps 0.5 dt o pt 8 - o lc rgb word(colors, (s - 1) % 5 + 1) \
		title word(ARG4, s).', '.word(operations, o)
	unset key
}
unset multiplot
