/*-------------------------------------------------------------------------
 *
 * resolve_gain.c
 *	  What a statement stands to gain from a resolved snapshot.
 *
 * For each recent row, a list saves a lookup in pg_subtrans and costs a search.
 * Making the list costs a few lookups for each new xid.  So the effort that a
 * statement may spend, counted in xids to read, follows from the rows that the
 * planner expects it to check.  An effort of 0 leaves its snapshot alone.
 *
 * Nothing here bears on correctness.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

#include "overflow/resolve_gain.h"
#include "overflow/resolve_limits.h"
#include "overflow/room.h"
#include "overflow/room_slots.h"
#include "settings.h"
#include "state.h"

/* Fewer rows do not repay even a list that is up to date. */
#define MIN_ROWS 64

/* A statement reads one xid for so many rows. */
#define ROWS_PER_XID 4

typedef struct RowEstimate
{
	double		runs;			/* how often the current node is run through */
	double		by_index;
	double		sequential;
} RowEstimate;

/* Add up the heap rows that a node and its children check. */
static bool
add_rows(PlanState *node, void *context)
{
	RowEstimate *rows = context;
	Plan	   *plan = node->plan;
	double		runs = rows->runs;

	switch (nodeTag(node))
	{
		case T_IndexScanState:
		case T_IndexOnlyScanState:
		case T_BitmapHeapScanState:
			rows->by_index += runs * plan->plan_rows;
			return false;

		case T_SeqScanState:
			rows->sequential += runs *
				Max(plan->plan_rows, ((ScanState *) node)->ss_currentRelation->rd_rel->reltuples);
			return false;

		case T_LimitState:
			if (plan->total_cost < outerPlan(plan)->total_cost)
				rows->runs *= plan->total_cost / outerPlan(plan)->total_cost;
			break;

		default:
			break;
	}

	/* The walker would raise an error. */
	if (stack_is_too_deep())
		return true;

	if (IsA(node, NestLoopState))
	{
		(void) add_rows(outerPlanState(node), rows);
		if (((NestLoop *) plan)->nestParams != NIL)
			rows->runs *= outerPlan(plan)->plan_rows;
		(void) add_rows(innerPlanState(node), rows);
	}
	else
		(void) planstate_tree_walker(node, add_rows, rows);

	rows->runs = runs;
	return false;
}

#if !SC_LIST_BEATS_ANY_LOOKUP

/* One statement in so many is left alone, to show how its lookups are spread. */
#define PROBE_INTERVAL 64

/*
 * The list wins only where lookups are scattered over more pages than core's
 * cache holds.  Those of a sequential scan often are not, and one such scan can
 * lose much.
 */
static double
scattered_rows(Snapshot snapshot, const RowEstimate *rows)
{
	static uint32 statements = 0;

	if (rows->by_index < MIN_ROWS || sc_pages_spanned(snapshot) <= NUM_SUBTRANS_BUFFERS ||
		sc_lookups_are_clustered())
		return 0;
	if (sc_room_is_ours() && ++statements % PROBE_INTERVAL == 0)
		return 0;
	return rows->by_index - rows->sequential;
}

#endif

/* "count" is as for ExecutorRun(). */
int
sc_effort_for_query(QueryDesc *query, uint64 count)
{
	Plan	   *top = query->planstate->plan;
	RowEstimate rows = {.runs = 1};
	double		gaining;

	if (snapcache_resolve_always)
		return SC_RESOLVE_MAX_EFFORT;

	if (count > 0 && (double) count < top->plan_rows)
		rows.runs = (double) count / top->plan_rows;
	(void) add_rows(query->planstate, &rows);

#if SC_LIST_BEATS_ANY_LOOKUP
	gaining = rows.by_index + rows.sequential;
#else
	gaining = scattered_rows(query->snapshot, &rows);
#endif

	return gaining >= MIN_ROWS ? (int) Min(gaining / ROWS_PER_XID, SC_RESOLVE_MAX_EFFORT) : 0;
}

/* COPY TO scans a whole table. */
int
sc_effort_for_copy(void)
{
	return SC_LIST_BEATS_ANY_LOOKUP || snapcache_resolve_always ? SC_RESOLVE_MAX_EFFORT : 0;
}
