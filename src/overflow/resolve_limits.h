/*-------------------------------------------------------------------------
 *
 * resolve_limits.h
 *	  The bounds on the work of resolving a snapshot.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RESOLVE_LIMITS_H
#define SNAPCACHE_RESOLVE_LIMITS_H

#include "compat.h"

/* The most subxids that we add to a snapshot; see docs/benchmarks.md */
#define SC_RESOLVE_LIMIT 256

/* The most xids that one statement reads from pg_subtrans */
#define SC_RESOLVE_MAX_EFFORT 2048

/* A snapshot with more running xids than this is left alone. */
#define SC_RESOLVE_MAX_RUNNING 2048

#endif							/* SNAPCACHE_RESOLVE_LIMITS_H */
