/*-------------------------------------------------------------------------
 *
 * rebuild.h
 *	  The strategy that has a reader scan, and share the result.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_REBUILD_H
#define SNAPCACHE_REBUILD_H

#include "cache/get_snapshot.h"

/* Held by the one backend that may publish its scan */
extern LWLock *sc_build_lock;

extern void sc_rebuild_shmem_request(void);
extern void sc_rebuild_shmem_init(void);
extern void sc_event_invalidate(XidEvent event, TransactionId xid,
								int nsubxids, const TransactionId *subxids);
extern Source sc_rebuild_fetch(Snapshot snapshot, SnapshotHorizon *horizon,
							   bool set_xmin);

#endif							/* SNAPCACHE_REBUILD_H */
