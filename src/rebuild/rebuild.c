/*-------------------------------------------------------------------------
 *
 * rebuild.c
 *	  The strategy that has a reader scan, and share the result.
 *
 * Any change to the running xids makes the entry invalid.  The next backend
 * that needs a snapshot computes it as core would, and publishes it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "counters.h"
#include "rebuild/rebuild.h"
#include "settings.h"
#include "xid_array.h"

#define BUILD_TRANCHE "SnapcacheBuild"

LWLock	   *sc_build_lock = NULL;

void
sc_rebuild_shmem_request(void)
{
	sc_request_named_lock(BUILD_TRANCHE);
}

void
sc_rebuild_shmem_init(void)
{
	sc_build_lock = sc_named_lock(BUILD_TRANCHE);
}

/*
 * SnapshotHooks.xid_event
 */
void
sc_event_invalidate(XidEvent event, TransactionId xid,
					int nsubxids, const TransactionId *subxids)
{
	SC_INJECTION_POINT("snapcache-reporting", NULL);

	sc_entry_invalidate();
	sc_count_event(event);
}

/*
 * Share the result of this backend's scan, adding what the scan left out.
 *
 * The entry is invalid, and the caller holds sc_build_lock and has held
 * ProcArrayLock since the scan.
 */
static void
publish_scan(Snapshot scan)
{
	TransactionId myxid = MyProc->xid;
	EntryContents draft = {
		.xmin = scan->xmin,
		.xmax = scan->xmax,
		.tops.nitems = (int) scan->xcnt,
		.subs.nitems = scan->subxcnt,
		.nunlisted = scan->suboverflowed ? 1 : 0,
		.recovery = scan->takenDuringRecovery,
	};

	/* Our xmin counts an xid that nobody else's may. */
	if (TransactionIdIsValid(myxid) && snapcache_my_xid_is_hidden())
		return;

	if (scan->xcnt > 0)
		memcpy(sc_entry_xip, scan->xip, scan->xcnt * sizeof(TransactionId));
	if (scan->subxcnt > 0)
		memcpy(sc_entry_subxip, scan->subxip, scan->subxcnt * sizeof(TransactionId));

	if (TransactionIdIsValid(myxid) && xid_before(myxid, scan->xmax))
	{
		sc_entry_xip[draft.tops.nitems++] = myxid;

		if (!MyProc->subxidStatus.overflowed)
		{
			memcpy(sc_entry_subxip + draft.subs.nitems, MyProc->subxids.xids,
				   MyProc->subxidStatus.count * sizeof(TransactionId));
			draft.subs.nitems += MyProc->subxidStatus.count;
		}
		else if (draft.nunlisted++ == 0)
			draft.unlisted = myxid;
	}

	sc_entry_publish(&draft);
}

/*
 * Get the current snapshot after try_lock_free() has failed.
 */
Source
sc_rebuild_fetch(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin)
{
	Source		source;
	bool		builder;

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
		return sc_fetch_locked(snapshot, horizon, set_xmin, NULL);

	SC_INJECTION_POINT("snapcache-building", NULL);
	source = sc_fetch_locked(snapshot, horizon, set_xmin, publish_scan);
	LWLockRelease(sc_build_lock);

	return source;
}
