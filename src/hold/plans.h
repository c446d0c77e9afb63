/*-------------------------------------------------------------------------
 *
 * plans.h
 *	  What a plan can do that bears on pruning.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_PLANS_H
#define SNAPCACHE_HOLD_PLANS_H

#include "nodes/execnodes.h"

extern bool sc_reads_ctid(const PlannedStmt *plan);
extern uint64 sc_updatable_tables(const PlannedStmt *plan);
extern bool sc_has_foreign_scan(PlanState *node, void *unused);

#endif							/* SNAPCACHE_HOLD_PLANS_H */
