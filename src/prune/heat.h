/*-------------------------------------------------------------------------
 *
 * heat.h
 *	  Which tables are hot enough to be pruned without being listed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_HEAT_H
#define SNAPCACHE_PRUNE_HEAT_H

#include "datatype/timestamp.h"
#include "storage/itemptr.h"
#include "utils/rel.h"

/* So many of a statement's rows count, so that a bulk update makes no table hot. */
#define HEATING_ROWS 32

extern void sc_heat_shmem_request(void);
extern void sc_heat_shmem_init(void);
extern void sc_measure_heat_from(TransactionId oldest, TimestampTz now);
extern bool sc_heat_is_measured(void);
extern bool sc_count_death(Relation table, ItemPointer tid);
extern bool sc_is_hot(Oid relid);
extern List *sc_hot_tables(void);

#endif							/* SNAPCACHE_PRUNE_HEAT_H */
