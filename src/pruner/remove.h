/*-------------------------------------------------------------------------
 *
 * remove.h
 *	  Removing row versions from a page, in each major's way.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_REMOVE_H
#define SNAPCACHE_PRUNER_REMOVE_H

#include "storage/buf.h"
#include "storage/off.h"
#include "utils/relcache.h"

extern int	sc_remove_before(Relation relation, Buffer buffer, TransactionId cutoff);
extern void sc_remove_singles(Relation relation, Buffer buffer, OffsetNumber *offsets, int count,
							  TransactionId conflict_horizon);

#endif							/* SNAPCACHE_PRUNER_REMOVE_H */
