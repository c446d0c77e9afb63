/*-------------------------------------------------------------------------
 *
 * replay.h
 *	  Keeping the entry current on a standby.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_REPLAY_H
#define SNAPCACHE_REPLAY_H

#include "cache/entry.h"

extern void sc_replay_apply(EntryContents *draft, XidEvent event, TransactionId xid,
							int nsubxids, const TransactionId *subxids,
							TransactionId xmax);

#endif							/* SNAPCACHE_REPLAY_H */
