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
extern void sc_verify_register_callback(void);

#endif							/* SNAPCACHE_VERIFY_H */
