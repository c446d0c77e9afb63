/*-------------------------------------------------------------------------
 *
 * resolve.h
 *	  Resolving overflowed snapshots on a server without the hooks.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RESOLVE_H
#define SNAPCACHE_RESOLVE_H

#include "compat.h"

/* The most subxids that we add to a snapshot; see docs/benchmarks.md */
#define SC_RESOLVE_LIMIT 256

/* The most xids that one statement reads from pg_subtrans */
#define SC_RESOLVE_MAX_EFFORT 2048

/* A snapshot with more running xids than this is left alone. */
#define SC_RESOLVE_MAX_RUNNING 2048

extern void sc_resolve_install_hooks(void);

#endif							/* SNAPCACHE_RESOLVE_H */
