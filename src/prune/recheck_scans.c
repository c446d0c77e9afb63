/*-------------------------------------------------------------------------
 *
 * recheck_scans.c
 *	  Keeping an index-only scan from returning a removed version.
 *
 * GiST and SP-GiST read ahead, and keep no pin that VACUUM must wait for.  So a scan can have
 * the entry of a dead version, and later find its page all-visible.  That is a fault of
 * core's, but on a stock server an old transaction keeps VACUUM from getting so far.  In a
 * table that we prune, each row of such a scan is therefore looked up in the heap.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

#include "prune/list.h"
#include "prune/recheck_scans.h"
#include "prune/tables.h"

/* Takes the place of a scan's filter, so that no expression meets such a row */
typedef struct Recheck
{
	ExprState	state;
	ExprState  *filter;
} Recheck;

/* If core has looked for itself, the TID may be that of a later member of a HOT chain. */
static bool
is_visible(IndexOnlyScanState *node)
{
	IndexScanDesc scan = node->ioss_ScanDesc;
	ItemPointerData tid = scan->xs_heaptid;
	bool		found = table_tuple_fetch_row_version(scan->heapRelation, &tid, scan->xs_snapshot, node->ioss_TableSlot);

	ExecClearTuple(node->ioss_TableSlot);
	return found || table_index_fetch_tuple_check(scan->heapRelation, &tid, scan->xs_snapshot, NULL);
}

static Datum
recheck_row(ExprState *state, ExprContext *context, bool *isnull)
{
	*isnull = false;
	return BoolGetDatum(is_visible((IndexOnlyScanState *) state->parent) && ExecQual(((Recheck *) state)->filter, context));
}

static bool
needs_recheck(Relation index)
{
	TableState	state;

	/* A table may have been pruned before it was taken off the list. */
	return index != NULL && index->rd_rel->relam != BTREE_AM_OID &&
		(OidIsValid(sc_listed_as(index->rd_index->indrelid)) || sc_read_table(index->rd_index->indrelid, &state));
}

static bool
recheck_node(PlanState *node, void *unused)
{
	if (IsA(node, IndexOnlyScanState) && (node->qual == NULL || node->qual->evalfunc != recheck_row) &&
		needs_recheck(((IndexOnlyScanState *) node)->ioss_RelationDesc))
	{
		Recheck    *recheck = MemoryContextAllocZero(node->state->es_query_cxt, sizeof(Recheck));

		NodeSetTag(&recheck->state, T_ExprState);
		recheck->state.flags = EEO_FLAG_IS_QUAL;
		recheck->state.evalfunc = recheck_row;
		recheck->state.parent = node;
		recheck->filter = node->qual;
		node->qual = &recheck->state;
	}
	return planstate_tree_walker(node, recheck_node, NULL);
}

/* Called before each run of a query that may have such a scan */
void
sc_recheck_scans(QueryDesc *query)
{
	if (query->planstate != NULL)
		(void) recheck_node(query->planstate, NULL);
}
