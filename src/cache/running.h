/*-------------------------------------------------------------------------
 *
 * running.h
 *	  Keeping the entry current on a primary.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RUNNING_H
#define SNAPCACHE_RUNNING_H

#include "cache/entry.h"

extern void sc_running_apply(EntryContents *draft, XidEvent event, TransactionId xid,
							 int nsubxids, const TransactionId *subxids,
							 TransactionId xmax);
extern void sc_running_sort(EntryContents *draft);

#endif							/* SNAPCACHE_RUNNING_H */
