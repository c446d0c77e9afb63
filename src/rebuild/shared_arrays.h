/*-------------------------------------------------------------------------
 *
 * shared_arrays.h
 *	  The entry's xids as two plain arrays.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SHARED_ARRAYS_H
#define SNAPCACHE_SHARED_ARRAYS_H

#include "cache/shared_snapshot.h"

extern void sc_arrays_shmem_request(void);
extern void sc_arrays_shmem_init(void);
extern void sc_arrays_publish(Snapshot scan);
extern void sc_arrays_copy(Snapshot snapshot, const EntryContents *seen);

#endif							/* SNAPCACHE_SHARED_ARRAYS_H */
