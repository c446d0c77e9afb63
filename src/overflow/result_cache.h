/*-------------------------------------------------------------------------
 *
 * result_cache.h
 *	  A backend's memory of the snapshots that it has resolved.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RESULT_CACHE_H
#define SNAPCACHE_RESULT_CACHE_H

#include "overflow/parent_list.h"

typedef struct Resolution
{
	/* The snapshot that this is for; xmax is 0 if there is none */
	uint64		xmax;
	TransactionId *running;
	int			nrunning;
	TransactionId xmin;
	bool		in_recovery;

	bool		kept;			/* is "callback" registered? */
	ResolveOutcome outcome;
	TransactionId *subxip;
	int			subxcnt;

	int			pins;			/* how many snapshots point at subxip */
	MemoryContextCallback callback;
} Resolution;

extern ResolveOutcome sc_find_resolution(Snapshot snapshot, int effort, MemoryContext keeper,
										 Resolution **result);

#endif							/* SNAPCACHE_RESULT_CACHE_H */
