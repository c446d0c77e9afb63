/*-------------------------------------------------------------------------
 *
 * resolve.h
 *	  Resolving overflowed snapshots on a server without the hooks.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RESOLVE_H
#define SNAPCACHE_RESOLVE_H

#include "executor/executor.h"

#include "settings.h"
#include "state.h"

/*
 * Is this snapshot, which may be NULL, one to resolve?  The cache has its own
 * answer to an overflow.
 */
static inline bool
sc_resolve_is_wanted(Snapshot snapshot)
{
	return unlikely(snapcache_resolve_overflow) && snapcache_core == NULL &&
		snapshot != InvalidSnapshot && snapshot->suboverflowed;
}

/* Call these only if that is so. */
extern void sc_resolve_and_run(ExecutorRun_hook_type run, SC_EXECUTOR_RUN_PARAMS);
extern void sc_resolve_and_finish(ExecutorFinish_hook_type finish, QueryDesc *query);
extern bool sc_resolve_for_utility(const Node *statement, Snapshot active);

/* Call this in any case, since the setting can change within a transaction. */
extern void sc_resolve_before_export(void);

#endif							/* SNAPCACHE_RESOLVE_H */
