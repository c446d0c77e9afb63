/*-------------------------------------------------------------------------
 *
 * rebuild.h
 *	  The strategy that has a reader scan, and share the result.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_REBUILD_H
#define SNAPCACHE_REBUILD_H

#include "cache/strategy.h"

extern const Strategy sc_rebuild_strategy;

#endif							/* SNAPCACHE_REBUILD_H */
