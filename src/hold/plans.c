/*-------------------------------------------------------------------------
 *
 * plans.c
 *	  What a plan can do that bears on pruning.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "compat.h"
#include "hold/plans.h"
#include "hold/table_hold.h"

pg_attribute_hot bool
sc_reads_ctid(const PlannedStmt *plan)
{
	ListCell   *cell;

	foreach(cell, sc_permission_infos(plan))
	{
		if (bms_is_member(SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber,
						  sc_selected_columns(lfirst(cell))))
			return true;
	}
	return false;
}

static uint64
updatable_tables(Plan *plan, List *rtable)
{
	uint64		tables = 0;
	ListCell   *cell;

	if (plan == NULL)
		return 0;

	check_stack_depth();
	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_SampleScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
		case T_TidScan:
		case T_TidRangeScan:
		case T_CustomScan:
			if (((Scan *) plan)->scanrelid != 0)
				tables = sc_table_bit(rt_fetch(((Scan *) plan)->scanrelid, rtable)->relid);
			return tables;
		case T_Append:
			foreach(cell, ((Append *) plan)->appendplans)
				tables |= updatable_tables(lfirst(cell), rtable);
			return tables;
		case T_Result:
		case T_Limit:
			return updatable_tables(outerPlan(plan), rtable);
		case T_SubqueryScan:
			return updatable_tables(((SubqueryScan *) plan)->subplan, rtable);
		default:
			return 0;
	}
}

/* The tables that WHERE CURRENT OF could find in a plan; see execCurrentOf() */
uint64
sc_updatable_tables(const PlannedStmt *plan)
{
	return updatable_tables(plan->planTree, plan->rtable);
}

static inline bool
has_foreign_method(Relation relation)
{
	return relation != NULL && relation->rd_rel->relam >= FirstNormalObjectId;
}

/* Does any scan of a started plan run an extension's code, which no hook announces? */
pg_attribute_hot bool
sc_has_foreign_scan(PlanState *node, void *unused)
{
	Relation	index = NULL;

	if (node == NULL)
		return false;

	switch (nodeTag(node))
	{
		case T_ForeignScanState:
		case T_CustomScanState:
			return true;
		case T_IndexScanState:
			index = ((IndexScanState *) node)->iss_RelationDesc;
			break;
		case T_IndexOnlyScanState:
			index = ((IndexOnlyScanState *) node)->ioss_RelationDesc;
			break;
		case T_BitmapIndexScanState:
			index = ((BitmapIndexScanState *) node)->biss_RelationDesc;
			break;
		case T_SeqScanState:
		case T_SampleScanState:
		case T_BitmapHeapScanState:
		case T_TidScanState:
		case T_TidRangeScanState:
			break;
		default:
			return planstate_tree_walker(node, sc_has_foreign_scan, NULL);
	}

	if (has_foreign_method(index) || has_foreign_method(((ScanState *) node)->ss_currentRelation))
		return true;
	return (node->initPlan != NIL || node->subPlan != NIL || node->lefttree != NULL) &&
		planstate_tree_walker(node, sc_has_foreign_scan, NULL);
}
