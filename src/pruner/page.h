/*-------------------------------------------------------------------------
 *
 * page.h
 *	  Pruning one page.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_PAGE_H
#define SNAPCACHE_PRUNER_PAGE_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "pruner/cutoff.h"

typedef enum PageOutcome
{
	PAGE_DONE,					/* no updated or deleted version is left */
	PAGE_UNFINISHED,			/* some are too new, or have a blocker */
	PAGE_BUSY,					/* it could not be looked at now */
} PageOutcome;

/* A table that the worker has locked and found fit */
typedef struct OpenTable
{
	Relation	relation;
	BlockNumber nblocks;
	Blocker		blocker;		/* see sc_table_blocker() */
} OpenTable;

typedef struct PageResult
{
	PageOutcome outcome;
	Blocker		blocker;
	int			removed;
	uint64		newest_removed; /* as in PageCutoff */
} PageResult;

extern PageResult sc_prune_page(const Survey *survey, const OpenTable *table,
								BlockNumber block, BufferAccessStrategy strategy);

#endif							/* SNAPCACHE_PRUNER_PAGE_H */
