/*-------------------------------------------------------------------------
 *
 * incremental.c
 *	  The strategy that edits the entry whenever the running xids change.
 *
 * The hook runs under exclusive ProcArrayLock, mostly after commit, and whether
 * or not this backend has the cache enabled.  It must be quick and must not
 * fail.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/entry.h"
#include "cache/incremental.h"
#include "cache/replay.h"
#include "cache/running.h"
#include "counters.h"

/*
 * SnapshotHooks.xid_event
 */
void
sc_event_apply(XidEvent event, TransactionId xid,
			   int nsubxids, const TransactionId *subxids)
{
	TransactionId xmax;

	SC_INJECTION_POINT("snapcache-reporting", NULL);

	if (unlikely(*sc_suspended))
	{
		sc_entry_invalidate();
		return;
	}

	xmax = XidFromFullTransactionId(TransamVariables->latestCompletedXid);
	TransactionIdAdvance(xmax);

	pg_atomic_write_u64(&sc_entry->version, ENTRY_UPDATING);
	/* pairs with the memory barrier in try_lock_free() */
	pg_write_barrier();

	if (sc_entry->recovery && event != XID_EVENT_RECOVERY_END)
		sc_replay_apply(event, xid, nsubxids, subxids, xmax);
	else
		sc_running_apply(event, xid, nsubxids, subxids, xmax);
	sc_entry->xmax = xmax;
	sc_entry->sorted = true;

	/* That may have been the xid for which there was no room. */
	if (unlikely(*sc_suspended))
		sc_entry_invalidate();
	else
		sc_entry_validate();
	sc_count_event(event);
}
