/*-------------------------------------------------------------------------
 *
 * state.h
 *	  What snapcache can do on this server, and the server's dimensions.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STATE_H
#define SNAPCACHE_STATE_H

#include "access/twophase.h"
#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/proc.h"

#include "compat.h"
#include "snapshot_hook.h"

/* The server's hook API, or NULL if we must do without it */
extern const SnapshotHookAPI *snapcache_core;

/* Set for good when our snapshots can no longer be trusted */
extern volatile bool *sc_suspended;

extern void sc_state_shmem_request(void);
extern void sc_state_shmem_init(void);
extern const char *sc_state_name(void);
extern int	sc_server_minor(void);
extern LWLock *sc_named_lock(const char *tranche);
extern void sc_request_named_lock(const char *tranche);

/* The number of PGPROCs that can belong to a process */
static inline int
snapcache_max_procs(void)
{
	return MaxBackends + NUM_AUXILIARY_PROCS;
}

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

#endif							/* SNAPCACHE_STATE_H */
