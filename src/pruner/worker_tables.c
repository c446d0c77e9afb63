/*-------------------------------------------------------------------------
 *
 * worker_tables.c
 *	  The tables that a worker has heard of.
 *
 * A worker never reads the list.  It learns of a table when that changes, and asks
 * whether it may still be pruned each time that it opens it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "storage/lmgr.h"
#include "utils/hsearch.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "hold/reports.h"
#include "prune/choice.h"
#include "prune/eligible.h"
#include "prune/traits.h"
#include "pruner/page_queue.h"
#include "pruner/worker_tables.h"
#include "settings.h"

#define COMPLAINT_INTERVAL_MS (5 * 60 * 1000)

dlist_head	sc_worker_tables = DLIST_STATIC_INIT(sc_worker_tables);

static HTAB *by_relid = NULL;
static List *open_tables = NIL;

/* The table that this round last asked for, and so is working on */
static Oid	at_work = InvalidOid;
static Oid	blamed = InvalidOid;

WorkerTable *
sc_worker_table(Oid relid)
{
	WorkerTable *table;
	bool		found;

	if (by_relid == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(WorkerTable)};

		by_relid = hash_create("snapcache pruned tables", 16, &control, HASH_ELEM | HASH_BLOBS);
	}

	table = hash_search(by_relid, &relid, HASH_ENTER, &found);
	if (!found)
	{
		memset(table, 0, sizeof(WorkerTable));
		table->relid = relid;
		dlist_push_head(&sc_worker_tables, &table->node);
	}
	return table;
}

/* It must not be open. */
void
sc_forget_worker_table(WorkerTable *table)
{
	dlist_delete(&table->node);
	hash_search(by_relid, &table->relid, HASH_REMOVE, NULL);
}

/*
 * Returns the table as which it is counted, or InvalidOid if it is not to be pruned.  A table's
 * listing is announced to us before the caches hear of it.
 */
static Oid
find_listing(Oid relid)
{
	Listing		listing = sc_listing_of(relid);

	if (sc_choice_for(listing) == CHOICE_NEVER)
	{
		InvalidateCatalogSnapshot();
		(void) sc_look_up_listing(relid, &listing);
	}
	return sc_choice_for(listing) != CHOICE_NEVER ? listing.counted_as : InvalidOid;
}

static bool
find_room(Oid relid, const Survey *survey, TimestampTz now)
{
	PrunedDatabase *database = sc_my_database(false);

	if (sc_enter_table(MyDatabaseId, relid, survey->oldest, now))
		return true;

	if (TimestampDifferenceExceeds(database->short_of_room, now, COMPLAINT_INTERVAL_MS))
		ereport(LOG,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("snapcache cannot prune all tables, because more than %d tables and partitions need it",
						snapcache_prune_max_tables),
				 errhint("Increase \"snapcache.prune_max_tables\".")));
	database->short_of_room = now;
	return false;
}

/* Take over from the last worker.  Returns false if the table is paused. */
static bool
resume(WorkerTable *table)
{
	TableState *state = sc_lock_table(table->relid);
	TableState	before;

	if (state == NULL)
		return false;
	before = *state;
	state->is_known = true;
	sc_unlock_table(state);

	/* Its changes may have been forgotten, as in a restart. */
	if (!before.is_known && table->sweep.wanted_for == 0 && table->sweep.running_for == 0)
		table->sweep.wanted_for = sc_next_wide_xid();
	table->sweep.next = before.next_to_sweep;
	return !sc_table_is_paused(&before);
}

/* Returns false if it has to wait, or if is_unwanted has been set. */
static bool
may_prune(WorkerTable *table, Relation relation, const Survey *survey, TimestampTz now)
{
	table->counted_as = relation != NULL && relation->rd_rel->relkind == RELKIND_RELATION ?
		find_listing(table->relid) : InvalidOid;
	table->is_unwanted = !OidIsValid(table->counted_as);

	return !table->is_unwanted && sc_why_unfit(relation) == NULL &&
		(table->counted_as == table->relid || find_room(table->counted_as, survey, now)) &&
		find_room(table->relid, survey, now) && resume(table);
}

static Blocker
find_blocker(Relation relation, const Survey *survey)
{
	TableTraits traits = {0};
	bool		any_ddl = false;

	for (int i = 0; i < survey->nholds; i++)
		any_ddl |= survey->holds[i].tables.reason == HOLD_DDL;
	if (survey->nholds > 0)
		traits = sc_table_traits(relation, any_ddl);
	return sc_table_blocker(survey, &traits);
}

