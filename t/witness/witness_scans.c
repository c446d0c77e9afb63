/*-------------------------------------------------------------------------
 *
 * witness_scans.c
 *	  A custom scan and a foreign data wrapper that look for signs of sampling.
 *
 * Neither returns a row.  The custom scan reads any table named "custom".
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "nodes/extensible.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "utils/lsyscache.h"

#include "witness.h"

PG_FUNCTION_INFO_V1(witness_fdw);

/* Core's constructors take other arguments in each major. */
static void
add_free_path(Path *path, NodeTag type, RelOptInfo *rel)
{
	path->pathtype = type;
	path->parent = rel;
	path->pathtarget = rel->reltarget;
	path->rows = 1;
	rel->pathlist = NIL;
	add_path(rel, path);
}

static void
begin_custom(CustomScanState *node, EState *estate, int eflags)
{
	witness_look_at_node(&node->ss.ps, "a custom scan");
}

static TupleTableSlot *
exec_custom(CustomScanState *node)
{
	witness_look_at_node(&node->ss.ps, "a custom scan");
	return NULL;
}

static void
end_custom(CustomScanState *node)
{
	witness_look_at_node(&node->ss.ps, "a custom scan");
}

static Node *
create_custom_state(CustomScan *scan)
{
	static const CustomExecMethods methods = {
		.CustomName = "witness",
		.BeginCustomScan = begin_custom,
		.ExecCustomScan = exec_custom,
		.EndCustomScan = end_custom,
		.ReScanCustomScan = end_custom,
	};
	CustomScanState *node = makeNode(CustomScanState);

	node->methods = &methods;
	return (Node *) node;
}

static Plan *
plan_custom(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
			List *tlist, List *clauses, List *plans)
{
	static const CustomScanMethods methods = {"witness", create_custom_state};
	CustomScan *scan = makeNode(CustomScan);

	scan->scan.plan.targetlist = tlist;
	scan->scan.scanrelid = rel->relid;
	scan->methods = &methods;
	return &scan->scan.plan;
}

static void
offer_custom(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	static const CustomPathMethods methods = {
		.CustomName = "witness",
		.PlanCustomPath = plan_custom,
	};
	CustomPath *path;

	if (rte->rtekind != RTE_RELATION || strcmp(get_rel_name(rte->relid), "custom") != 0)
		return;

	path = makeNode(CustomPath);
	path->methods = &methods;
	add_free_path(&path->path, T_CustomScan, rel);
}

void
witness_install_scans(void)
{
	set_rel_pathlist_hook = offer_custom;
}

static void
size_foreign(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	rel->rows = 1;
}

static void
offer_foreign(PlannerInfo *root, RelOptInfo *rel, Oid table)
{
	add_free_path(&makeNode(ForeignPath)->path, T_ForeignScan, rel);
}

static ForeignScan *
plan_foreign(PlannerInfo *root, RelOptInfo *rel, Oid table, ForeignPath *path,
			 List *tlist, List *clauses, Plan *outer)
{
	return make_foreignscan(tlist, NIL, rel->relid, NIL, NIL, NIL, NIL, outer);
}

static void
begin_foreign(ForeignScanState *node, int eflags)
{
	witness_look_at_node(&node->ss.ps, "a foreign scan");
}

static TupleTableSlot *
iterate_foreign(ForeignScanState *node)
{
	witness_look_at_node(&node->ss.ps, "a foreign scan");
	return ExecClearTuple(node->ss.ss_ScanTupleSlot);
}

static void
end_foreign(ForeignScanState *node)
{
	witness_look_at_node(&node->ss.ps, "a foreign scan");
}

Datum
witness_fdw(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = size_foreign;
	routine->GetForeignPaths = offer_foreign;
	routine->GetForeignPlan = plan_foreign;
	routine->BeginForeignScan = begin_foreign;
	routine->IterateForeignScan = iterate_foreign;
	routine->ReScanForeignScan = end_foreign;
	routine->EndForeignScan = end_foreign;
	PG_RETURN_POINTER(routine);
}
