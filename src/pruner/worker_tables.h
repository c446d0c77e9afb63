/*-------------------------------------------------------------------------
 *
 * worker_tables.h
 *	  The tables that a worker has heard of.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_WORKER_TABLES_H
#define SNAPCACHE_PRUNER_WORKER_TABLES_H

#include "lib/ilist.h"

#include "prune/databases.h"
#include "pruner/page.h"

/* A pass through all of a table's pages; see sweep.c */
typedef struct Sweep
{
	uint64		wanted_for;		/* changes before this xid went unnoted, or 0 */
	uint64		running_for;	/* the same, for the one that has begun */
	BlockNumber next;
	BlockNumber left;
	uint32		barren;			/* pages on disk since one had anything to
								 * remove */
	TimestampTz began;
	TimestampTz rests_until;
} Sweep;

typedef struct WorkerTable
{
	Oid			relid;
	dlist_node	node;
	bool		is_unwanted;	/* dropped, or no longer to be pruned? */
	Sweep		sweep;
	uint64		newest_removed; /* as in TableState */

	/* The blocks whose free space has yet to reach the top of the map */
	BlockNumber freed_from;
	BlockNumber freed_upto;

	/* These are set only in the round that has opened it. */
	OpenTable	open;
	Oid			counted_as;		/* as in Listing */
	int64		removed;
} WorkerTable;

typedef enum OpenResult
{
	TABLE_OPEN,
	TABLE_LOCKED,
	TABLE_UNFIT,
} OpenResult;

extern dlist_head sc_worker_tables;

extern WorkerTable *sc_worker_table(Oid relid);
extern void sc_forget_worker_table(WorkerTable *table);
extern OpenResult sc_open_table(WorkerTable *table, const Survey *survey, TimestampTz now);
extern bool sc_prune_in_table(WorkerTable *table, const Survey *survey, BlockNumber block,
							  BufferAccessStrategy strategy);
extern void sc_close_tables(const Survey *survey, TimestampTz now);
extern void sc_blame_table(int sqlstate);
extern void sc_pause_blamed_table(void);

#endif							/* SNAPCACHE_PRUNER_WORKER_TABLES_H */
