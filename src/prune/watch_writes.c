/*-------------------------------------------------------------------------
 *
 * watch_writes.c
 *	  Noticing which pages of listed tables a statement changes.
 *
 * A ModifyTable node asks its subplan for one row after another.  We stand between
 * the two: each row has the TID that is about to be updated or deleted, and the next
 * request tells that it has been.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "prune/changed_pages.h"
#include "prune/launch.h"
#include "prune/watch_writes.h"

/* An upsert into more partitions is looked at only after its last row. */
#define MAX_POLLED_PARTITIONS 16

typedef struct Watch
{
	dlist_node	node;
	MemoryContextCallback at_end;
	PrunedDatabase *database;
	ModifyTableState *modify;
	ExecProcNodeMtd fetch;		/* the subplan's own function */
	Oid			relid;			/* of the last row, if that had a TID */
	BlockNumber block;
} Watch;

typedef struct KnownTable
{
	Oid			relid;
	PrunedTable *table;			/* NULL unless it is listed */
} KnownTable;

static dlist_head watches = DLIST_STATIC_INIT(watches);

/* This saves most statements an allocation. */
static Watch first_watch;

static HTAB *known_tables = NULL;
static uint32 known_generation = 0;
static KnownTable last_known;

static PrunedTable *
find_listed(Oid relid)
{
	PrunedTable *table;

	LWLockAcquire(sc_prune_lock, LW_SHARED);
	table = sc_find_table(relid);
	if (table != NULL && !table->listed)
		table = NULL;
	LWLockRelease(sc_prune_lock);

	return table;
}

/* A worker that is not running learns of a new partition only from us. */
static void
check_for_new_partition(PrunedDatabase *database, Oid relid)
{
	ListCell   *cell;

	if (database->too_many || !get_rel_relispartition(relid))
		return;

	foreach(cell, get_partition_ancestors(relid))
	{
		if (find_listed(lfirst_oid(cell)) != NULL)
			database->reload = true;
	}
}

/* A table may have become a partition, or have been dropped. */
static void
relcache_callback(Datum arg, Oid relid)
{
	last_known.relid = InvalidOid;
	if (!OidIsValid(relid))
		known_generation = 0;
	else if (known_tables != NULL)
		hash_search(known_tables, &relid, HASH_REMOVE, NULL);
}

static pg_noinline void
look_up(PrunedDatabase *database, Oid relid)
{
	static bool has_callback = false;
	uint32		generation = sc_tables_generation();
	KnownTable *known;

	if (!has_callback)
		CacheRegisterRelcacheCallback(relcache_callback, 0);
	has_callback = true;

	if (generation != known_generation)
	{
		HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(KnownTable)};

		known_generation = 0;
		hash_destroy(known_tables);
		known_tables = NULL;
		known_tables = hash_create("snapcache known tables", 16, &control, HASH_ELEM | HASH_BLOBS);
		known_generation = generation;
	}

	known = hash_search(known_tables, &relid, HASH_FIND, NULL);
	if (known == NULL)
	{
		PrunedTable *table = find_listed(relid);

		if (table == NULL)
			check_for_new_partition(database, relid);
		known = hash_search(known_tables, &relid, HASH_ENTER, NULL);
		known->table = table;
	}
	last_known = *known;
}

static inline PrunedTable *
listed_table(PrunedDatabase *database, Oid relid)
{
	if (relid != last_known.relid || known_generation != sc_tables_generation())
		look_up(database, relid);
	return last_known.table;
}

static inline void
note(PrunedDatabase *database, Oid relid, BlockNumber block)
{
	PrunedTable *table = listed_table(database, relid);

	if (table == NULL)
		return;

	/* Pages that nobody takes would crowd out those of other databases. */
	if (database->no_slot)
		table->unnoted = true;
	else
		sc_note_page(table, block);
	if (database->pid == 0)
		sc_launch_worker(database);
}

/* The slot in which ON CONFLICT locks a row keeps that row's TID when cleared. */
static void
note_conflict(PrunedDatabase *database, ResultRelInfo *target)
{
	TupleTableSlot *existing = target->ri_onConflict ? target->ri_onConflict->oc_Existing : NULL;
	ItemPointer tid;

	if (existing == NULL || !TTS_IS_BUFFERTUPLE(existing) || !TTS_EMPTY(existing))
		return;

	tid = &((BufferHeapTupleTableSlot *) existing)->base.tupdata.t_self;
	if (ItemPointerIsValid(tid))
		note(database, RelationGetRelid(target->ri_RelationDesc), ItemPointerGetBlockNumber(tid));
	ItemPointerSetInvalid(tid);
}

