/*-------------------------------------------------------------------------
 *
 * page.h
 *	  Pruning one page.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_PAGE_H
#define SNAPCACHE_PRUNE_PAGE_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "prune/horizon.h"

typedef enum PageOutcome
{
	PAGE_DONE,					/* no updated or deleted version is left */
	PAGE_TOO_NEW,				/* some are, until the limit has advanced */
	PAGE_BLOCKED,				/* some are, for a transaction that is passed */
	PAGE_BUSY,					/* it could not be looked at now */
} PageOutcome;

/* A table that the worker has locked and found fit */
typedef struct OpenTable
{
	Relation	relation;
	BlockNumber nblocks;
	TableTraits traits;
	PrunedTable *shared;
} OpenTable;

typedef struct PageResult
{
	PageOutcome outcome;
	uint64		blocker;		/* if it is blocked */
	int			removed;
} PageResult;

extern PageResult sc_prune_page(const Survey *survey, const OpenTable *table,
								BlockNumber block, BufferAccessStrategy strategy);

#endif							/* SNAPCACHE_PRUNE_PAGE_H */
