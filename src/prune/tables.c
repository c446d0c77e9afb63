/*-------------------------------------------------------------------------
 *
 * tables.c
 *	  Shared state of the tables that are pruned, and of their databases.
 *
 * Both arrays are searched from end to end, as far as they have been used.  Callers
 * remember what they find until the generation changes.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "postmaster/autovacuum.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "prune/tables.h"
#include "settings.h"
#include "state.h"

typedef struct Directory
{
	pg_atomic_uint32 generation;
	int			ntables;		/* entries that have ever been used */
	int			ndatabases;
} Directory;

LWLock	   *sc_prune_lock = NULL;
PrunedTable *sc_pruned_tables = NULL;
pg_atomic_uint32 *sc_generation = NULL;

static Directory *directory = NULL;
static PrunedDatabase *databases = NULL;

static Size
shmem_size(void)
{
	return add_size(PG_CACHE_LINE_SIZE,
					mul_size(snapcache_prune_max_tables, sizeof(PrunedTable) + sizeof(PrunedDatabase)));
}

void
sc_tables_shmem_request(void)
{
	RequestAddinShmemSpace(shmem_size());
	sc_request_named_lock("SnapcachePrune");
}

void
sc_tables_shmem_init(void)
{
	bool		found;

	sc_prune_lock = sc_named_lock("SnapcachePrune");
	directory = ShmemInitStruct("snapcache pruned tables", shmem_size(), &found);
	sc_generation = &directory->generation;
	sc_pruned_tables = (PrunedTable *) ((char *) directory + PG_CACHE_LINE_SIZE);
	databases = (PrunedDatabase *) (sc_pruned_tables + snapcache_prune_max_tables);
	if (found)
		return;

	pg_atomic_init_u32(&directory->generation, 1);
	directory->ntables = directory->ndatabases = 0;
}

/* Make backends look up their database and tables again. */
void
sc_tables_changed(void)
{
	pg_atomic_fetch_add_u32(&directory->generation, 1);
}

/* Caller holds sc_prune_lock. */
PrunedDatabase *
sc_find_database(Oid database)
{
	for (int i = 0; i < directory->ndatabases; i++)
	{
		if (databases[i].database == database)
			return &databases[i];
	}
	return NULL;
}

/* Find or make our database's entry.  Returns NULL if there is no room. */
PrunedDatabase *
sc_enter_database(void)
{
	PrunedDatabase *entry = sc_find_database(MyDatabaseId);

	Assert(LWLockHeldByMeInMode(sc_prune_lock, LW_EXCLUSIVE));
	if (entry != NULL)
		return entry;

	entry = sc_find_database(InvalidOid);
	if (entry == NULL && directory->ndatabases < snapcache_prune_max_tables)
		entry = &databases[directory->ndatabases++];
	if (entry != NULL)
	{
		memset(entry, 0, sizeof(PrunedDatabase));
		entry->database = MyDatabaseId;
	}
	return entry;
}

/* For a database that has been dropped */
void
sc_remove_database(Oid database)
{
	PrunedDatabase *entry;

	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	entry = sc_find_database(database);
	if (entry != NULL)
		entry->database = InvalidOid;
	for (int i = 0; i < directory->ntables; i++)
	{
		if (sc_pruned_tables[i].database == database)
			sc_pruned_tables[i].database = InvalidOid;
	}
	LWLockRelease(sc_prune_lock);
}

/* In our database.  Caller holds sc_prune_lock. */
PrunedTable *
sc_find_table(Oid relid)
{
	for (PrunedTable *table = sc_pruned_tables; table < sc_pruned_tables + directory->ntables; table++)
	{
		if (table->relid == relid && table->database == MyDatabaseId)
			return table;
	}
	return NULL;
}

/* Find or make a table's entry.  Returns NULL if there is no room. */
PrunedTable *
sc_enter_table(Oid relid)
{
	PrunedTable *table = sc_find_table(relid);
	int			place = 0;

	Assert(LWLockHeldByMeInMode(sc_prune_lock, LW_EXCLUSIVE));
	if (table != NULL)
		return table;

	while (place < directory->ntables && OidIsValid(sc_pruned_tables[place].database))
		place++;
	if (place == snapcache_prune_max_tables)
		return NULL;
	directory->ntables = Max(directory->ntables, place + 1);

	table = &sc_pruned_tables[place];
	table->database = MyDatabaseId;
	table->relid = relid;
	table->listed = table->unnoted = false;
	pg_atomic_init_u64(&table->newest_gap, 0);
	pg_atomic_init_u64(&table->failed_at, 0);
	pg_atomic_init_u64(&table->removed, 0);
	pg_atomic_init_u64(&table->last_pruned, 0);
	return table;
}

/*
 * An error on one of a table's pages ends the worker, and is likely to recur.  So
 * the next worker leaves that table alone, for as long as autovacuum would.
 */
void
sc_pause_table(PrunedTable *table)
{
	pg_atomic_write_u64(&table->failed_at, GetCurrentTimestamp());
	table->unnoted = true;
}

bool
sc_table_is_paused(PrunedTable *table)
{
	TimestampTz failed_at = (TimestampTz) pg_atomic_read_u64(&table->failed_at);

	return failed_at != 0 && GetCurrentTimestamp() < failed_at + autovacuum_naptime * USECS_PER_SEC;
}

/* Returns whether that has changed any.  Caller holds sc_prune_lock. */
bool
sc_unlist_tables_except(bool (*is_listed) (Oid relid))
{
	bool		changed = false;

	for (PrunedTable *table = sc_pruned_tables; table < sc_pruned_tables + directory->ntables; table++)
	{
		if (table->database == MyDatabaseId && table->listed && !is_listed(table->relid))
		{
			table->listed = false;
			changed = true;
		}
	}
	return changed;
}

/* Free the entries of unlisted tables, once no snapshot can meet their gaps. */
void
sc_remove_unlisted(uint64 oldest)
{
	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	for (PrunedTable *table = sc_pruned_tables; table < sc_pruned_tables + directory->ntables; table++)
	{
		if (table->database == MyDatabaseId && !table->listed &&
			pg_atomic_read_u64(&table->newest_gap) < oldest)
			table->database = InvalidOid;
	}
	LWLockRelease(sc_prune_lock);
}

/*
 * Returns the table if it has a gap from xmin on, or else InvalidOid.  Given
 * InvalidOid, returns any such table.
 */
Oid
sc_find_gap(Oid relid, uint64 xmin)
{
	Oid			found = InvalidOid;

	LWLockAcquire(sc_prune_lock, LW_SHARED);
	for (PrunedTable *table = sc_pruned_tables; table < sc_pruned_tables + directory->ntables; table++)
	{
		if ((table->relid == relid || !OidIsValid(relid)) && table->database == MyDatabaseId &&
			pg_atomic_read_u64(&table->newest_gap) >= xmin)
			found = table->relid;
	}
	LWLockRelease(sc_prune_lock);

	return found;
}
