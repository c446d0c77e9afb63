/*-------------------------------------------------------------------------
 *
 * worker_tables.h
 *	  The tables that a worker looks after.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_WORKER_TABLES_H
#define SNAPCACHE_PRUNER_WORKER_TABLES_H

#include "nodes/pg_list.h"

#include "pruner/page.h"

typedef struct WorkerTable
{
	Oid			relid;
	bool		is_partitioned;
	bool		is_current;		/* for sc_load_tables() */
	PrunedTable *listed_as;		/* where its removals are counted */

	/* Changes before this xid may have gone unnoted, unless it is zero. */
	uint64		unnoted_before;
	BlockNumber next_to_sweep;

	/* The blocks whose free space has yet to reach the top of the map */
	BlockNumber freed_from;
	BlockNumber freed_upto;

	/* Its relation is set only in the round that has opened it. */
	OpenTable	open;
} WorkerTable;

typedef enum OpenResult
{
	TABLE_OPEN,
	TABLE_LOCKED,
	TABLE_UNFIT,
} OpenResult;

/* All of them, as WorkerTable pointers */
extern List *sc_worker_tables;

extern void sc_load_tables(PrunedDatabase *database);
extern WorkerTable *sc_worker_table(Oid relid);
extern OpenResult sc_open_table(WorkerTable *table);
extern void sc_close_tables(void);
extern void sc_pause_failed_table(void);

#endif							/* SNAPCACHE_PRUNER_WORKER_TABLES_H */
