/*-------------------------------------------------------------------------
 *
 * databases.h
 *	  Shared state of the databases in which a table that is to be pruned has changed.
 *
 * sc_workers_lock guards all of it, but the flags may be read and set without.  Views
 * take that lock once in a session.  An entry stays for as long as anybody can be
 * connected to its database.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_DATABASES_H
#define SNAPCACHE_PRUNE_DATABASES_H

#include "datatype/timestamp.h"
#include "lib/ilist.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#include "settings.h"

#define NO_WORKER (-1)

typedef struct PrunedDatabase
{
	Oid			oid;

	bool		changed;		/* since the launcher has last looked? */
	bool		unnoted;		/* has changed_tables.c any news? */
	bool		stop;			/* should the worker exit? */
	bool		waits;			/* for a worker? */
	bool		no_slot;		/* did the last attempt to start one fail? */

	/* It is in line from a change until no holder is older than that. */
	bool		in_line;
	dlist_node	node;
	uint64		changed_before;
	uint64		goal;			/* the xid up to which a worker could prune */
	uint64		reached;		/* the last goal that one has reached */

	int			worker;			/* its number, from the launch on */
	int			pid;			/* zero until it has started */
	bool		takes_pages;	/* see changed_pages.c */
	Latch	   *latch;
	TimestampTz launched;
	TimestampTz next_launch;
	TimestampTz short_of_room;	/* when a table last found no entry */
} PrunedDatabase;

typedef struct Databases
{
	dlist_head	line;			/* whoever had a worker last is at the end */
	uint32		workers;		/* the numbers that are in use, as bits */
	bool		any_waits;
	bool		is_in_use;		/* see sc_pruning_is_in_use() */
	TimestampTz last_complaint;
	pg_atomic_uint64 last_look; /* a TimestampTz; see launch.c */
	pg_atomic_uint32 rounds[MAX_PRUNE_WORKERS]; /* odd during one */
} Databases;

typedef struct RoundCounts
{
	uint32		of_worker[MAX_PRUNE_WORKERS];
} RoundCounts;

extern LWLock *sc_workers_lock;
extern Databases *sc_databases;

extern void sc_databases_shmem_request(void);
extern void sc_databases_shmem_init(void);
extern PrunedDatabase *sc_find_database(Oid oid);
extern PrunedDatabase *sc_my_database(bool enter);
extern int	sc_room_for_databases(void);
extern bool sc_pruning_is_in_use(void);
extern void sc_note_change(PrunedDatabase *database);
extern void sc_release_worker(PrunedDatabase *database);
extern void sc_remove_database(Oid oid);
extern void sc_count_round(const PrunedDatabase *database);
extern void sc_count_rounds(RoundCounts *counts);
extern bool sc_rounds_have_ended(const RoundCounts *counts);

#endif							/* SNAPCACHE_PRUNE_DATABASES_H */
