/*-------------------------------------------------------------------------
 *
 * shared_arrays.h
 *	  The shared snapshot's xids as two plain arrays.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SHARED_ARRAYS_H
#define SNAPCACHE_SHARED_ARRAYS_H

#include "cache/shared_snapshot.h"

extern void sc_arrays_shmem_request(void);
extern void sc_arrays_shmem_init(void);
extern void sc_arrays_publish(Snapshot scan);
extern void sc_arrays_copy(Snapshot snapshot, const SharedContents *seen);

#endif							/* SNAPCACHE_SHARED_ARRAYS_H */
