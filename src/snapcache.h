/*-------------------------------------------------------------------------
 *
 * snapcache.h
 *	  Settings and server-wide facts that every module needs.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_H
#define SNAPCACHE_H

#include "access/twophase.h"
#include "miscadmin.h"
#include "storage/proc.h"

#include "compat.h"
#include "snapshot_hook.h"

typedef enum SnapcacheStrategy
{
	STRATEGY_REBUILD,
	STRATEGY_INCREMENTAL,
} SnapcacheStrategy;

/* GUC variables */
extern bool snapcache_enabled;
extern int	snapcache_strategy;
extern bool snapcache_single_flight;
extern double snapcache_verify_rate;
extern int	snapcache_subtrans_map_size;

/* The server's hook API, or NULL if we are only observing */
extern const SnapshotHookAPI *snapcache_core;

extern void snapcache_require_preload(void);

/*
 * The sizes of a snapshot's arrays.  GetMaxSnapshotXidCount() and
 * GetMaxSnapshotSubxidCount() can't be called before the ProcArray exists.
 */
static inline int
snapcache_max_xids(void)
{
	return MaxBackends + max_prepared_xacts;
}

static inline int
snapcache_max_subxids(void)
{
	return (PGPROC_MAX_CACHED_SUBXIDS + 1) * snapcache_max_xids();
}

/*
 * Snapshots leave out the xid of a lazy VACUUM or of a walsender that is
 * decoding.  Their flags are set before they have an xid, and outlast it.
 */
static inline bool
snapcache_my_xid_is_hidden(void)
{
	return (MyProc->statusFlags &
			(PROC_IN_VACUUM | PROC_IN_LOGICAL_DECODING)) != 0;
}

#endif							/* SNAPCACHE_H */
