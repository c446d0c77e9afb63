/*-------------------------------------------------------------------------
 *
 * fetch.c
 *	  Getting the current snapshot under ProcArrayLock.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/fetch.h"
#include "counters.h"

/*
 * Get the current snapshot, by a scan if need be, and advertise its xmin if
 * set_xmin.  If the entry is invalid, the scan is passed to "publish", if any.
 */
Source
sc_fetch_locked(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin,
				ScanPublisher publish)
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
		sc_mark_as_ours(snapshot, snapshot->takenDuringRecovery);
		sc_current_horizon(horizon);
		if (valid)
			sc_count(COUNT_FALLBACKS_PROMOTION);
		else if (publish != NULL && !*sc_suspended)
			publish(snapshot);
	}

	if (set_xmin)
		MyProc->xmin = snapshot->xmin;

	LWLockRelease(ProcArrayLock);

	return source;
}
