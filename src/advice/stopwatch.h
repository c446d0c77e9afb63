/*-------------------------------------------------------------------------
 *
 * stopwatch.h
 *	  Timing a short step, without any time spent off the CPU.
 *
 * The CPU clock takes a system call to read, which is longer than most of our
 * steps.  So a step is timed by the wall clock, between two readings of the CPU
 * clock.  The wall clock then shows less, unless the process lost the CPU.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STOPWATCH_H
#define SNAPCACHE_STOPWATCH_H

#include <time.h>

#include "portability/instr_time.h"

#include "compat.h"

typedef struct Stopwatch
{
	instr_time	started;
	double		wall_time;		/* in seconds, once stopped */
	double		cpu_time;		/* likewise */
} Stopwatch;

/* The CPU time of this process, in seconds */
static inline double
sc_cpu_time(void)
{
	struct timespec now = {0};

	(void) clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

/* The step's name is only for tests. */
static inline void
sc_stopwatch_start(Stopwatch *watch, const char *step)
{
	watch->cpu_time = sc_cpu_time();
	INSTR_TIME_SET_CURRENT(watch->started);
	SC_INJECTION_POINT("snapcache-timing", unconstify(char *, step));
}

static inline void
sc_stopwatch_stop(Stopwatch *watch)
{
	instr_time	now;

	INSTR_TIME_SET_CURRENT(now);
	watch->cpu_time = sc_cpu_time() - watch->cpu_time;
	INSTR_TIME_SUBTRACT(now, watch->started);
	watch->wall_time = INSTR_TIME_GET_DOUBLE(now);
}

static inline double
sc_stopwatch_time(const Stopwatch *watch)
{
	return Min(watch->wall_time, watch->cpu_time);
}

/* The clocks may drift a little, and either may count whole microseconds. */
static inline bool
sc_stopwatch_lost_cpu(const Stopwatch *watch)
{
	return watch->wall_time > watch->cpu_time * 1.01 + 2e-6;
}

#endif							/* SNAPCACHE_STOPWATCH_H */
