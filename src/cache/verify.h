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

#endif							/* SNAPCACHE_VERIFY_H */
