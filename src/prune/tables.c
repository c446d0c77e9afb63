/*-------------------------------------------------------------------------
 *
 * tables.c
 *	  Shared state of the tables that are being pruned.
 *
 * A table gets an entry when a worker first looks at it, or a standby replays its work.  If
 * there is no room, the entry that has been unused for longest gives way, once no snapshot can
 * meet its gaps.
 *
 * tables_lock guards which entries exist, and an entry's spinlock its contents.  Only a
 * worker, and whoever drops a table that has an entry, takes tables_lock exclusively.
 * Views hold it for one lookup at a time.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "storage/ipc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

#include "hold/xid_clock.h"
#include "prune/tables.h"
#include "settings.h"
#include "state.h"

#define TABLES_TRANCHE "SnapcachePrune"

/* An entry is safe for so long after its use, and a vain search is not repeated. */
#define EVICTION_MS 1000

#define LATELY_MS 5000

typedef struct TableKey
{
	Oid			database;
	Oid			relid;
} TableKey;

typedef struct TableEntry
{
	TableKey	key;
	slock_t		mutex;
	TimestampTz last_used;
	TableState	state;
} TableEntry;

static LWLock *tables_lock = NULL;
static HTAB *tables = NULL;
static pg_atomic_uint32 *any_untaken = NULL;

void
sc_tables_shmem_request(void)
{
	RequestAddinShmemSpace(add_size(PG_CACHE_LINE_SIZE, hash_estimate_size(snapcache_prune_max_tables, sizeof(TableEntry))));
	sc_request_named_lock(TABLES_TRANCHE);
}

void
sc_tables_shmem_init(void)
{
	HASHCTL		control = {.keysize = sizeof(TableKey),.entrysize = sizeof(TableEntry)};
	bool		found;

	any_untaken = ShmemInitStruct("snapcache removals", sizeof(pg_atomic_uint32), &found);
	if (!found)
		pg_atomic_init_u32(any_untaken, 0);
	tables_lock = sc_named_lock(TABLES_TRANCHE);
	tables = ShmemInitHash("snapcache pruned tables", snapcache_prune_max_tables, snapcache_prune_max_tables,
						   &control, HASH_ELEM | HASH_BLOBS);
}

/* Returns NULL if it has no entry.  The caller may do only what a spinlock allows. */
TableState *
sc_lock_table_of(Oid database, Oid relid)
{
	TableKey	key = {database, relid};
	TableEntry *entry;

	LWLockAcquire(tables_lock, LW_SHARED);
	entry = hash_search(tables, &key, HASH_FIND, NULL);
	if (entry == NULL)
	{
		LWLockRelease(tables_lock);
		return NULL;
	}
	SpinLockAcquire(&entry->mutex);
	return &entry->state;
}

TableState *
sc_lock_table(Oid relid)
{
	return sc_lock_table_of(MyDatabaseId, relid);
}

static inline TableEntry *
entry_of(TableState *state)
{
	return (TableEntry *) ((char *) state - offsetof(TableEntry, state));
}

void
sc_unlock_table(TableState *state)
{
	SpinLockRelease(&entry_of(state)->mutex);
	LWLockRelease(tables_lock);
}

/* Without an entry, this zeroes the copy and returns false. */
bool
sc_read_table(Oid relid, TableState *copy)
{
	TableState *state = sc_lock_table(relid);

	memset(copy, 0, sizeof(TableState));
	if (state == NULL)
		return false;

	*copy = *state;
	sc_unlock_table(state);
	return true;
}

/* Caller holds tables_lock exclusively. */
static bool
evict(uint64 oldest_here, uint64 oldest_anywhere, TimestampTz now)
{
	TableEntry *victim = NULL;
	TableEntry *entry;
	HASH_SEQ_STATUS scan;

	hash_seq_init(&scan, tables);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (entry->state.gaps.updater < (entry->key.database == MyDatabaseId ? oldest_here : oldest_anywhere) &&
			TimestampDifferenceExceeds(entry->last_used, now, EVICTION_MS) &&
			(victim == NULL || entry->last_used < victim->last_used))
			victim = entry;
	}
	return victim != NULL && hash_search(tables, &victim->key, HASH_REMOVE, NULL) != NULL;
}

/*
 * Called by a worker before it looks at a table, or by replay.  No snapshot of the
 * caller's database has an xmin before "oldest".  Returns false if there is no room.
 */
bool
sc_enter_table(Oid database, Oid relid, uint64 oldest, TimestampTz now)
{
	static TimestampTz last_failure = 0;
	TableKey	key = {database, relid};
	TableState *state = sc_lock_table_of(database, relid);
	TableEntry *entry = NULL;
	uint64		oldest_anywhere = 0;

	if (state != NULL)
	{
		entry_of(state)->last_used = now;
		sc_unlock_table(state);
		return true;
	}

	if (sc_room_for_tables() == 0)
	{
		if (now >= last_failure && !TimestampDifferenceExceeds(last_failure, now, EVICTION_MS))
			return false;
		oldest_anywhere = sc_widen_xid(sc_next_wide_xid(), GetOldestNonRemovableTransactionId(NULL));
	}

	LWLockAcquire(tables_lock, LW_EXCLUSIVE);
	if (sc_room_for_tables() > 0 || evict(oldest, oldest_anywhere, now))
	{
		entry = hash_search(tables, &key, HASH_ENTER, NULL);
		SpinLockInit(&entry->mutex);
		entry->last_used = now;
		memset(&entry->state, 0, sizeof(TableState));
	}
	else
		last_failure = now;
	LWLockRelease(tables_lock);

	return entry != NULL;
}

