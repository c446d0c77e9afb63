/*-------------------------------------------------------------------------
 *
 * chain_guard.c
 *	  Keeping an old snapshot from following an update chain that has a gap.
 *
 * Core takes a gap for the end of the chain.  FOR KEY SHARE would then lock no live
 * version, and let in a row whose parent is gone.  And the t_ctid before the gap
 * may point beyond the end of a table that has been truncated since.
 *
 * This concerns only a transaction's own snapshot.  Once the backend has published
 * its hold no new horizon passes it, but a worker may still be using one that did.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "prune/chain_guard.h"
#include "prune/cutoff.h"
#include "prune/reader_slot.h"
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

/* An invalid relid stands for any table. */
static void
guard(Oid relid, Snapshot snapshot)
{
	uint64		xmin = sc_xid_near(U64FromFullTransactionId(ReadNextFullTransactionId()), snapshot->xmin);
	char	   *name;

	/* pairs with the barrier in sc_announce_gap() */
	pg_atomic_fetch_add_u32(&sc_reader_events->followers, 1);

	relid = sc_find_gap(relid, xmin);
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

static bool
guard_node(PlanState *node, void *snapshot)
{
	if (IsA(node, ModifyTableState) && ((ModifyTableState *) node)->operation == CMD_MERGE &&
		sc_server_minor() < SC_STRICT_MERGE_MINOR)
	{
		for (int i = 0; i < ((ModifyTableState *) node)->mt_nrels; i++)
			guard(RelationGetRelid(((ModifyTableState *) node)->resultRelInfo[i].ri_RelationDesc), snapshot);
	}
	if (IsA(node, TidScanState) && ((TidScanState *) node)->tss_isCurrentOf)
		guard(RelationGetRelid(((ScanState *) node)->ss_currentRelation), snapshot);
	return planstate_tree_walker(node, guard_node, snapshot);
}

/* For a query that writes or locks, after its executor has started */
void
sc_guard_query(QueryDesc *query)
{
	PlannedStmt *plan = query->plannedstmt;
	ListCell   *cell;

	foreach(cell, plan->rowMarks)
	{
		PlanRowMark *mark = lfirst_node(PlanRowMark, cell);

		if (mark->markType == ROW_MARK_KEYSHARE)
			guard(rt_fetch(mark->rti, plan->rtable)->relid, query->snapshot);
	}

	(void) guard_node(query->planstate, query->snapshot);
	foreach(cell, query->estate->es_auxmodifytables)
		(void) guard_node(lfirst(cell), query->snapshot);
}

void
sc_guard_all_tables(Snapshot snapshot)
{
	guard(InvalidOid, snapshot);
}
