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

/* Snapshots to serve before sc_verify() is called again */
extern int64 sc_verify_countdown;

extern void sc_verify_assign_rate(double newval, void *extra);
extern bool sc_verify(Snapshot served);

static inline bool
sc_verify_is_due(void)
{
	return unlikely(--sc_verify_countdown < 0);
}

#endif							/* SNAPCACHE_VERIFY_H */
