/*-------------------------------------------------------------------------
 *
 * sweep.h
 *	  Going through a table whose changed pages are not known.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_SWEEP_H
#define SNAPCACHE_PRUNER_SWEEP_H

#include "pruner/worker_tables.h"

extern bool sc_page_is_cached(Relation relation, BlockNumber block);
extern void sc_want_sweep(WorkerTable *table, uint64 changed_before);
extern bool sc_sweep_is_pending(WorkerTable *table, const Survey *survey);
extern bool sc_sweep_some(WorkerTable *table, const Survey *survey, TimestampTz now);

#endif							/* SNAPCACHE_PRUNER_SWEEP_H */
