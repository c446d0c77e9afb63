/*-------------------------------------------------------------------------
 *
 * running.h
 *	  Keeping the entry current on a primary.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RUNNING_H
#define SNAPCACHE_RUNNING_H

#include "snapshot_hook.h"

extern void sc_running_shmem_request(void);
extern void sc_running_shmem_init(void);
extern void sc_running_apply(XidEvent event, TransactionId xid,
							 int nsubxids, const TransactionId *subxids,
							 TransactionId xmax);

#endif							/* SNAPCACHE_RUNNING_H */
