/*-------------------------------------------------------------------------
 *
 * watch_writes.c
 *	  Noticing which pages a statement changes in the tables that are to be pruned.
 *
 * A ModifyTable node asks its subplan for one row after another.  We stand between
 * the two: each row has the TID that is about to be updated or deleted, and the next
 * request tells that it has been.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "utils/rel.h"

#include "prune/changed_pages.h"
#include "prune/changed_tables.h"
#include "prune/choice.h"
#include "prune/heat.h"
#include "prune/insert_page.h"
#include "prune/watch_writes.h"

/* An upsert into more partitions is looked at only after its last row. */
#define MAX_POLLED_PARTITIONS 16

typedef struct Watch
{
	dlist_node	node;
	MemoryContextCallback at_end;
	ModifyTableState *modify;
	ExecProcNodeMtd fetch;		/* the subplan's own function */
	Relation	table;			/* of the last row, if that had a TID */
	ItemPointerData tid;
	uint64		rows;
} Watch;

static dlist_head watches = DLIST_STATIC_INIT(watches);

/* This saves most statements an allocation. */
static Watch first_watch;

static void
note(Watch *watch, Relation table, ItemPointer tid)
{
	PageKey		key = {RelationGetRelid(table), ItemPointerGetBlockNumberNoCheck(tid)};
	Choice		choice = sc_choice_of(key.relid);
	bool		needs_sweep = false;
	PrunedDatabase *database;
	int			worker;

	if (choice == CHOICE_IF_HOT && watch->rows++ < HEATING_ROWS && sc_heat_is_measured())
		needs_sweep = sc_count_death(table, tid);
	if (choice == CHOICE_NEVER || (choice == CHOICE_IF_HOT && !sc_is_hot(key.relid)) ||
		(database = sc_my_database(true)) == NULL)
		return;

	worker = ((volatile PrunedDatabase *) database)->worker;
	if (needs_sweep || worker == NO_WORKER || !database->takes_pages || !sc_note_page(worker, key))
		sc_note_table(database, key.relid);
	sc_note_change(database);
}

/* The slot in which ON CONFLICT locks a row keeps that row's TID when cleared. */
static void
note_conflict(Watch *watch, ResultRelInfo *target)
{
	TupleTableSlot *existing = target->ri_onConflict ? target->ri_onConflict->oc_Existing : NULL;
	ItemPointer tid;

	if (existing == NULL || !TTS_IS_BUFFERTUPLE(existing) || !TTS_EMPTY(existing))
		return;

	tid = &((BufferHeapTupleTableSlot *) existing)->base.tupdata.t_self;
	if (ItemPointerIsValid(tid))
		note(watch, target->ri_RelationDesc, tid);
	ItemPointerSetInvalid(tid);
}

static pg_noinline void
note_conflicts(Watch *watch, bool is_last)
{
	List	   *partitions = watch->modify->ps.state->es_tuple_routing_result_relations;
	ListCell   *cell;

	note_conflict(watch, watch->modify->resultRelInfo);
	if (is_last || list_length(partitions) <= MAX_POLLED_PARTITIONS)
	{
		foreach(cell, partitions)
			note_conflict(watch, lfirst(cell));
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
	watch->table = target->ri_RelationDesc;
	watch->tid = *(ItemPointer) DatumGetPointer(value);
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

	if (watch->table != NULL)
		note(watch, watch->table, &watch->tid);
	watch->table = NULL;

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
is_worth_watching(ModifyTableState *modify)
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
		Choice		choice = sc_choice_of(RelationGetRelid(modify->resultRelInfo[i].ri_RelationDesc));

		if (choice == CHOICE_ALWAYS || (choice == CHOICE_IF_HOT && sc_heat_is_measured()))
			return true;
	}
	return false;
}

static pg_noinline void
before_insert(Relation table)
{
	if (table->rd_rel->relam == HEAP_TABLE_AM_OID && table->rd_rel->relkind == RELKIND_RELATION &&
		sc_is_to_be_pruned(RelationGetRelid(table)))
		sc_share_insert_page(table);
}

static void
watch_node(PlanState *node)
{
	MemoryContext context = node->state->es_query_cxt;
	Watch	   *watch;

	if (((ModifyTableState *) node)->operation == CMD_INSERT && sc_pruning_is_in_use())
		before_insert(((ModifyTableState *) node)->resultRelInfo->ri_RelationDesc);
	if (!is_worth_watching(castNode(ModifyTableState, node)))
		return;

	watch = dlist_is_empty(&watches) ? &first_watch : MemoryContextAlloc(context, sizeof(Watch));
	watch->modify = (ModifyTableState *) node;
	watch->fetch = outerPlanState(node)->ExecProcNodeReal;
	watch->table = NULL;
	watch->rows = 0;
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
	ListCell   *cell;

	if (top == NULL)
		return;

	/* The top node is in that list too, unless it sets the command's tag. */
	if (IsA(top, ModifyTableState) && ((ModifyTableState *) top)->canSetTag)
		watch_node(top);
	foreach(cell, estate->es_auxmodifytables)
		watch_node(lfirst(cell));
}
