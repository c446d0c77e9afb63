/*-------------------------------------------------------------------------
 *
 * plans.h
 *	  What a plan can do that bears on pruning.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_PLANS_H
#define SNAPCACHE_HOLD_PLANS_H

#include "access/sysattr.h"
#include "executor/execdesc.h"
#include "nodes/parsenodes.h"

#include "compat.h"
#include "hold/table_hold.h"

/* Kinds of code that a query may run, other than core's */
#define CALLS_STABLE	0x01	/* in SQL or a PL, stable or immutable */
#define CALLS_VOLATILE	0x02	/* the same, but volatile */
#define CALLS_UNSEEN	0x04	/* a volatile one whose calls no hook sees */
#define CALLS_CURSOR	0x08	/* a stable one that returns a cursor */
#define CALLS_C			0x10

#define MAX_HELD_TABLES 8

/* What a query or a transaction holds */
typedef struct HeldTables
{
	int			count;			/* above the maximum, it holds all */
	bool		has_unpinned_scan;	/* see recheck_scans.c */
	TableHold	tables[MAX_HELD_TABLES];
} HeldTables;

extern void sc_find_updatable_tables(const PlannedStmt *plan, HeldTables *held);
extern bool sc_examine_scans(PlanState *node, void *held);
extern bool sc_has_current_of(const QueryDesc *query);
extern bool sc_may_share_snapshot(const PlannedStmt *plan);

/* FOR UPDATE and its kin need the second. */
#define WRITE_PERMISSIONS (ACL_INSERT | ACL_UPDATE | ACL_DELETE)

static inline void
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
static inline bool
sc_find_named_tables(const PlannedStmt *plan, HeldTables *written, HeldTables *with_tids)
{
	const int	ctid = SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber;
	bool		reads_ctid = false;
	ListCell   *cell;

	foreach(cell, sc_permission_infos(plan))
	{
		const		SC_PERMISSION_INFO *info = lfirst(cell);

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

static inline bool
sc_changes_rows(const QueryDesc *query)
{
	return query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
}

#endif							/* SNAPCACHE_HOLD_PLANS_H */
