/*-------------------------------------------------------------------------
 *
 * dead_reads.h
 *	  Which tables are slowed by dead row versions.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_DEAD_READS_H
#define SNAPCACHE_DEAD_READS_H

#include "executor/execdesc.h"

/* docs/reference.md defines these, as columns of snapcache_slowed_tables. */
typedef struct SlowedTable
{
	Oid			database;
	Oid			relid;
	NameData	name;			/* for those who are in another database */
	int64		dead_tuples;
	int64		live_tuples;
	double		pages_per_statement;
	double		pages_per_second;
} SlowedTable;

typedef struct WatchedRun WatchedRun;

/* Runs of the executor still to be watched.  It goes on counting below zero. */
extern int64 sc_dead_reads_countdown;

/* Count a run of the executor, and return whether it is to be watched. */
static inline bool
sc_dead_reads_count_run(void)
{
	return unlikely(--sc_dead_reads_countdown >= 0);
}

extern WatchedRun *sc_dead_reads_before_run(QueryDesc *query);
extern void sc_dead_reads_after_run(WatchedRun *run);

extern void sc_dead_reads_shmem_request(void);
extern void sc_dead_reads_shmem_init(void);
extern void sc_watch_dead_reads(bool tables_are_held, double seconds);
extern List *sc_find_slowed_tables(void);

#endif							/* SNAPCACHE_DEAD_READS_H */
