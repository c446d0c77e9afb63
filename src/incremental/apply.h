/*-------------------------------------------------------------------------
 *
 * apply.h
 *	  Editing the shared snapshot whenever the running xids change.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_APPLY_H
#define SNAPCACHE_APPLY_H

#include "snapshot_hook.h"

extern void sc_apply_event(XidEvent event, TransactionId xid,
						   int nsubxids, const TransactionId *subxids);
extern void sc_apply_after_recovery(void);

#endif							/* SNAPCACHE_APPLY_H */
