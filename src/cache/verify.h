/*-------------------------------------------------------------------------
 *
 * verify.h
 *	  Checking served snapshots against a scan.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_VERIFY_H
#define SNAPCACHE_VERIFY_H

#include "utils/snapshot.h"

extern bool sc_check_is_postponed;

extern bool sc_verify(Snapshot served);
extern void sc_verify_postponed(void);

/* For a strategy's transaction callback */
static inline void
sc_verify_at_xact_event(void)
{
	if (unlikely(sc_check_is_postponed))
		sc_verify_postponed();
}

#endif							/* SNAPCACHE_VERIFY_H */
