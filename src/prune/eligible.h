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

extern char *sc_why_server_cannot_prune(void);
extern char *sc_why_unfit(Relation table);
extern char *sc_why_not_prunable(Oid relid, bool wait);
extern List *sc_table_and_partitions(Oid relid);
extern bool sc_is_referenced(Relation table);
extern bool sc_is_referenced_nowait(Oid relid);

#endif							/* SNAPCACHE_PRUNE_ELIGIBLE_H */
