/*-------------------------------------------------------------------------
 *
 * serve.c
 *	  The hook that hands out snapshots.
 *
 * This runs under SerializableXactHashLock and during process exit, so the
 * only thing it may sleep on is an LWLock.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "cache/get_snapshot.h"
#include "cache/serve.h"
#include "cache/verify.h"
#include "counters.h"
#include "incremental/horizon_skip_idle.h"
#include "incremental/incremental.h"
#include "rebuild/rebuild.h"
#include "settings.h"
#include "verify_rate.h"

/*
 * Another backend's scan does not tell whose transaction has overflowed.  If it
 * is only ours, core's snapshot would not read pg_subtrans, and that can fail.
 */
static inline bool
overflow_may_be_mine(Snapshot snapshot, Source source)
{
	return source == SOURCE_SHARED && unlikely(MyProc->subxidStatus.overflowed) &&
		snapcache_strategy == STRATEGY_REBUILD && snapshot->suboverflowed;
}

/*
 * SnapshotHooks.get_snapshot
 */
bool
sc_serve_snapshot(Snapshot snapshot)
{
	bool		set_xmin = !TransactionIdIsValid(MyProc->xmin);
	SnapshotHorizon horizon;
	Source		source;

	sc_awake_note_use();

	if (!snapcache_enabled)
	{
		/*
		 * Whoever switches the cache off may distrust it, so make core scan
		 * once rather than reuse our last copy until the next commit.
		 */
		if (sc_is_ours(snapshot))
			snapshot->snapXactCompletionCount = 0;
		return false;
	}

	source = try_lock_free(snapshot, &horizon, set_xmin);
	if (source == SOURCE_NONE)
	{
		/* Suspension makes the entry invalid, so we do get here. */
		if (*sc_suspended)
			return false;
		if (sc_entry->contents.unsorted && !RecoveryInProgress())
			sc_incremental_complete();
		if (snapcache_strategy == STRATEGY_REBUILD)
			source = sc_rebuild_fetch(snapshot, &horizon, set_xmin);
		else
			source = sc_fetch_locked(snapshot, &horizon, set_xmin, NULL);
	}

	if (set_xmin)
		TransactionXmin = snapshot->xmin;

	if (source != SOURCE_SCAN &&
		(overflow_may_be_mine(snapshot, source) || (sc_verify_is_due(VERIFY_SNAPSHOT) && !sc_verify(snapshot))))
	{
		snapshot->snapXactCompletionCount = 0;
		if (set_xmin)
			MyProc->xmin = TransactionXmin = InvalidTransactionId;
		return false;
	}

	sc_count(source == SOURCE_LOCAL ? COUNT_LOCAL_HITS :
			 source == SOURCE_SHARED ? COUNT_SHARED_HITS : COUNT_MISSES);
	snapcache_core->finish(snapshot, source == SOURCE_LOCAL ? NULL : &horizon);

	return true;
}
