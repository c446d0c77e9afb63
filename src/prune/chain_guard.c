/*-------------------------------------------------------------------------
 *
 * chain_guard.c
 *	  Keeping an old snapshot from following an update chain that has a gap.
 *
 * Core takes a gap for the end of the chain.  FOR KEY SHARE would then lock no live
 * version, and let in a row whose parent is gone.  And the t_ctid before the gap
 * may point beyond the end of a table that has been truncated since.
 *
 * This concerns only a snapshot that was passed before anybody knew what it would be
 * used for.  Once the backend has published its hold no new round passes it, but a
 * worker may still be in one that did.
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

#include "hold/backend_slot.h"
#include "hold/snapshots.h"
#include "hold/xid_clock.h"
#include "prune/chain_guard.h"
#include "quote.h"

/* The gaps that concern a snapshot */
typedef struct Danger
{
	Gaps		least;
	bool		only_as_locker;
} Danger;

static inline void
add_gaps(Gaps *total, Gaps gaps)
{
	total->updater = Max(total->updater, gaps.updater);
	total->xmax = Max(total->xmax, gaps.xmax);
}

/*
 * Called by a worker, or by replay, before it leaves these gaps.  It must not, if the result is
 * false.  "followers" is that counter's value from before its survey.
 */
bool
sc_announce_gap(Oid database, Oid relid, Gaps gaps, Gaps locker_gaps, uint32 followers)
{
	TableState *state = sc_lock_table_of(database, relid);

	if (state == NULL)
		return false;
	add_gaps(&state->gaps, gaps);
	add_gaps(&state->locker_gaps, locker_gaps);
	sc_unlock_table(state);

	/* pairs with the atomic addition in guard() */
	pg_memory_barrier();
	return pg_atomic_read_u32(&sc_backend_events->followers) == followers;
}

/*
 * A version matters to a snapshot if it was removed around that, and the snapshot
 * sees its updater as running.  Nothing of a writer's is removed while it runs.
 */
static Danger
danger_for(Snapshot snapshot)
{
	uint64		next = sc_next_wide_xid();
	TransactionId oldest = snapshot->takenDuringRecovery ? snapshot->xmin : snapshot->xmax;
	Danger		danger = {.only_as_locker = IsolationUsesXactSnapshot() && sc_has_held_referenced_tables()};

	for (uint32 i = 0; i < snapshot->xcnt; i++)
	{
		if (TransactionIdPrecedes(snapshot->xip[i], oldest) && !TransactionIdIsInProgress(snapshot->xip[i]))
			oldest = snapshot->xip[i];
	}
	danger.least.updater = sc_widen_xid(next, oldest);
	danger.least.xmax = sc_widen_xid(next, snapshot->xmax);
	return danger;
}

static bool
is_dangerous(const TableState *state, void *arg)
{
	const Danger *danger = arg;
	const Gaps *gaps = danger->only_as_locker ? &state->locker_gaps : &state->gaps;

	return gaps->updater >= danger->least.updater && gaps->xmax >= danger->least.xmax;
}

/* An invalid relid stands for any table, and an invalid snapshot for no danger. */
static void
guard(Oid relid, Snapshot snapshot)
{
	TableState	state;
	Danger		danger;
	char	   *name;

	if (snapshot == InvalidSnapshot)
		return;

	/* pairs with the barrier in sc_announce_gap() */
	pg_atomic_fetch_add_u32(&sc_backend_events->followers, 1);

	danger = danger_for(snapshot);
	if (!OidIsValid(relid))
		relid = sc_search_tables(is_dangerous, &danger);
	else if (!sc_read_table(relid, &state) || !is_dangerous(&state, &danger))
		return;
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

static inline Snapshot
if_endangered(Snapshot snapshot)
{
	return sc_may_meet_gaps(snapshot) ? snapshot : InvalidSnapshot;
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

static Snapshot
endangered_snapshot_of(Portal cursor)
{
	QueryDesc  *query = cursor != NULL ? cursor->queryDesc : NULL;
	const OpenQuery *open = query != NULL && query->plannedstmt->rowMarks == NIL ? sc_find_open_query(query) : NULL;

	/* Most cursors hold back their tables from the start. */
	return open != NULL && open->has_gaps ? query->snapshot : InvalidSnapshot;
}

static bool
guard_node(PlanState *node, void *arg)
{
	Snapshot	snapshot = arg;

	if (IsA(node, TidScanState) && ((TidScanState *) node)->tss_isCurrentOf)
	{
		Oid			relid = RelationGetRelid(((ScanState *) node)->ss_currentRelation);

		guard(relid, snapshot != InvalidSnapshot ? snapshot : endangered_snapshot_of(named_cursor(node)));
	}
	else if (IsA(node, ModifyTableState) && ((ModifyTableState *) node)->operation == CMD_MERGE &&
			 sc_server_minor() < SC_STRICT_MERGE_MINOR)
	{
		for (int i = 0; i < ((ModifyTableState *) node)->mt_nrels; i++)
			guard(RelationGetRelid(((ModifyTableState *) node)->resultRelInfo[i].ri_RelationDesc), snapshot);
	}
	return planstate_tree_walker(node, guard_node, arg);
}

/* For a query that writes or locks, after its executor has started */
void
sc_guard_query(QueryDesc *query)
{
	PlannedStmt *plan = query->plannedstmt;
	Snapshot	snapshot;
	ListCell   *cell;

	if (query->planstate == NULL || query->snapshot == InvalidSnapshot)
		return;
	snapshot = if_endangered(query->snapshot);

	foreach(cell, plan->rowMarks)
	{
		PlanRowMark *mark = lfirst_node(PlanRowMark, cell);

		if (mark->markType == ROW_MARK_KEYSHARE)
			guard(rt_fetch(mark->rti, plan->rtable)->relid, snapshot);
	}

	(void) guard_node(query->planstate, snapshot);
	foreach(cell, query->estate->es_auxmodifytables)
		(void) guard_node(lfirst(cell), snapshot);
}

/* For a function that may follow a chain in any table */
void
sc_guard_all_tables(void)
{
	if (IsolationUsesXactSnapshot() && FirstSnapshotSet)
		guard(InvalidOid, if_endangered(GetTransactionSnapshot()));
}
