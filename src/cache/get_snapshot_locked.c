/*-------------------------------------------------------------------------
 *
 * get_snapshot_locked.c
 *	  Getting the current snapshot under ProcArrayLock.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/get_snapshot.h"

/*
 * Get the current snapshot, by a scan if need be, and advertise its xmin if
 * set_xmin.  If the shared snapshot is invalid, the scan is passed to
 * "publish", if any.
 */
Source
sc_get_snapshot_locked(const Strategy *strategy, Snapshot snapshot,
					   SnapshotHorizon *horizon, bool set_xmin,
					   ScanPublisher publish)
{
	Source		source = SOURCE_SCAN;
	SharedContents seen;
	uint64		count;
	bool		valid;
	bool		in_recovery;

	LWLockAcquire(ProcArrayLock, LW_SHARED);

	count = TransamVariables->xactCompletionCount;
	in_recovery = RecoveryInProgress();
	valid = sc_shared_version() == count;

	/* A builder needs only a shared lock, so this too depends on its barrier. */
	sc_shared_read(&seen);

	if (sc_is_current(snapshot, count, in_recovery))
		source = SOURCE_LOCAL;
	else if (valid && seen.recovery == in_recovery)
	{
		if (strategy->copy_xids != NULL)
			strategy->copy_xids(snapshot, &seen);
		sc_shared_horizon(&seen, horizon);
		if (strategy->complete(snapshot, &seen, count))
		{
			source = SOURCE_SHARED;
			sc_count(COUNT_FALLBACKS_LOCKED);
		}
	}
	else if (valid || seen.unsorted)
		sc_count(COUNT_FALLBACKS_PROMOTION);

	if (source == SOURCE_SCAN)
	{
		snapcache_core->scan(snapshot);
		sc_mark_as_ours(snapshot, snapshot->takenDuringRecovery);
		horizon->latest_completed = TransamVariables->latestCompletedXid;
		horizon->oldest_xid = TransamVariables->oldestXid;
		if (!valid && publish != NULL && !*sc_suspended)
			publish(snapshot);
	}

	if (set_xmin)
		MyProc->xmin = snapshot->xmin;

	LWLockRelease(ProcArrayLock);

	return source;
}
