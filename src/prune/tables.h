/*-------------------------------------------------------------------------
 *
 * tables.h
 *	  Shared state of the tables that are being pruned.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_TABLES_H
#define SNAPCACHE_PRUNE_TABLES_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/block.h"

/* What has been removed around snapshots that might have led to it */
typedef struct Gaps
{
	uint64		updater;		/* the newest of any such version */
	uint64		xmax;			/* the newest of any such snapshot */
} Gaps;

typedef struct TableState
{
	Gaps		gaps;			/* see chain_guard.c */
	Gaps		locker_gaps;	/* the same, for snapshots with may_lock_keys */
	uint64		newest_removed; /* the newest updater of any version that has
								 * gone */
	uint64		untaken;		/* removals; see sc_take_removals() */
	TimestampTz failed_at;		/* or zero */
	BlockNumber next_to_sweep;
	bool		is_known;		/* has a worker worked on it before? */

	/* For a table with the partitions that are counted as it */
	uint64		removed;
	TimestampTz last_pruned;	/* or zero */
} TableState;

extern void sc_tables_shmem_request(void);
extern void sc_tables_shmem_init(void);

/* These are all about the current database's tables. */
extern bool sc_read_table(Oid relid, TableState *copy);
extern TableState *sc_lock_table(Oid relid);
extern void sc_unlock_table(TableState *state);
extern void sc_remove_table(Oid relid);
extern Oid	sc_search_tables(bool (*matches) (const TableState *state, void *arg), void *arg);

extern bool sc_enter_table(Oid database, Oid relid, uint64 oldest, TimestampTz now);
extern TableState *sc_lock_table_of(Oid database, Oid relid);
extern List *sc_tables_pruned_from(Oid database, uint64 xid);
extern void sc_count_removals(TableState *state, uint64 removed);
extern void sc_take_removals(void (*take) (Oid database, Oid relid, uint64 removed, void *arg), void *arg);
extern bool sc_table_is_paused(const TableState *state);
extern bool sc_was_pruned_lately(Oid database, Oid relid);
extern int	sc_room_for_tables(void);
extern void sc_remove_tables_of(Oid database);

#endif							/* SNAPCACHE_PRUNE_TABLES_H */
