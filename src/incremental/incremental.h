/*-------------------------------------------------------------------------
 *
 * incremental.h
 *	  The strategy that edits the entry whenever the running xids change.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_INCREMENTAL_H
#define SNAPCACHE_INCREMENTAL_H

#include "snapshot_hook.h"

extern void sc_event_apply(XidEvent event, TransactionId xid,
						   int nsubxids, const TransactionId *subxids);
extern void sc_incremental_complete(void);

#endif							/* SNAPCACHE_INCREMENTAL_H */
