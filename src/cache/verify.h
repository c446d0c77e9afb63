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

extern bool sc_verify(Snapshot served);

#endif							/* SNAPCACHE_VERIFY_H */
