/*-------------------------------------------------------------------------
 *
 * horizon_oldest_xmin.h
 *	  Remembering who holds back pruning.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HORIZON_OLDEST_XMIN_H
#define SNAPCACHE_HORIZON_OLDEST_XMIN_H

#include "storage/proc.h"

extern TransactionId sc_settle_and_note_holder(const PGPROC *proc);
extern bool sc_is_held_back(TransactionId xid);

#endif							/* SNAPCACHE_HORIZON_OLDEST_XMIN_H */
