/*-------------------------------------------------------------------------
 *
 * events.h
 *	  What each strategy does when the set of running xids changes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_EVENTS_H
#define SNAPCACHE_EVENTS_H

#include "snapshot_hook.h"

extern void sc_events_register_callbacks(void);
extern void sc_event_invalidate(XidEvent event, TransactionId xid,
								int nsubxids, const TransactionId *subxids);
extern void sc_event_apply(XidEvent event, TransactionId xid,
						   int nsubxids, const TransactionId *subxids);

#endif							/* SNAPCACHE_EVENTS_H */
