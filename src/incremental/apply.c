/*-------------------------------------------------------------------------
 *
 * apply.c
 *	  Editing the entry whenever the running xids change.
 *
 * The hook runs under exclusive ProcArrayLock, mostly after commit, and whether
 * or not this backend has the cache enabled.  It must be quick and must not
 * fail.  It works on a draft of the entry, so that readers are kept out only
 * while that is stored.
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
void
sc_apply_event(XidEvent event, TransactionId xid,
			   int nsubxids, const TransactionId *subxids)
{
	EntryContents draft = sc_entry->contents;
	TransactionId xmax;

	SC_INJECTION_POINT("snapcache-reporting", NULL);

	if (unlikely(*sc_suspended))
	{
		sc_entry_invalidate();
		return;
	}

	xmax = XidFromFullTransactionId(TransamVariables->latestCompletedXid);
	TransactionIdAdvance(xmax);

	if (draft.recovery && event != XID_EVENT_RECOVERY_END)
		sc_replay_apply(&draft, event, xid, nsubxids, subxids, xmax);
	else
		sc_running_apply(&draft, event, xid, nsubxids, subxids, xmax);
	draft.xmax = xmax;

	if (event == XID_EVENT_PREPARE)
		sc_fill_note_prepare(sc_announced_xid);

	sc_entry_begin_update();

	/* That may have been the xid for which there was no room. */
	if (unlikely(*sc_suspended || draft.unsorted))
	{
		sc_entry->contents = draft;
		sc_entry_invalidate();
	}
	else
		sc_entry_publish(&draft);
	sc_count_event(event);
}

/*
 * Publish the entry if it waits for its prepared transactions to be sorted.
 * Nothing tells us which of them is the last to be recovered, so that is left
 * to the first reader or report after recovery.
 */
void
sc_apply_after_recovery(void)
{
	EntryContents draft;

	/* A snapshot must not wait for those who share the lock.  It can scan. */
	if (!LWLockConditionalAcquire(ProcArrayLock, LW_EXCLUSIVE))
		return;

	draft = sc_entry->contents;
	if (draft.unsorted && !*sc_suspended)
	{
		sc_running_sort(&draft);
		sc_entry_publish(&draft);
	}
	LWLockRelease(ProcArrayLock);
}
