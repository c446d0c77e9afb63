/*-------------------------------------------------------------------------
 *
 * events.c
 *	  What each strategy does when the set of running xids changes.
 *
 * The hooks run under exclusive ProcArrayLock, mostly after commit, and
 * whether or not this backend has the cache enabled.  They must be quick and
 * must not fail.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/ipc.h"
#include "storage/procarray.h"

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
	SC_INJECTION_POINT("snapcache-reporting", NULL);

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

	SC_INJECTION_POINT("snapcache-reporting", NULL);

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

/*
 * An error during the abort at a backend's exit makes it skip the rest of the
 * abort, and leave the ProcArray with its xid set.  That takes the xid out of
 * every later scan without an event, so it would stay in the entry and hold
 * back xmin for good.  End it in the regular way first.
 */
static void
end_abandoned_xid(int code, Datum arg)
{
	if (TransactionIdIsValid(MyProc->xid))
		ProcArrayEndTransaction(MyProc, MyProc->xid);
}

/*
 * Exit callbacks run in reverse order, so ours must be registered after the
 * backend has joined the ProcArray.  Its first transaction, in InitPostgres(),
 * is the first chance.
 */
static void
watch_for_exit(XactEvent event, void *arg)
{
	static bool watching = false;

	if (unlikely(!watching) && event == XACT_EVENT_PRE_COMMIT)
	{
		on_shmem_exit(end_abandoned_xid, (Datum) 0);
		watching = true;
	}
}

void
sc_events_register_callbacks(void)
{
	RegisterXactCallback(watch_for_exit, NULL);
}
