/*-------------------------------------------------------------------------
 *
 * chain_guard.c
 *	  Keeping an old snapshot from following an update chain that has a gap.
 *
 * Core takes a gap for the end of the chain.  FOR KEY SHARE would then lock no live
 * version, and let in a row whose parent is gone.  And the t_ctid before the gap
 * may point beyond the end of a table that has been truncated since.
 *
 * This concerns only snapshots that can't be taken again.  Once the backend has
 * published its hold no new horizon passes it, but a worker may still be using one
 * that did.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/portal.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "prune/chain_guard.h"
#include "pruner/cutoff.h"
#include "hold/snapshots.h"
#include "hold/backend_slot.h"
#include "quote.h"

/*
 * Called by a worker before it removes versions with updaters up to this one.
 * It must not, if the result is false.  "followers" is that counter's value from
 * before the horizon was computed.
 */
bool
sc_announce_gap(PrunedTable *table, uint64 updater, uint32 followers)
{
	if (pg_atomic_read_u64(&table->newest_gap) < updater)
		pg_atomic_write_u64(&table->newest_gap, updater);

	/* pairs with the atomic addition in guard() */
	pg_memory_barrier();
	return pg_atomic_read_u32(&sc_reader_events->followers) == followers;
}

/* An invalid relid stands for any table, and an invalid xmin for no danger. */
static void
guard(Oid relid, TransactionId xmin)
{
	char	   *name;

	if (!TransactionIdIsValid(xmin))
		return;

	/* pairs with the barrier in sc_announce_gap() */
	pg_atomic_fetch_add_u32(&sc_reader_events->followers, 1);

	relid = sc_find_gap(relid, sc_xid_near(U64FromFullTransactionId(ReadNextFullTransactionId()), xmin));
	if (!OidIsValid(relid))
		return;

	name = get_rel_name(relid);
	ereport(ERROR,
			(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			 errmsg("could not serialize access due to concurrent pruning"),
			 name == NULL ? 0 :
			 errdetail("Row versions that are newer than this transaction's snapshot have been removed from table %s.",
					   sc_quote_name(name)),
			 errhint("The transaction might succeed if retried.")));
}

/*
 * The oldest xid whose updates may have been removed unseen by this snapshot.  Its
 * xmin would not do: that of an old writer has updated nothing that is removed.
 */
static TransactionId
endangered_xmin(Snapshot snapshot)
{
	TransactionId oldest = snapshot->xmax;

	if (!sc_reader_may_meet_gaps(snapshot))
		return InvalidTransactionId;
	if (snapshot->takenDuringRecovery)
		return snapshot->xmin;

	for (uint32 i = 0; i < snapshot->xcnt; i++)
	{
		if (TransactionIdPrecedes(snapshot->xip[i], oldest) && !TransactionIdIsInProgress(snapshot->xip[i]))
			oldest = snapshot->xip[i];
	}
	return oldest;
}

/* The cursor that WHERE CURRENT OF names, if it exists; see execCurrentOf() */
static Portal
named_cursor(PlanState *scan)
{
	CurrentOfExpr *expr = linitial_node(CurrentOfExpr, ((TidScan *) scan->plan)->tidquals);
	ParamListInfo params = scan->state->es_param_list_info;
	ParamExternData workspace;
	const ParamExternData *param;

	if (expr->cursor_name != NULL)
		return GetPortalByName(expr->cursor_name);
	if (params == NULL || expr->cursor_param < 1 || expr->cursor_param > params->numParams)
		return NULL;

	param = params->paramFetch != NULL ? params->paramFetch(params, expr->cursor_param, false, &workspace) :
		&params->params[expr->cursor_param - 1];
	if (param->ptype != REFCURSOROID || param->isnull)
		return NULL;
	return GetPortalByName(TextDatumGetCString(param->value));
}

/*
 * Most cursors hold back their tables from the start.  The client's own query does
 * not, or no report would be passed, but an empty refcursor names its portal.
 */
static TransactionId
endangered_cursor_xmin(Portal cursor)
{
	if (cursor == NULL || cursor->queryDesc == NULL || cursor->queryDesc->plannedstmt->rowMarks != NIL)
		return InvalidTransactionId;
	if (cursor->name[0] == '\0' || sc_reader_opened_late(cursor->queryDesc))
		return cursor->queryDesc->snapshot->xmin;
	return InvalidTransactionId;
}

static bool
guard_node(PlanState *node, void *arg)
{
	TransactionId xmin = *(TransactionId *) arg;

	if (IsA(node, TidScanState) && ((TidScanState *) node)->tss_isCurrentOf)
	{
		Oid			relid = RelationGetRelid(((ScanState *) node)->ss_currentRelation);

		guard(relid, TransactionIdIsValid(xmin) ? xmin : endangered_cursor_xmin(named_cursor(node)));
	}
	else if (IsA(node, ModifyTableState) && ((ModifyTableState *) node)->operation == CMD_MERGE &&
			 sc_server_minor() < SC_STRICT_MERGE_MINOR)
	{
		for (int i = 0; i < ((ModifyTableState *) node)->mt_nrels; i++)
			guard(RelationGetRelid(((ModifyTableState *) node)->resultRelInfo[i].ri_RelationDesc), xmin);
	}
	return planstate_tree_walker(node, guard_node, arg);
}

/* For a query that writes or locks, after its executor has started */
void
sc_guard_query(QueryDesc *query)
{
	PlannedStmt *plan = query->plannedstmt;
	TransactionId xmin = endangered_xmin(query->snapshot);
	ListCell   *cell;

	if (query->planstate == NULL)
		return;

	foreach(cell, plan->rowMarks)
	{
		PlanRowMark *mark = lfirst_node(PlanRowMark, cell);

		if (mark->markType == ROW_MARK_KEYSHARE)
			guard(rt_fetch(mark->rti, plan->rtable)->relid, xmin);
	}

	(void) guard_node(query->planstate, &xmin);
	foreach(cell, query->estate->es_auxmodifytables)
		(void) guard_node(lfirst(cell), &xmin);
}

/* For a function that may follow a chain in any table */
void
sc_guard_all_tables(void)
{
	if (IsolationUsesXactSnapshot() && FirstSnapshotSet)
		guard(InvalidOid, endangered_xmin(GetTransactionSnapshot()));
}
