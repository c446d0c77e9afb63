/*-------------------------------------------------------------------------
 *
 * round.h
 *	  One round of a worker.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_ROUND_H
#define SNAPCACHE_PRUNER_ROUND_H

#include "prune/tables.h"

typedef enum RoundResult
{
	ROUND_IDLE,					/* nothing has changed, and nothing waits */
	ROUND_WATCHING,				/* nothing old is being passed */
	ROUND_PASSING,				/* something is, but no page was due */
	ROUND_PRUNED,
} RoundResult;

extern RoundResult sc_run_round(PrunedDatabase *database);
extern void sc_abandon_pages(void);

#endif							/* SNAPCACHE_PRUNER_ROUND_H */
