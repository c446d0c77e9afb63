/*-------------------------------------------------------------------------
 *
 * status.c
 *	  What snapcache_pruning says of a table.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "pruner/cutoff.h"
#include "prune/eligible.h"
#include "prune/status.h"
#include "prune/tables.h"
#include "settings.h"

/* The holder of any of these tables */
static Holder
find_holder(List *members, const Holders *holders)
{
	Holder		holder = holders->all;
	ListCell   *cell;

	foreach(cell, members)
	{
		Oid			member = lfirst_oid(cell);

		if (holder.reason != HOLD_NONE)
			break;

		if ((holders->followed & sc_table_bit(member)) != 0)
		{
			holder.reason = HOLD_CURSOR;
			holder.pid = holders->cursor_owner;
		}
		else if (holders->key_locker != 0 && sc_is_referenced_nowait(member))
		{
			holder.reason = HOLD_MAY_LOCK_KEYS;
			holder.pid = holders->key_locker;
		}
	}
	return holder;
}

/* Is any of these tables paused after an error? */
static bool
any_is_paused(List *members)
{
	bool		paused = false;
	ListCell   *cell;

	LWLockAcquire(sc_prune_lock, LW_SHARED);
	foreach(cell, members)
	{
		PrunedTable *table = sc_find_table(lfirst_oid(cell));

		paused |= table != NULL && sc_table_is_paused(table);
	}
	LWLockRelease(sc_prune_lock);

	return paused;
}

/* For a table that is listed.  This waits for no table's lock. */
PruneStatus
sc_prune_status(Oid relid)
{
	PruneStatus status = {.reason = sc_why_not_prunable(relid, false)};
	PrunedDatabase database = {0};
	PrunedDatabase *shared;
	PrunedTable *table;
	List	   *members;
	Holder		holder;

	LWLockAcquire(sc_prune_lock, LW_SHARED);
	shared = sc_find_database(MyDatabaseId);
	if (shared != NULL)
		database = *shared;
	table = sc_find_table(relid);
	if (table != NULL)
	{
		status.removed = (int64) pg_atomic_read_u64(&table->removed);
		status.last_pruned = (TimestampTz) pg_atomic_read_u64(&table->last_pruned);
	}
	LWLockRelease(sc_prune_lock);

	if (status.reason != NULL)
		return status;

	members = sc_table_and_partitions(relid);
	if (RecoveryInProgress())
		status.reason = "this server is a standby, and replays what its primary prunes";
	else if (!snapcache_enabled)
		status.reason = "\"snapcache.enabled\" is off";
	else if (database.no_slot)
		status.reason = "no background worker slot is free; increase \"max_worker_processes\"";
	else if (database.too_many && (table == NULL || get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE))
		status.reason = "too many tables and partitions are listed; increase \"snapcache.prune_max_tables\"";
	else if (any_is_paused(members))
		status.reason = "the worker has failed to read or prune it; see the server log";
	else
	{
		holder = find_holder(members, &database.holders);
		status.reason = sc_hold_text(holder.reason);
		status.holder_pid = holder.pid;
	}
	return status;
}
