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
 * On a standby a btree's pin is no protection either, since replay locks only the pages
 * that it changes.  There a row is looked up if replay has marked any page of its table
 * all-visible since the scan began, or if recovery has ended, after which VACUUM may.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "access/xlog.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/rel.h"

#include "compat.h"
#include "prune/choice.h"
#include "prune/databases.h"
#include "prune/recheck_scans.h"
#include "prune/tables.h"

#define NUM_COUNTERS 256

/* Takes the place of a scan's filter, so that no expression meets such a row */
typedef struct Recheck
{
	ExprState	state;
	ExprState  *filter;
	bool		is_needed;
	pg_atomic_uint32 *marks;	/* until it is, those of its table */
	uint32		marks_seen;
	bool		in_recovery;	/* when it last looked */
} Recheck;

/* How often replay has marked a page all-visible, by the table's filenode */
static pg_atomic_uint32 *marks = NULL;

void
sc_recheck_shmem_request(void)
{
	RequestAddinShmemSpace(NUM_COUNTERS * sizeof(pg_atomic_uint32));
}

void
sc_recheck_shmem_init(void)
{
	bool		found;

	marks = ShmemInitStruct("snapcache all-visible marks", NUM_COUNTERS * sizeof(pg_atomic_uint32), &found);
	for (int i = 0; !found && i < NUM_COUNTERS; i++)
		pg_atomic_init_u32(&marks[i], 0);
}

/* Called before replay sets the bit */
void
sc_count_all_visible(Oid filenode)
{
	/* pairs with the barrier in recheck_row() */
	pg_atomic_fetch_add_u32(&marks[filenode % NUM_COUNTERS], 1);
}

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

/*
 * A table may have been pruned before it was taken off the list.  And a worker that is running
 * may not have seen this scan's hold, and be about to prune a table that has just got hot.
 */
static bool
is_pruned(Relation table)
{
	Listing		listing = sc_listing_of(RelationGetRelid(table));
	const PrunedDatabase *database = sc_choice_for(listing) == CHOICE_IF_HOT ? sc_my_database(false) : NULL;
	TableState	state;

	return listing.label == LABEL_PRUNE || (database != NULL && database->worker != NO_WORKER) ||
		sc_read_table(RelationGetRelid(table), &state);
}

static Datum
recheck_row(ExprState *state, ExprContext *context, bool *isnull)
{
	Recheck    *recheck = (Recheck *) state;
	IndexOnlyScanState *node = (IndexOnlyScanState *) state->parent;

	pg_read_barrier();
	if (!recheck->is_needed && unlikely(pg_atomic_read_u32(recheck->marks) != recheck->marks_seen ||
										(recheck->in_recovery && !RecoveryInProgress())))
	{
		recheck->in_recovery = RecoveryInProgress();
		recheck->marks_seen = pg_atomic_read_u32(recheck->marks);
		recheck->is_needed = is_pruned(node->ss.ss_currentRelation);
	}

	*isnull = false;
	return BoolGetDatum((!recheck->is_needed || is_visible(node)) && ExecQual(recheck->filter, context));
}

static void
add_recheck(PlanState *node, Relation table, bool is_needed)
{
	Recheck    *recheck = MemoryContextAllocZero(node->state->es_query_cxt, sizeof(Recheck));

	NodeSetTag(&recheck->state, T_ExprState);
	recheck->state.flags = EEO_FLAG_IS_QUAL;
	recheck->state.evalfunc = recheck_row;
	recheck->state.parent = node;
	recheck->filter = node->qual;
	recheck->is_needed = is_needed;
	recheck->in_recovery = !is_needed;
	recheck->marks = &marks[sc_filenode_of(sc_locator_of(table)) % NUM_COUNTERS];
	recheck->marks_seen = pg_atomic_read_u32(recheck->marks);
	node->qual = &recheck->state;
}

static bool
recheck_node(PlanState *node, void *in_recovery)
{
	Relation	index = IsA(node, IndexOnlyScanState) ? ((IndexOnlyScanState *) node)->ioss_RelationDesc : NULL;
	Relation	table = index != NULL ? ((ScanState *) node)->ss_currentRelation : NULL;

	if (table != NULL && (node->qual == NULL || node->qual->evalfunc != recheck_row))
	{
		bool		is_needed = index->rd_rel->relam != BTREE_AM_OID && is_pruned(table);

		if (is_needed || *(bool *) in_recovery)
			add_recheck(node, table, is_needed);
	}
	return planstate_tree_walker(node, recheck_node, in_recovery);
}

/* Called before each run of a query that may have such a scan, and in recovery after its start */
void
sc_recheck_scans(QueryDesc *query, bool in_recovery)
{
	if (query->planstate != NULL)
		(void) recheck_node(query->planstate, &in_recovery);
}
