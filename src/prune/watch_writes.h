/*-------------------------------------------------------------------------
 *
 * watch_writes.h
 *	  Noticing which pages a statement changes in the tables that are to be pruned.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_WATCH_WRITES_H
#define SNAPCACHE_PRUNE_WATCH_WRITES_H

#include "nodes/execnodes.h"

extern void sc_watch_writes(EState *estate, PlanState *top);

#endif							/* SNAPCACHE_PRUNE_WATCH_WRITES_H */
