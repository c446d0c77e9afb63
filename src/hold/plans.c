/*-------------------------------------------------------------------------
 *
 * plans.c
 *	  What a plan can do that bears on pruning.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "hold/plans.h"

static bool
has_rules_for_writes(Oid relid)
{
	Relation	relation = RelationIdGetRelation(relid);
	bool		result = false;

	if (relation == NULL)
		return true;
	for (int i = 0; relation->rd_rules != NULL && i < relation->rd_rules->numLocks; i++)
		result |= relation->rd_rules->rules[i]->event != CMD_SELECT;
	RelationClose(relation);
	return result;
}

/*
 * Could other queries follow with the same snapshot?  A rule's actions do.  Each keeps
 * the original's target, to have its permissions checked.
 */
bool
sc_may_share_snapshot(const PlannedStmt *plan)
{
	ListCell   *cell;

	if (!plan->canSetTag)
		return true;

	foreach(cell, sc_permission_infos(plan))
	{
		const		SC_PERMISSION_INFO *info = lfirst(cell);

		if ((info->requiredPerms & WRITE_PERMISSIONS) != 0 && has_rules_for_writes(info->relid))
			return true;
	}
	return false;
}

/* Returns false if that entry is no table. */
static bool
hold_for_cursor(List *rtable, int index, HeldTables *held)
{
	if (index <= 0 || rt_fetch(index, rtable)->rtekind != RTE_RELATION)
		return false;
	sc_hold_table(held, rt_fetch(index, rtable)->relid, HOLD_CURSOR);
	return true;
}

static void
find_updatable(Plan *plan, List *rtable, HeldTables *held)
{
	ListCell   *cell;
	int			parent;

	if (plan == NULL)
		return;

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
			(void) hold_for_cursor(rtable, (int) ((Scan *) plan)->scanrelid, held);
			break;
		case T_Append:
			if (bms_get_singleton_member(((Append *) plan)->apprelids, &parent) && hold_for_cursor(rtable, parent, held))
				break;
			foreach(cell, ((Append *) plan)->appendplans)
				find_updatable(lfirst(cell), rtable, held);
			break;
		case T_Result:
		case T_Limit:
			find_updatable(outerPlan(plan), rtable, held);
			break;
		case T_SubqueryScan:
			find_updatable(((SubqueryScan *) plan)->subplan, rtable, held);
			break;
		default:
			break;
	}
}

/* Add the tables that WHERE CURRENT OF could find in a plan; see execCurrentOf() */
void
sc_find_updatable_tables(const PlannedStmt *plan, HeldTables *held)
{
	find_updatable(plan->planTree, plan->rtable, held);
}

static bool
has_current_of(PlanState *node, void *unused)
{
	return (IsA(node, TidScanState) && ((TidScanState *) node)->tss_isCurrentOf) ||
		planstate_tree_walker(node, has_current_of, NULL);
}

/* For one that has started */
bool
sc_has_current_of(const QueryDesc *query)
{
	return query->plannedstmt->hasModifyingCTE || (query->planstate != NULL && has_current_of(query->planstate, NULL));
}

static inline bool
is_foreign(Relation relation)
{
	return relation != NULL && relation->rd_rel->relam >= FirstNormalObjectId;
}

static inline bool
has_foreign_target(const ModifyTableState *modify)
{
	for (int i = 0; i < modify->mt_nrels; i++)
	{
		if (modify->resultRelInfo[i].ri_FdwRoutine != NULL || is_foreign(modify->resultRelInfo[i].ri_RelationDesc))
			return true;
	}
	return false;
}

/*
 * Go through a started plan.  Returns true if it runs an extension's code, which no
 * hook announces.
 *
 * This adds to the HeldTables those with an index-only scan that keeps no pin for
 * VACUUM to wait for.  That could return a removed version, from a page that has
 * become all-visible since.
 */
static pg_noinline bool
examine_node(PlanState *node, void *held)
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
			if (index != NULL && index->rd_rel->relam != BTREE_AM_OID)
			{
				sc_hold_table(held, index->rd_index->indrelid, HOLD_INDEX_ONLY_SCAN);
				((HeldTables *) held)->has_unpinned_scan = true;
			}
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
		case T_ModifyTableState:
			if (has_foreign_target((ModifyTableState *) node))
				return true;
			return planstate_tree_walker(node, sc_examine_scans, held);
		default:
			return planstate_tree_walker(node, sc_examine_scans, held);
	}

	if (is_foreign(index) || is_foreign(((ScanState *) node)->ss_currentRelation))
		return true;
	return (node->initPlan != NIL || node->subPlan != NIL || node->lefttree != NULL) &&
		planstate_tree_walker(node, sc_examine_scans, held);
}

static inline bool
has_subplans(const PlanState *node)
{
	return node->initPlan != NIL || node->subPlan != NIL;
}

/* The same, but sooner for the plans of the shortest statements */
pg_attribute_hot bool
sc_examine_scans(PlanState *node, void *held)
{
	if (node != NULL && IsA(node, ModifyTableState) && !has_subplans(node))
	{
		if (has_foreign_target((ModifyTableState *) node))
			return true;
		node = node->lefttree;
	}

	if (node == NULL || has_subplans(node) || node->lefttree != NULL)
		return examine_node(node, held);
	if (IsA(node, IndexScanState))
		return is_foreign(((IndexScanState *) node)->iss_RelationDesc) ||
			is_foreign(((ScanState *) node)->ss_currentRelation);
	return !IsA(node, ResultState) && examine_node(node, held);
}
