/*-------------------------------------------------------------------------
 *
 * tables.h
 *	  Shared state of the tables that are pruned, and of their databases.
 *
 * sc_prune_lock guards which entries are in use and for what, and a database's
 * pid, latch and next_launch.  The rest is written by the database's worker, or is
 * a flag, and is read with no lock.  A database's entry stays for as long as anybody
 * can be connected to it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_TABLES_H
#define SNAPCACHE_PRUNE_TABLES_H

#include "datatype/timestamp.h"
#include "port/atomics.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#include "hold/verdict.h"

/* A listed table or one of its partitions, or one that was and has gaps */
typedef struct PrunedTable
{
	Oid			database;		/* invalid if the entry is free */
	Oid			relid;
	bool		listed;
	bool		unnoted;		/* have changed pages gone unnoted? */
	pg_atomic_uint64 newest_gap;	/* see chain_guard.c */
	pg_atomic_uint64 failed_at; /* a TimestampTz, or zero */

	/* For a table as it is listed, with its partitions */
	pg_atomic_uint64 removed;
	pg_atomic_uint64 last_pruned;	/* a TimestampTz, or zero */
} PrunedTable;

/* Who holds back a database's tables */
typedef struct Holders
{
	Holder		all;
	int			key_locker;		/* a pid; it holds the referenced tables */
	int			cursor_owner;	/* a pid; it and others hold "followed" */
	uint64		followed;
} Holders;

typedef struct PrunedDatabase
{
	Oid			database;		/* invalid if the entry is free */
	bool		listed;			/* may it have listed tables? */
	bool		reload;			/* should the worker read the list again? */
	bool		recheck;		/* the same, but there is no hurry */
	bool		stop;			/* should it exit? */
	bool		no_slot;		/* did the last attempt to start it fail? */
	bool		too_many;		/* are tables left out for lack of entries? */
	int			pid;			/* the worker's, or zero */
	Latch	   *latch;
	TimestampTz next_launch;
	Holders		holders;
} PrunedDatabase;

extern LWLock *sc_prune_lock;
extern PrunedTable *sc_pruned_tables;
extern pg_atomic_uint32 *sc_generation;

extern void sc_tables_shmem_request(void);
extern void sc_tables_shmem_init(void);

extern void sc_tables_changed(void);
extern PrunedDatabase *sc_find_database(Oid database);
extern PrunedDatabase *sc_enter_database(void);
extern void sc_remove_database(Oid database);
extern PrunedTable *sc_find_table(Oid relid);
extern PrunedTable *sc_enter_table(Oid relid);
extern void sc_pause_table(PrunedTable *table);
extern bool sc_table_is_paused(PrunedTable *table);
extern bool sc_unlist_tables_except(bool (*is_listed) (Oid relid));
extern void sc_remove_unlisted(uint64 oldest);
extern Oid	sc_find_gap(Oid relid, uint64 xmin);

static inline uint32
sc_tables_generation(void)
{
	return pg_atomic_read_u32(sc_generation);
}

#endif							/* SNAPCACHE_PRUNE_TABLES_H */
