/*-------------------------------------------------------------------------
 *
 * apply_primary.h
 *	  Keeping the entry current on a primary.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_APPLY_PRIMARY_H
#define SNAPCACHE_APPLY_PRIMARY_H

#include "incremental/xid_list.h"

extern void sc_running_apply(EntryContents *draft, XidEvent event, TransactionId xid,
							 int nsubxids, const TransactionId *subxids,
							 TransactionId xmax);
extern void sc_running_sort(EntryContents *draft);

#endif							/* SNAPCACHE_APPLY_PRIMARY_H */
