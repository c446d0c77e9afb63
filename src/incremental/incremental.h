/*-------------------------------------------------------------------------
 *
 * incremental.h
 *	  The strategy that keeps the shared snapshot current, so that nobody scans.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_INCREMENTAL_H
#define SNAPCACHE_INCREMENTAL_H

#include "cache/strategy.h"

extern const Strategy sc_incremental_strategy;

#endif							/* SNAPCACHE_INCREMENTAL_H */
