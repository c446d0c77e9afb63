/*-------------------------------------------------------------------------
 *
 * launch.h
 *	  Starting a worker where there is something to pass.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_LAUNCH_H
#define SNAPCACHE_PRUNE_LAUNCH_H

#include "access/xact.h"

#include "settings.h"

/* How long a database gets no worker after one has failed or was stopped */
#define LAUNCH_DELAY_MS 2000

/* A worker that has not started by then is taken to have failed. */
#define START_TIMEOUT_MS 10000

/* When the transaction began after which this backend last had a turn */
extern TimestampTz sc_last_launch_turn;

extern bool sc_register_worker(const char *name, const char *function, Oid database);
extern void sc_launch_workers(TimestampTz now);

/* Four times in snapcache.debug_prune_min_age or a second, and if the clock has been set back */
static inline bool
sc_launch_is_due(TimestampTz last, TimestampTz now)
{
	return (uint64) (now - last) >= (uint64) Min(snapcache_prune_min_age, 1000) * 250 + 10000;
}

/* After a commit: should this backend call sc_launch_workers()? */
static inline bool
sc_launch_may_be_due(void)
{
	return unlikely(sc_launch_is_due(sc_last_launch_turn, GetCurrentTransactionStartTimestamp()));
}

#endif							/* SNAPCACHE_PRUNE_LAUNCH_H */
