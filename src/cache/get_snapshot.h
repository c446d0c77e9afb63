/*-------------------------------------------------------------------------
 *
 * get_snapshot.h
 *	  Giving a backend the current snapshot, and advertising its xmin.
 *
 * This is the whole path of a hit.  It is inlined into each strategy's
 * get_snapshot hook; docs/internals/design.md, "Why a hit is safe", has the argument.
 *
 * It runs under SerializableXactHashLock and during process exit, so the only
 * thing that it may sleep on is an LWLock.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_GET_SNAPSHOT_H
#define SNAPCACHE_GET_SNAPSHOT_H

#include "access/xlog.h"
#include "utils/snapmgr.h"

#include "cache/strategy.h"
#include "cache/tentative_xmin.h"
#include "cache/verify.h"
#include "counters.h"
#include "settings.h"
#include "snapshot_fields.h"
#include "verify_rate.h"

/* Called with the result of a scan, under the lock that the scan held */
typedef void (*ScanPublisher) (Snapshot scan);

extern Source sc_get_snapshot_locked(const Strategy *strategy, Snapshot snapshot,
									 SnapshotHorizon *horizon, bool set_xmin,
									 ScanPublisher publish);

/*
 * Is this what a scan would give at that count?  The end of recovery is the
 * one thing that changes a scan's result without moving the count.
 */
static inline bool
sc_is_current(Snapshot snapshot, uint64 count, bool in_recovery)
{
	return snapshot->snapXactCompletionCount == count &&
		snapshot->takenDuringRecovery == in_recovery;
}

/*
 * Get the current snapshot with no lock, and advertise its xmin if set_xmin.
 * On failure MyProc->xmin is as it was.
 */
static pg_attribute_always_inline Source
sc_try_lock_free(const Strategy *strategy, Snapshot snapshot,
				 SnapshotHorizon *horizon, bool set_xmin)
{
	bool		in_recovery = RecoveryInProgress();
	SharedContents seen;

	for (int attempt = 0; attempt < LOCK_FREE_ATTEMPTS; attempt++)
	{
		uint64		version = sc_shared_await_version();
		Source		source = SOURCE_LOCAL;
		TransactionId xmin = snapshot->xmin;
		uint32		claim = 0;

		if (version == VERSION_INVALID)
			break;

		if (!sc_is_current(snapshot, version, in_recovery))
		{
			sc_shared_read(&seen);
			if (seen.recovery != in_recovery)
				break;
			if (strategy->copy_xids != NULL)
				strategy->copy_xids(snapshot, &seen);
			sc_shared_horizon(&seen, horizon);
			xmin = sc_shared_my_xmin(&seen);
			source = SOURCE_SHARED;
		}

		SC_INJECTION_POINT("snapcache-before-xmin", NULL);

		if (set_xmin)
			claim = sc_claim_xmin(xmin);

		SC_INJECTION_POINT("snapcache-after-xmin", NULL);

		/*
		 * If the version is unchanged after this barrier, the copy is whole
		 * (pairs with the write barrier in sc_shared_begin_update()).  And
		 * any horizon that could free a row that we see will be computed
		 * after the next commit, and will see our xmin (pairs with the
		 * barrier in that commit's release of ProcArrayLock).  It then either
		 * respects the xmin or keeps us from confirming it.
		 */
		pg_memory_barrier();
		if (likely(sc_shared_version() == version) &&
			(!set_xmin || likely(sc_confirm_xmin(claim))) &&
			(source == SOURCE_LOCAL || likely(strategy->complete(snapshot, &seen, version))))
			return source;

		if (set_xmin)
			sc_withdraw_xmin(claim);
	}

	return SOURCE_NONE;
}

/*
 * The body of SnapshotHooks.get_snapshot
 */
static pg_attribute_always_inline bool
sc_get_snapshot(const Strategy *strategy, Snapshot snapshot)
{
	bool		set_xmin = !TransactionIdIsValid(MyProc->xmin);
	SnapshotHorizon horizon;
	Source		source;

	if (!snapcache_enabled)
	{
		/*
		 * Whoever switches the cache off may distrust it, so make core scan
		 * once rather than reuse our last copy until the next commit.
		 */
		if (sc_is_ours(snapshot))
			sc_snapshot_forbid_reuse(snapshot);
		return false;
	}

	source = sc_try_lock_free(strategy, snapshot, &horizon, set_xmin);
	if (source == SOURCE_NONE)
	{
		/* Suspension makes the shared snapshot invalid, so we do get here. */
		if (*sc_suspended)
			return false;
		source = strategy->fall_back(snapshot, &horizon, set_xmin);
	}

	if (set_xmin)
		TransactionXmin = snapshot->xmin;

	if ((source == SOURCE_SHARED && strategy->is_unsuitable != NULL && strategy->is_unsuitable(snapshot)) ||
		(source != SOURCE_SCAN && sc_verify_is_due(VERIFY_SNAPSHOT) && !sc_verify(snapshot)))
	{
		sc_snapshot_forbid_reuse(snapshot);
		if (set_xmin)
			MyProc->xmin = TransactionXmin = InvalidTransactionId;
		return false;
	}

	sc_count(source == SOURCE_LOCAL ? COUNT_LOCAL_HITS :
			 source == SOURCE_SHARED ? COUNT_SHARED_HITS : COUNT_MISSES);
	snapcache_core->finish(snapshot, source == SOURCE_LOCAL ? NULL : &horizon);

	return true;
}

#endif							/* SNAPCACHE_GET_SNAPSHOT_H */
