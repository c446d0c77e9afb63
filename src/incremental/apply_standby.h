/*-------------------------------------------------------------------------
 *
 * apply_standby.h
 *	  Keeping the shared snapshot current on a standby.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_APPLY_STANDBY_H
#define SNAPCACHE_APPLY_STANDBY_H

#include "incremental/xid_list.h"

extern void sc_apply_on_standby(SharedContents *draft, XidEvent event, TransactionId xid,
								int nsubxids, const TransactionId *subxids,
								TransactionId xmax);

#endif							/* SNAPCACHE_APPLY_STANDBY_H */
