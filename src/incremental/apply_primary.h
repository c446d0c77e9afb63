/*-------------------------------------------------------------------------
 *
 * apply_primary.h
 *	  Keeping the shared snapshot current on a primary.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_APPLY_PRIMARY_H
#define SNAPCACHE_APPLY_PRIMARY_H

#include "incremental/xid_list.h"

extern void sc_apply_on_primary(SharedContents *draft, XidEvent event, TransactionId xid,
								int nsubxids, const TransactionId *subxids,
								TransactionId xmax);
extern void sc_sort_recovered(SharedContents *draft);

#endif							/* SNAPCACHE_APPLY_PRIMARY_H */
