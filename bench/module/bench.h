/*-------------------------------------------------------------------------
 *
 * bench.h
 *	  Declarations shared by the files of the benchmark module.
 *
 *-------------------------------------------------------------------------
 */
#ifndef BENCH_H
#define BENCH_H

#include <time.h>

#include "fmgr.h"
#include "utils/snapshot.h"

/* What has happened since the backend's last snapshot */
typedef enum Situation
{
	SITUATION_UNCHANGED,		/* nothing */
	SITUATION_FORGOTTEN,		/* nothing, but it may not reuse its own */
	SITUATION_AFTER_COMMIT,		/* a transaction with an xid committed */
} Situation;

/* Distinct cache lines of shared memory; a line can count as both */
typedef struct LineCounts
{
	int			read;
	int			written;
} LineCounts;

static inline int64
clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64CONST(1000000000) + now.tv_nsec;
}

/*
 * A stopwatch that deducts what reading the clock costs at this very moment.
 * Pass the result of stopwatch_start() to stopwatch_ns().
 */
static inline int64
stopwatch_start(void)
{
	int64		before;
	int64		now;

	(void) clock_ns();			/* bring its code into the caches */
	before = clock_ns();
	now = clock_ns();
	return now + (now - before);
}

static inline double
stopwatch_ns(int64 start)
{
	return (double) (clock_ns() - start);
}

/* bench.c */
extern double *begin_procedure(FunctionCallInfo fcinfo, int samples);
extern Datum end_procedure(FunctionCallInfo fcinfo, double first, double second);
extern double interquartile_mean(double *values, int count);
extern double percentile_99(double *values, int count);

/* snapshot.c */
extern Situation parse_situation(const char *name);
extern void bring_about(Situation situation);
extern void take_snapshot(void);

/* commit.c */
extern TransactionId begin_bare_xid(void);
extern TransactionId begin_bare_subxid(void);
extern void log_bare_xid(TransactionId xid);
extern void end_bare_xid(TransactionId xid);

/* trace.c */
extern void trace_reset(void);
extern void trace_start(void);
extern void trace_stop(void);
extern LineCounts trace_counts(void);

#endif							/* BENCH_H */
