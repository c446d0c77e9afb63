/*-------------------------------------------------------------------------
 *
 * advice.h
 *	  From the samples to a verdict.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ADVICE_H
#define SNAPCACHE_ADVICE_H

#include "advice/estimate.h"

/* docs/advice.md defines these, as columns of snapcache_advice(). */
typedef struct Advice
{
	const char *reason;
	int64		statements;
	int64		samples;
	bool		known;			/* do the fields below mean anything? */
	bool		worthwhile;
	double		saving;
	const char *main_cause;
	double		scans;
	double		scan_microseconds;
	double		snapshot_xids;
	double		overflowed_share;
	double		subtrans_lookups;
	double		by_cause[NUM_CAUSES];
} Advice;

extern void sc_advise(Advice *advice);

#endif							/* SNAPCACHE_ADVICE_H */
