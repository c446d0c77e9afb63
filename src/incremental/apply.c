/*-------------------------------------------------------------------------
 *
 * apply.c
 *	  Editing the shared snapshot whenever the running xids change.
 *
 * The hook runs under exclusive ProcArrayLock, mostly after commit, and
 * whether or not this backend has the cache enabled.  It must be quick and
 * must not fail.  It works on a draft of the shared snapshot, so that readers
 * are kept out only while that is stored.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/shared_snapshot.h"
#include "counters.h"
#include "incremental/apply.h"
#include "incremental/apply_primary.h"
#include "incremental/apply_standby.h"
#include "incremental/reader_fill.h"
#include "incremental/xid_queue.h"

/*
 * SnapshotHooks.xid_event
 */
pg_attribute_hot void
sc_apply_event(XidEvent event, TransactionId xid,
			   int nsubxids, const TransactionId *subxids)
{
	SharedContents draft = sc_shared->contents;
	TransactionId xmax;

	SC_INJECTION_POINT("snapcache-reporting", NULL);

	if (unlikely(*sc_suspended))
	{
		sc_shared_invalidate();
		return;
	}

	xmax = XidFromFullTransactionId(TransamVariables->latestCompletedXid);
	TransactionIdAdvance(xmax);

	if (draft.recovery && event != XID_EVENT_RECOVERY_END)
		sc_apply_on_standby(&draft, event, xid, nsubxids, subxids, xmax);
	else
		sc_apply_on_primary(&draft, event, xid, nsubxids, subxids, xmax);
	draft.xmax = xmax;

	if (event == XID_EVENT_PREPARE)
		sc_fill_note_prepare(sc_announced_xid);

	sc_shared_begin_update();

	/* That may have been the xid for which there was no room. */
	if (unlikely(*sc_suspended || draft.unsorted))
	{
		sc_shared->contents = draft;
		sc_shared_invalidate();
	}
	else
		sc_shared_publish(&draft);
	sc_count_event(event);
}

/*
 * Publish the shared snapshot if it waits for its prepared transactions to be
 * sorted.  Nothing tells us which of them is the last to be recovered, so that
 * is left to the first reader or report after recovery.
 */
void
sc_apply_after_recovery(void)
{
	SharedContents draft;

	/* A snapshot must not wait for those who share the lock.  It can scan. */
	if (!LWLockConditionalAcquire(ProcArrayLock, LW_EXCLUSIVE))
		return;

	draft = sc_shared->contents;
	if (draft.unsorted && !*sc_suspended)
	{
		sc_sort_recovered(&draft);
		sc_shared_publish(&draft);
	}
	LWLockRelease(ProcArrayLock);
}
