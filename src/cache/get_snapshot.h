/*-------------------------------------------------------------------------
 *
 * get_snapshot.h
 *	  Getting the current snapshot, and advertising its xmin.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_GET_SNAPSHOT_H
#define SNAPCACHE_GET_SNAPSHOT_H

#include "access/xlog.h"

#include "cache/tentative_xmin.h"
#include "incremental/reader_fill.h"
#include "settings.h"

typedef enum Source
{
	SOURCE_NONE,
	SOURCE_LOCAL,				/* the snapshot was current already */
	SOURCE_SHARED,				/* copied from the entry */
	SOURCE_SCAN,
} Source;

/* Called with the result of a scan, under the lock that the scan held */
typedef void (*ScanPublisher) (Snapshot scan);

extern Source sc_fetch_locked(Snapshot snapshot, SnapshotHorizon *horizon,
							  bool set_xmin, ScanPublisher publish);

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
 * Make a snapshot of a whole copy of the entry.  Under the rebuild strategy it
 * has its arrays already.
 */
static inline bool
complete(Snapshot snapshot, SnapshotHorizon *horizon, const EntryContents *seen, uint64 version)
{
	sc_entry_horizon(seen, horizon);
	if (snapcache_strategy == STRATEGY_INCREMENTAL)
		return sc_fill_snapshot(snapshot, seen, version);

	snapshot->snapXactCompletionCount = version;
	return true;
}

/*
 * Get the current snapshot with no lock, and advertise its xmin if set_xmin.
 * On failure MyProc->xmin is as it was.
 */
static pg_attribute_always_inline Source
try_lock_free(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin)
{
	bool		in_recovery = RecoveryInProgress();
	EntryContents seen;

	for (int attempt = 0; attempt < LOCK_FREE_ATTEMPTS; attempt++)
	{
		uint64		version = sc_entry_await_version();
		Source		source = SOURCE_LOCAL;
		TransactionId xmin = snapshot->xmin;
		uint32		claim = 0;

		if (version == ENTRY_INVALID)
			break;

		if (!is_current(snapshot, version, in_recovery))
		{
			sc_entry_read(&seen);
			if (seen.recovery != in_recovery)
				break;
			if (snapcache_strategy == STRATEGY_REBUILD)
				sc_entry_copy_arrays(snapshot, &seen);
			xmin = sc_entry_my_xmin(&seen);
			source = SOURCE_SHARED;
		}

		SC_INJECTION_POINT("snapcache-before-xmin", NULL);

		if (set_xmin)
			claim = sc_claim_xmin(xmin);

		SC_INJECTION_POINT("snapcache-after-xmin", NULL);

		/*
		 * If the version is unchanged after this barrier, the copy is whole
		 * (pairs with the write barrier in sc_entry_begin_update()).  And any
		 * horizon that could free a row that we see will be computed after
		 * the next commit, and will see our xmin (pairs with the barrier in
		 * that commit's release of ProcArrayLock).  It then either respects
		 * the xmin or keeps us from confirming it.
		 *
		 * The lists can be read after that, since they keep their past.  So a
		 * commit spoils an attempt only within these few instructions.
		 */
		pg_memory_barrier();
		if (likely(sc_entry_version() == version) &&
			(!set_xmin || likely(sc_confirm_xmin(claim))) &&
			(source == SOURCE_LOCAL || likely(complete(snapshot, horizon, &seen, version))))
			return source;

		if (set_xmin)
			sc_withdraw_xmin(claim);
	}

	return SOURCE_NONE;
}

#endif							/* SNAPCACHE_GET_SNAPSHOT_H */