static pg_noinline void
note_conflicts(Watch *watch, bool is_last)
{
	List	   *partitions = watch->modify->ps.state->es_tuple_routing_result_relations;
	ListCell   *cell;

	note_conflict(watch->database, watch->modify->resultRelInfo);
	if (is_last || list_length(partitions) <= MAX_POLLED_PARTITIONS)
	{
		foreach(cell, partitions)
			note_conflict(watch->database, lfirst(cell));
	}
}

static void
remember_row(Watch *watch, TupleTableSlot *row)
{
	ModifyTableState *modify = watch->modify;
	ResultRelInfo *target = modify->resultRelInfo;
	bool		isnull = false;
	Datum		value;

	if (AttributeNumberIsValid(modify->mt_resultOidAttno))
	{
		value = ExecGetJunkAttribute(row, modify->mt_resultOidAttno, &isnull);
		target = isnull ? NULL : ExecLookupResultRelByOid(modify, DatumGetObjectId(value), true, false);
	}
	if (target == NULL || target->ri_RelationDesc->rd_rel->relkind != RELKIND_RELATION ||
		!AttributeNumberIsValid(target->ri_RowIdAttNo))
		return;

	value = ExecGetJunkAttribute(row, target->ri_RowIdAttNo, &isnull);
	if (isnull)
		return;
	watch->relid = RelationGetRelid(target->ri_RelationDesc);
	watch->block = ItemPointerGetBlockNumberNoCheck((ItemPointer) DatumGetPointer(value));
}

static Watch *
find_watch(PlanState *subplan)
{
	dlist_iter	iter;

	dlist_foreach(iter, &watches)
	{
		Watch	   *watch = dlist_container(Watch, node, iter.cur);

		if (outerPlanState(watch->modify) == subplan)
			return watch;
	}
	elog(ERROR, "snapcache is not watching this plan node");
	return NULL;				/* keep compiler quiet */
}

static TupleTableSlot *
fetch_watched(PlanState *subplan)
{
	Watch	   *watch = find_watch(subplan);
	TupleTableSlot *row;

	if (OidIsValid(watch->relid))
		note(watch->database, watch->relid, watch->block);
	watch->relid = InvalidOid;

	row = watch->fetch(subplan);
	if (watch->modify->operation == CMD_INSERT)
		note_conflicts(watch, TupIsNull(row));
	else if (!TupIsNull(row))
		remember_row(watch, row);
	return row;
}

static void
forget_watch(void *arg)
{
	dlist_delete(&((Watch *) arg)->node);
}

static bool
may_change_listed(PrunedDatabase *database, ModifyTableState *modify)
{
	if (modify->operation == CMD_INSERT)
	{
		if (((ModifyTable *) modify->ps.plan)->onConflictAction != ONCONFLICT_UPDATE)
			return false;
		if (modify->mt_partition_tuple_routing != NULL)
			return true;
	}

	for (int i = 0; i < modify->mt_nrels; i++)
	{
		if (listed_table(database, RelationGetRelid(modify->resultRelInfo[i].ri_RelationDesc)) != NULL)
			return true;
	}
	return false;
}

static void
watch_node(PrunedDatabase *database, PlanState *node)
{
	MemoryContext context = node->state->es_query_cxt;
	Watch	   *watch;

	if (!may_change_listed(database, castNode(ModifyTableState, node)))
		return;

	watch = dlist_is_empty(&watches) ? &first_watch : MemoryContextAlloc(context, sizeof(Watch));
	watch->database = database;
	watch->modify = (ModifyTableState *) node;
	watch->fetch = outerPlanState(node)->ExecProcNodeReal;
	watch->relid = InvalidOid;
	watch->at_end.func = forget_watch;
	watch->at_end.arg = watch;
	MemoryContextRegisterResetCallback(context, &watch->at_end);
	dlist_push_head(&watches, &watch->node);
	ExecSetExecProcNode(outerPlanState(node), fetch_watched);
}

/* For a query that writes, after its executor has started */
pg_attribute_hot void
sc_watch_writes(EState *estate, PlanState *top)
{
	PrunedDatabase *database = sc_my_database();
	ListCell   *cell;

	if (database == NULL || !database->listed || top == NULL)
		return;

	/* The top node is in that list too, unless it sets the command's tag. */
	if (IsA(top, ModifyTableState) && ((ModifyTableState *) top)->canSetTag)
		watch_node(database, top);
	foreach(cell, estate->es_auxmodifytables)
		watch_node(database, lfirst(cell));

	if (database->reload && database->pid == 0)
		sc_launch_worker(database);
}
