/*-------------------------------------------------------------------------
 *
 * watch_writes.h
 *	  Noticing which pages of listed tables a statement changes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_WATCH_WRITES_H
#define SNAPCACHE_PRUNE_WATCH_WRITES_H

#include "nodes/execnodes.h"

extern void sc_watch_writes(EState *estate, PlanState *top);

#endif							/* SNAPCACHE_PRUNE_WATCH_WRITES_H */
