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

#include "access/xlog.h"
#include "utils/snapmgr.h"

#include "entry.h"
#include "serve.h"
#include "stats.h"
#include "verify.h"

/*
 * How often to try without a lock.  Whoever is updating the entry may have
 * been descheduled, so it is better to queue for ProcArrayLock than to spin.
 */
#define LOCK_FREE_ATTEMPTS 4

typedef enum Source
{
	SOURCE_NONE,
	SOURCE_LOCAL,				/* the snapshot was current already */
	SOURCE_SHARED,				/* copied from the entry */
	SOURCE_SCAN,
} Source;

/* Which of core's static snapshots it has had back since the cache went off */
static Snapshot handed_back[3];
static int	nhanded_back = 0;

/* GUC assign hook */
void
sc_serve_assign_enabled(bool newval, void *extra)
{
	if (newval)
		nhanded_back = 0;
}

/*
 * Whoever switches the cache off may distrust it, so make core scan once
 * rather than reuse our last copy until the next commit.
 */
static pg_noinline void
hand_back(Snapshot snapshot)
{
	for (int i = 0; i < nhanded_back; i++)
	{
		if (handed_back[i] == snapshot)
			return;
	}

	snapshot->snapXactCompletionCount = 0;
	if (nhanded_back < (int) lengthof(handed_back))
		handed_back[nhanded_back++] = snapshot;
}

/*
 * Is this what a scan would give at that count?  The end of recovery is the
 * one thing that changes a scan's result without moving the count.
 */
static inline bool
is_current(Snapshot snapshot, uint64 count, bool in_recovery)
{
	return snapshot->snapXactCompletionCount == count &&
		snapshot->takenDuringRecovery == in_recovery;
}

/*
 * Get the current snapshot with no lock, and advertise its xmin if set_xmin.
 * On failure MyProc->xmin is as it was.
 */
static pg_attribute_always_inline Source
try_lock_free(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin)
{
	bool		in_recovery = RecoveryInProgress();

	for (int attempt = 0; attempt < LOCK_FREE_ATTEMPTS; attempt++)
	{
		uint64		version = sc_entry_version();
		Source		source = SOURCE_LOCAL;

		if (version == ENTRY_INVALID)
			break;
		if (version == ENTRY_UPDATING)
		{
			pg_spin_delay();
			continue;
		}

		if (!is_current(snapshot, version, in_recovery))
		{
			/* pairs with the write barrier in sc_entry_validate() */
			pg_read_barrier();
			sc_entry_copy(snapshot, horizon);
			if (snapshot->takenDuringRecovery != in_recovery)
				break;
			source = SOURCE_SHARED;
		}

		SC_INJECTION_POINT("snapcache-before-xmin", NULL);

		if (set_xmin)
			MyProc->xmin = snapshot->xmin;

		/*
		 * If the version is unchanged after this barrier, the copy is whole
		 * (pairs with the write barrier in sc_event_apply()).  And any
		 * horizon that could free a row that we see will be computed after
		 * the next commit, and will see our xmin (pairs with the barrier in
		 * that commit's release of ProcArrayLock).
		 */
		pg_memory_barrier();
		if (likely(sc_entry_version() == version))
		{
			snapshot->snapXactCompletionCount = version;
			return source;
		}

		if (set_xmin)
			MyProc->xmin = InvalidTransactionId;
	}

	return SOURCE_NONE;
}

/*
 * Get the current snapshot under ProcArrayLock, by a scan if need be.  The
 * holder of sc_build_lock shares the result of that.
 */
static Source
get_locked(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin,
		   bool builder)
{
	Source		source = SOURCE_SCAN;
	uint64		count;
	bool		valid;
	bool		in_recovery;

	LWLockAcquire(ProcArrayLock, LW_SHARED);

	count = TransamVariables->xactCompletionCount;
	in_recovery = RecoveryInProgress();
	valid = sc_entry_version() == count;

	/* A builder needs only a shared lock: pairs with sc_entry_validate() */
	pg_read_barrier();

	if (is_current(snapshot, count, in_recovery))
		source = SOURCE_LOCAL;
	else if (valid && sc_entry->recovery == in_recovery)
	{
		sc_entry_copy(snapshot, horizon);
		snapshot->snapXactCompletionCount = count;
		source = SOURCE_SHARED;
		sc_count(COUNT_FALLBACKS_LOCKED);
	}
	else
	{
		snapcache_core->scan(snapshot);
		SnapshotSetSorted(snapshot, snapshot->takenDuringRecovery);
		sc_current_horizon(horizon);
		if (valid)
			sc_count(COUNT_FALLBACKS_PROMOTION);
		else if (builder && !*sc_suspended)
			sc_entry_publish_scan(snapshot);
	}

	if (set_xmin)
		MyProc->xmin = snapshot->xmin;

	LWLockRelease(ProcArrayLock);

	return source;
}

/*
 * Get the current snapshot after try_lock_free() has failed.
 */
static pg_noinline Source
get_after_miss(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin)
{
	Source		source;
	bool		builder;

	if (snapcache_strategy == STRATEGY_INCREMENTAL)
		return get_locked(snapshot, horizon, set_xmin, false);

	if (!snapcache_single_flight)
		builder = LWLockConditionalAcquire(sc_build_lock, LW_EXCLUSIVE);
	else if (LWLockAcquireOrWait(sc_build_lock, LW_EXCLUSIVE))
		builder = true;
	else
	{
		/*
		 * What we waited for may be out of date already.  Don't wait again,
		 * or a stream of commits could starve us.
		 */
		sc_count(COUNT_WAITS);
		source = try_lock_free(snapshot, horizon, set_xmin);
		if (source != SOURCE_NONE)
			return source;
		builder = LWLockConditionalAcquire(sc_build_lock, LW_EXCLUSIVE);
	}

	if (!builder)
		return get_locked(snapshot, horizon, set_xmin, false);

	SC_INJECTION_POINT("snapcache-building", NULL);
	source = get_locked(snapshot, horizon, set_xmin, true);
	LWLockRelease(sc_build_lock);

	return source;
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

	if (!snapcache_enabled)
	{
		hand_back(snapshot);
		return false;
	}

	source = try_lock_free(snapshot, &horizon, set_xmin);
	if (source == SOURCE_NONE)
	{
		/* Suspension leaves the entry invalid, so we always get here. */
		if (*sc_suspended)
			return false;
		source = get_after_miss(snapshot, &horizon, set_xmin);
	}

	if (set_xmin)
		TransactionXmin = snapshot->xmin;

	if (source != SOURCE_SCAN && sc_verify_is_due() && !sc_verify(snapshot))
	{
		if (set_xmin)
			MyProc->xmin = TransactionXmin = InvalidTransactionId;
		return false;
	}

	sc_count(source == SOURCE_LOCAL ? COUNT_LOCAL_HITS :
			 source == SOURCE_SHARED ? COUNT_SHARED_HITS : COUNT_MISSES);
	snapcache_core->finish(snapshot, source == SOURCE_LOCAL ? NULL : &horizon);

	return true;
}