/*
 * Called before each piece of work on a table, which stays open for the rest of this
 * round.  The lock conflicts with that of an index build, which might otherwise take
 * in versions that we then remove.
 */
OpenResult
sc_open_table(WorkerTable *table, const Survey *survey, TimestampTz now)
{
	Relation	relation;

	at_work = table->relid;
	if (table->open.relation != NULL)
		return TABLE_OPEN;
	if (!ConditionalLockRelationOid(table->relid, RowExclusiveLock))
		return TABLE_LOCKED;

	relation = try_relation_open(table->relid, NoLock);
	if (!may_prune(table, relation, survey, now))
	{
		if (relation != NULL)
			relation_close(relation, NoLock);
		UnlockRelationOid(table->relid, RowExclusiveLock);
		return TABLE_UNFIT;
	}

	table->open.nblocks = RelationGetNumberOfBlocks(relation);
	table->open.blocker = find_blocker(relation, survey);
	table->open.relation = relation;
	open_tables = lappend(open_tables, table);
	return TABLE_OPEN;
}

/*
 * Prune a page of an open table, and queue it if it must be looked at again.  Returns
 * whether anything was removed.
 */
bool
sc_prune_in_table(WorkerTable *table, const Survey *survey, BlockNumber block, BufferAccessStrategy strategy)
{
	PageKey		key = {table->relid, block};
	PageResult	result = sc_prune_page(survey, &table->open, block, strategy);

	if (result.outcome != PAGE_DONE)
		(void) sc_queue_page(key, survey->next_xid, &result.blocker);
	if (result.removed == 0)
		return false;

	table->removed += result.removed;
	table->newest_removed = Max(table->newest_removed, result.newest_removed);
	table->freed_from = table->freed_upto == 0 ? block : Min(table->freed_from, block);
	table->freed_upto = Max(table->freed_upto, block + 1);
	return true;
}

static void
report_progress(WorkerTable *table, uint64 standby_xmin, TimestampTz now)
{
	TableState *state = sc_lock_table(table->relid);
	bool		is_news = false;

	if (state != NULL)
	{
		is_news = state->newest_removed < standby_xmin && table->newest_removed >= standby_xmin;
		state->next_to_sweep = table->sweep.next;
		sc_count_removals(state, table->removed);
		state->newest_removed = Max(state->newest_removed, table->newest_removed);
		sc_unlock_table(state);
	}

	/* They keep VACUUM from truncating it, once we have let go of it. */
	if (is_news)
	{
		elog(DEBUG1, "snapcache has pruned table %u past a standby's query", table->relid);
		sc_wake_receivers();
	}

	state = table->removed > 0 ? sc_lock_table(table->counted_as) : NULL;
	if (state != NULL)
	{
		state->removed += table->removed;
		state->last_pruned = now;
		sc_unlock_table(state);
	}
	table->removed = 0;
}

/* At the end of a round */
void
sc_close_tables(const Survey *survey, TimestampTz now)
{
	ListCell   *cell;

	foreach(cell, open_tables)
	{
		WorkerTable *table = lfirst(cell);

		report_progress(table, survey->standby_xmin, now);
		relation_close(table->open.relation, NoLock);
		table->open.relation = NULL;
	}
	open_tables = NIL;
	at_work = InvalidOid;
}

/* Called for an error.  A cancel, a deadlock or a lack of memory is not the table's fault. */
void
sc_blame_table(int sqlstate)
{
	int			category = ERRCODE_TO_CATEGORY(sqlstate);

	if (category != ERRCODE_OPERATOR_INTERVENTION && category != ERRCODE_TRANSACTION_ROLLBACK &&
		sqlstate != ERRCODE_OUT_OF_MEMORY)
		blamed = at_work;
}

/* Called at exit, to keep the next worker from meeting the error again at once */
void
sc_pause_blamed_table(void)
{
	TimestampTz now = GetCurrentTimestamp();
	TableState *state = OidIsValid(blamed) && sc_enter_table(MyDatabaseId, blamed, 0, now) ? sc_lock_table(blamed) : NULL;

	if (state == NULL)
		return;
	state->failed_at = now;
	sc_unlock_table(state);
}
