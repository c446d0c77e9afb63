# Draws the results of the queue-timeline workload.
# usage: gnuplot -c queue-timeline.gp CSV SVG MAJOR DUMP-BEGINS DUMP-ENDS

set terminal svg size 760,340 font 'sans-serif,13' background 'white' noenhanced
set output ARG2
set datafile separator comma
set datafile missing NaN
set title 'A job queue beside a dump, on unpatched PostgreSQL '.ARG3
set xlabel 'seconds'
set ylabel 'jobs a second'
set yrange [0:*]
set offsets 0, 0, graph 0.15, 0
set grid ytics
set key below
set object rectangle from ARG4 + 0, graph 0 to ARG5 + 0, graph 1 behind fc rgb '#eeeeee' fs solid noborder
set label 'the dump is open' at (ARG4 + ARG5) / 2.0, graph 0.95 center

plot ARG1 skip 1 using 2:(strcol(1) eq 'stock' ? $3 : NaN) with lines lw 2 lc rgb '#555555' title 'without snapcache', \
	ARG1 skip 1 using 2:(strcol(1) eq 'pruning' ? $3 : NaN) with lines lw 2 lc rgb '#0072b2' title 'with the table listed'
