/*-------------------------------------------------------------------------
 *
 * serve.h
 *	  The hook that hands out snapshots.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SERVE_H
#define SNAPCACHE_SERVE_H

#include "utils/snapshot.h"

extern bool sc_serve_snapshot(Snapshot snapshot);

#endif							/* SNAPCACHE_SERVE_H */
