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
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "compat.h"
#include "hold/plans.h"

/* FOR UPDATE and its kin need the second. */
#define WRITE_PERMISSIONS (ACL_INSERT | ACL_UPDATE | ACL_DELETE)

pg_attribute_hot void
sc_hold_table(HeldTables *held, Oid relid, HoldReason reason)
{
	if (unlikely(held->count > MAX_HELD_TABLES))
		return;
	for (int i = 0; i < held->count; i++)
	{
		if (held->tables[i].relid == relid)
			return;
	}

	if (held->count < MAX_HELD_TABLES)
	{
		held->tables[held->count].relid = relid;
		held->tables[held->count].reason = reason;
	}
	held->count++;
}

/*
 * Add the tables that it writes or locks, and those whose ctid it reads.  Returns
 * whether there are any of the second.  A parent stands for its partitions, and so
 * also for those to which rows will be routed.
 */
pg_attribute_hot bool
sc_find_named_tables(const PlannedStmt *plan, HeldTables *written, HeldTables *with_tids)
{
	const int	ctid = SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber;
	bool		reads_ctid = false;
	ListCell   *cell;

	foreach(cell, sc_permission_infos(plan))
	{
		const SC_PERMISSION_INFO *info = lfirst(cell);

		if ((info->requiredPerms & WRITE_PERMISSIONS) != 0)
			sc_hold_table(written, info->relid, HOLD_WRITES);

		/* Any set that is not empty has the first word. */
		if (info->selectedCols != NULL && unlikely((info->selectedCols->words[0] >> ctid & 1) != 0))
		{
			sc_hold_table(with_tids, info->relid, HOLD_READS_CTID);
			reads_ctid = true;
		}
	}
	return reads_ctid;
}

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
		const SC_PERMISSION_INFO *info = lfirst(cell);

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
pg_attribute_hot bool
sc_examine_scans(PlanState *node, void *held)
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
				sc_hold_table(held, index->rd_index->indrelid, HOLD_INDEX_ONLY_SCAN);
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
			if (node->initPlan == NIL && node->subPlan == NIL)
				return sc_examine_scans(node->lefttree, held);
			return planstate_tree_walker(node, sc_examine_scans, held);
		default:
			return planstate_tree_walker(node, sc_examine_scans, held);
	}

	if (is_foreign(index) || is_foreign(((ScanState *) node)->ss_currentRelation))
		return true;
	return (node->initPlan != NIL || node->subPlan != NIL || node->lefttree != NULL) &&
		planstate_tree_walker(node, sc_examine_scans, held);
}
