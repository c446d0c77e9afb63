/*-------------------------------------------------------------------------
 *
 * round.h
 *	  One round of a worker.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_ROUND_H
#define SNAPCACHE_PRUNER_ROUND_H

#include "prune/databases.h"

typedef enum RoundResult
{
	ROUND_FORBIDDEN,			/* this server prunes nothing now */
	ROUND_UNWANTED,				/* nor does this database */
	ROUND_WATCHING,				/* nothing old is being passed */
	ROUND_PASSING,				/* something is, but no page was due */
	ROUND_PRUNED,
} RoundResult;

extern RoundResult sc_run_round(PrunedDatabase *database);
extern void sc_abandon_pages(PrunedDatabase *database);

#endif							/* SNAPCACHE_PRUNER_ROUND_H */
