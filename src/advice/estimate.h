/*-------------------------------------------------------------------------
 *
 * estimate.h
 *	  From the samples to what each remedy would save.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ESTIMATE_H
#define SNAPCACHE_ESTIMATE_H

#include "advice/sample.h"

/* A smaller saving is hard to tell from the noise of a benchmark. */
#define WORTHWHILE_SAVING 0.05

typedef enum Cause
{
	CAUSE_SCANS,
	CAUSE_SEARCHES,
	CAUSE_SUBTRANS,
} Cause;

#define NUM_CAUSES (CAUSE_SUBTRANS + 1)

typedef struct Estimate
{
	double		mean[NUM_MEASURES]; /* per statement */
	double		scans;			/* per statement */
	Cause		main_cause;
	bool		unsteady;
	bool		limited;		/* by the CPU time that was used? */

	/* These are shares of the CPU time that is taken without the cache. */
	double		saving;			/* by the cache */
	double		by_cause[NUM_CAUSES];
	double		overflow;		/* all that goes on pg_subtrans */
	double		subtrans_reads; /* the part of it that is for reading pages */
	double		resolvable;		/* the part that resolving would save */
} Estimate;

extern void sc_estimate(const SampleTotals *totals, Estimate *result);

#endif							/* SNAPCACHE_ESTIMATE_H */