/* Has a worker been at a table, of any database, in the last few seconds? */
bool
sc_was_pruned_lately(Oid database, Oid relid)
{
	TableKey	key = {database, relid};
	TimestampTz last_used = 0;
	TableEntry *entry;

	LWLockAcquire(tables_lock, LW_SHARED);
	entry = hash_search(tables, &key, HASH_FIND, NULL);
	if (entry != NULL)
	{
		SpinLockAcquire(&entry->mutex);
		last_used = entry->last_used;
		SpinLockRelease(&entry->mutex);
	}
	LWLockRelease(tables_lock);

	return !TimestampDifferenceExceeds(last_used, GetCurrentTimestamp(), LATELY_MS);
}

/* Without tables_lock, this is a hint. */
int
sc_room_for_tables(void)
{
	return snapcache_prune_max_tables - (int) hash_get_num_entries(tables);
}

/* For a table that has been dropped */
void
sc_remove_table(Oid relid)
{
	TableKey	key = {MyDatabaseId, relid};

	LWLockAcquire(tables_lock, LW_EXCLUSIVE);
	hash_search(tables, &key, HASH_REMOVE, NULL);
	LWLockRelease(tables_lock);
}

/* And for a database */
void
sc_remove_tables_of(Oid database)
{
	TableEntry *entry;
	HASH_SEQ_STATUS scan;

	LWLockAcquire(tables_lock, LW_EXCLUSIVE);
	hash_seq_init(&scan, tables);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (entry->key.database == database)
			hash_search(tables, &entry->key, HASH_REMOVE, NULL);
	}
	LWLockRelease(tables_lock);
}

/* The OIDs of those that have lost a version with this updater, or a newer one */
List *
sc_tables_pruned_from(Oid database, uint64 xid)
{
	List	   *found = NIL;
	TableEntry *entry;
	HASH_SEQ_STATUS scan;

	LWLockAcquire(tables_lock, LW_SHARED);
	hash_seq_init(&scan, tables);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		bool		matches;

		SpinLockAcquire(&entry->mutex);
		matches = entry->key.database == database && entry->state.newest_removed >= xid;
		SpinLockRelease(&entry->mutex);
		if (matches)
			found = lappend_oid(found, entry->key.relid);
	}
	LWLockRelease(tables_lock);

	return found;
}

/* Hand over what each table has lost since the last call.  If that means waiting, the next call will. */
void
sc_take_removals(void (*take) (Oid database, Oid relid, uint64 removed, void *arg), void *arg)
{
	TableEntry *entry;
	HASH_SEQ_STATUS scan;

	if (pg_atomic_read_u32(any_untaken) == 0 || !LWLockConditionalAcquire(tables_lock, LW_SHARED))
		return;

	(void) pg_atomic_exchange_u32(any_untaken, 0);
	hash_seq_init(&scan, tables);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		uint64		removed;

		SpinLockAcquire(&entry->mutex);
		removed = entry->state.untaken;
		entry->state.untaken = 0;
		SpinLockRelease(&entry->mutex);
		if (removed > 0)
			take(entry->key.database, entry->key.relid, removed, arg);
	}
	LWLockRelease(tables_lock);
}

/* For an entry that the caller has locked */
void
sc_count_removals(TableState *state, uint64 removed)
{
	state->untaken += removed;
	if (removed > 0)
		pg_atomic_write_u32(any_untaken, 1);
}

/* Any table that matches, or InvalidOid.  The function is called under a spinlock. */
Oid
sc_search_tables(bool (*matches) (const TableState *state, void *arg), void *arg)
{
	Oid			found = InvalidOid;
	TableEntry *entry;
	HASH_SEQ_STATUS scan;

	LWLockAcquire(tables_lock, LW_SHARED);
	hash_seq_init(&scan, tables);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		SpinLockAcquire(&entry->mutex);
		if (entry->key.database == MyDatabaseId && matches(&entry->state, arg))
			found = entry->key.relid;
		SpinLockRelease(&entry->mutex);
	}
	LWLockRelease(tables_lock);

	return found;
}

/*
 * An error on one of a table's pages ends the worker, and is likely to recur.  So
 * the next worker leaves that table alone, for as long as autovacuum would.
 */
bool
sc_table_is_paused(const TableState *state)
{
	return state->failed_at != 0 && GetCurrentTimestamp() < state->failed_at + autovacuum_naptime * USECS_PER_SEC;
}
