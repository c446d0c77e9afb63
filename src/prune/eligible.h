/*-------------------------------------------------------------------------
 *
 * eligible.h
 *	  Which tables can be pruned.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_ELIGIBLE_H
#define SNAPCACHE_PRUNE_ELIGIBLE_H

#include "utils/rel.h"

extern char *sc_why_unfit(Relation table);
extern List *sc_table_and_partitions(Oid relid);
extern const char *sc_why_not_prunable(Oid relid, bool wait);

#endif							/* SNAPCACHE_PRUNE_ELIGIBLE_H */
