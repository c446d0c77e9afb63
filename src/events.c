/*-------------------------------------------------------------------------
 *
 * events.c
 *	  What each strategy does when the set of running xids changes.
 *
 * All of this runs under exclusive ProcArrayLock, mostly after commit, and
 * whether or not this backend has the cache enabled.  It must be quick and
 * must not fail.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "entry.h"
#include "events.h"
#include "replay.h"
#include "running.h"
#include "stats.h"

static inline void
count_event(XidEvent event)
{
	if (event == XID_EVENT_END || event == XID_EVENT_SUBXACT_ABORT ||
		event == XID_EVENT_REPLAY_END)
		sc_count(COUNT_INVALIDATIONS);
}

/*
 * SnapshotHooks.xid_event for the rebuild strategy
 */
void
sc_event_invalidate(XidEvent event, TransactionId xid,
					int nsubxids, const TransactionId *subxids)
{
	/* Don't take the cache line away from readers for nothing. */
	if (sc_entry_version() != ENTRY_INVALID)
		pg_atomic_write_u64(&sc_entry->version, ENTRY_INVALID);
	count_event(event);
}

/*
 * SnapshotHooks.xid_event for the incremental strategy
 */
void
sc_event_apply(XidEvent event, TransactionId xid,
			   int nsubxids, const TransactionId *subxids)
{
	TransactionId xmax;

	if (unlikely(*sc_suspended))
		return;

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

	sc_entry_validate();
	count_event(event);
}
