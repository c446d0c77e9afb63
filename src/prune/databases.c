/*-------------------------------------------------------------------------
 *
 * databases.c
 *	  Shared state of the databases in which a table that is to be pruned has changed.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "prune/databases.h"
#include "settings.h"
#include "state.h"

#define WORKERS_TRANCHE "SnapcachePruneWorkers"

LWLock	   *sc_workers_lock = NULL;
Databases  *sc_databases = NULL;

static HTAB *by_oid = NULL;

void
sc_databases_shmem_request(void)
{
	RequestAddinShmemSpace(add_size(CACHELINEALIGN(sizeof(Databases)),
									hash_estimate_size(snapcache_prune_max_tables, sizeof(PrunedDatabase))));
	sc_request_named_lock(WORKERS_TRANCHE);
}

void
sc_databases_shmem_init(void)
{
	HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(PrunedDatabase)};
	bool		found;

	sc_workers_lock = sc_named_lock(WORKERS_TRANCHE);
	by_oid = ShmemInitHash("snapcache pruned databases", snapcache_prune_max_tables, snapcache_prune_max_tables,
						   &control, HASH_ELEM | HASH_BLOBS);
	sc_databases = ShmemInitStruct("snapcache pruning workers", sizeof(Databases), &found);
	if (found)
		return;

	memset(sc_databases, 0, sizeof(Databases));
	dlist_init(&sc_databases->line);
	pg_atomic_init_u64(&sc_databases->last_look, 0);
	for (int i = 0; i < MAX_PRUNE_WORKERS; i++)
		pg_atomic_init_u32(&sc_databases->rounds[i], 0);
}

/* Caller holds sc_workers_lock. */
PrunedDatabase *
sc_find_database(Oid oid)
{
	return hash_search(by_oid, &oid, HASH_FIND, NULL);
}

/* Without the lock, this is a hint. */
int
sc_room_for_databases(void)
{
	return snapcache_prune_max_tables - (int) hash_get_num_entries(by_oid);
}

/* Has any such table been changed since the server, or its primary, started? */
bool
sc_pruning_is_in_use(void)
{
	return sc_databases->is_in_use;
}

/* Our database's entry.  Returns NULL if it has none, or if there is no room. */
PrunedDatabase *
sc_my_database(bool enter)
{
	static PrunedDatabase *database = NULL;

	if (likely(database != NULL))
		return database;

	enter &= sc_room_for_databases() > 0;
	LWLockAcquire(sc_workers_lock, enter ? LW_EXCLUSIVE : LW_SHARED);
	database = sc_find_database(MyDatabaseId);
	if (database == NULL && enter && sc_room_for_databases() > 0)
	{
		database = hash_search(by_oid, &MyDatabaseId, HASH_ENTER, NULL);
		memset(database, 0, sizeof(PrunedDatabase));
		database->oid = MyDatabaseId;
		database->worker = NO_WORKER;
		sc_databases->is_in_use = true;
	}
	LWLockRelease(sc_workers_lock);

	return database;
}

/* Called after such a table has been changed, or a table listed */
void
sc_note_change(PrunedDatabase *database)
{
	if (likely(database->changed))
		return;

	LWLockAcquire(sc_workers_lock, LW_EXCLUSIVE);
	if (!database->in_line)
		dlist_push_tail(&sc_databases->line, &database->node);
	database->in_line = database->changed = true;
	LWLockRelease(sc_workers_lock);
}

/* For a worker that exits, or has not started.  Caller holds the lock exclusively. */
void
sc_release_worker(PrunedDatabase *database)
{
	if (database->worker != NO_WORKER)
	{
		sc_databases->workers &= ~(1U << database->worker);
		if (pg_atomic_read_u32(&sc_databases->rounds[database->worker]) % 2 != 0)
			sc_count_round(database);
	}
	database->worker = NO_WORKER;
	database->pid = 0;
}

/* For a database that has been dropped */
void
sc_remove_database(Oid oid)
{
	PrunedDatabase *database;

	LWLockAcquire(sc_workers_lock, LW_EXCLUSIVE);
	database = sc_find_database(oid);
	if (database != NULL)
	{
		sc_release_worker(database);
		if (database->in_line)
			dlist_delete(&database->node);
		hash_search(by_oid, &oid, HASH_REMOVE, NULL);
	}
	LWLockRelease(sc_workers_lock);
}

/* Called by a worker before and after each round */
void
sc_count_round(const PrunedDatabase *database)
{
	/* pairs with the barrier in sc_count_rounds() */
	pg_atomic_fetch_add_u32(&sc_databases->rounds[database->worker], 1);
}

/* Any round that is not among these will see what the caller has stored. */
void
sc_count_rounds(RoundCounts *counts)
{
	pg_memory_barrier();
	for (int i = 0; i < MAX_PRUNE_WORKERS; i++)
		counts->of_worker[i] = pg_atomic_read_u32(&sc_databases->rounds[i]);
}

bool
sc_rounds_have_ended(const RoundCounts *counts)
{
	for (int i = 0; i < MAX_PRUNE_WORKERS; i++)
	{
		if (counts->of_worker[i] % 2 != 0 && counts->of_worker[i] == pg_atomic_read_u32(&sc_databases->rounds[i]))
			return false;
	}
	return true;
}
