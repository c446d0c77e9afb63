/*-------------------------------------------------------------------------
 *
 * chain_guard.h
 *	  Keeping an old snapshot from following an update chain that has a gap.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_CHAIN_GUARD_H
#define SNAPCACHE_PRUNE_CHAIN_GUARD_H

#include "executor/execdesc.h"

#include "prune/tables.h"

extern void sc_guard_query(QueryDesc *query);
extern void sc_guard_all_tables(void);
extern bool sc_announce_gap(Oid database, Oid relid, Gaps gaps, Gaps locker_gaps, uint32 followers);

#endif							/* SNAPCACHE_PRUNE_CHAIN_GUARD_H */
