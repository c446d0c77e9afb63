/*-------------------------------------------------------------------------
 *
 * plans.h
 *	  What a plan can do that bears on pruning.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_PLANS_H
#define SNAPCACHE_HOLD_PLANS_H

#include "executor/execdesc.h"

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
	TableHold	tables[MAX_HELD_TABLES];
} HeldTables;

extern void sc_hold_table(HeldTables *held, Oid relid, HoldReason reason);
extern bool sc_find_named_tables(const PlannedStmt *plan, HeldTables *written, HeldTables *with_tids);
extern void sc_find_updatable_tables(const PlannedStmt *plan, HeldTables *held);
extern bool sc_examine_scans(PlanState *node, void *held);
extern bool sc_has_current_of(const QueryDesc *query);
extern bool sc_may_share_snapshot(const PlannedStmt *plan);

static inline bool
sc_changes_rows(const QueryDesc *query)
{
	return query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
}

#endif							/* SNAPCACHE_HOLD_PLANS_H */
