/*-------------------------------------------------------------------------
 *
 * shared_arrays.c
 *	  The shared snapshot's xids as two plain arrays: storing a scan, and copying it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "rebuild/shared_arrays.h"
#include "snapshot_fields.h"

static TransactionId *shared_xip = NULL;
static TransactionId *shared_subxip = NULL;

static Size
arrays_shmem_size(void)
{
	return mul_size(snapcache_max_xids() + snapcache_max_subxids(), sizeof(TransactionId));
}

void
sc_arrays_shmem_request(void)
{
	RequestAddinShmemSpace(arrays_shmem_size());
}

void
sc_arrays_shmem_init(void)
{
	bool		found;

	shared_xip = ShmemInitStruct("snapcache xid arrays", arrays_shmem_size(), &found);
	shared_subxip = shared_xip + snapcache_max_xids();
}

/*
 * Share the result of this backend's scan, adding what the scan left out.
 *
 * The shared snapshot is invalid, and the caller holds the build lock and has
 * held ProcArrayLock since the scan.
 */
void
sc_arrays_publish(Snapshot scan)
{
	TransactionId myxid = MyProc->xid;
	SharedContents draft = {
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
		memcpy(shared_xip, scan->xip, scan->xcnt * sizeof(TransactionId));
	if (scan->subxcnt > 0)
		memcpy(shared_subxip, scan->subxip, scan->subxcnt * sizeof(TransactionId));

	if (TransactionIdIsValid(myxid) && xid_before(myxid, scan->xmax))
	{
		shared_xip[draft.tops.nitems++] = myxid;

		if (!MyProc->subxidStatus.overflowed)
		{
			memcpy(shared_subxip + draft.subs.nitems, MyProc->subxids.xids,
				   MyProc->subxidStatus.count * sizeof(TransactionId));
			draft.subs.nitems += MyProc->subxidStatus.count;
		}
		else if (draft.nunlisted++ == 0)
			draft.unlisted = myxid;
	}

	sc_shared_publish(&draft);
}

/*
 * Take this backend's xids out of its copy.  Parallel workers have none here,
 * and so keep their leader's.
 */
static pg_noinline void
drop_own_xids(Snapshot snapshot)
{
	int			nown = MyProc->subxidStatus.count;
	int			next = 0;
	int			kept = 0;

	for (uint32 i = 0; i < snapshot->xcnt; i++)
	{
		if (snapshot->xip[i] == MyProc->xid)
		{
			snapshot->xip[i] = snapshot->xip[snapshot->xcnt - 1];
			sc_snapshot_set_counts(snapshot, snapshot->xcnt - 1, snapshot->subxcnt);
			break;
		}
	}

	/* Our subxids are listed in the order that they have in our PGPROC. */
	if (nown == 0)
		return;
	for (int i = 0; i < snapshot->subxcnt; i++)
	{
		if (next < nown && snapshot->subxip[i] == MyProc->subxids.xids[next])
			next++;
		else
			snapshot->subxip[kept++] = snapshot->subxip[i];
	}
	sc_snapshot_set_counts(snapshot, snapshot->xcnt, kept);
}

/*
 * Fill a snapshot as this backend should see it.
 *
 * The shared snapshot may be changing meanwhile, so this must be safe on any
 * mixture of old and new fields.  The caller sets snapXactCompletionCount if
 * the copy turns out to be good.
 */
void
sc_arrays_copy(Snapshot snapshot, const SharedContents *seen)
{
	uint32		xcnt = Min((uint32) seen->tops.nitems, (uint32) snapcache_max_xids());
	uint32		subxcnt = Min((uint32) seen->subs.nitems, (uint32) snapcache_max_subxids());

	/* Neither we nor core may reuse this snapshot if we give up on it. */
	sc_snapshot_forbid_reuse(snapshot);

	sc_snapshot_set_bounds(snapshot, sc_shared_my_xmin(seen), seen->xmax,
						   sc_shared_is_overflowed(seen), seen->recovery);
	if (snapshot->suboverflowed && !seen->recovery)
		subxcnt = 0;
	sc_snapshot_set_counts(snapshot, xcnt, (int32) subxcnt);

	SC_INJECTION_POINT("snapcache-copying", snapshot);

	if (xcnt > 0)
		memcpy(snapshot->xip, shared_xip, xcnt * sizeof(TransactionId));
	if (subxcnt > 0)
		memcpy(snapshot->subxip, shared_subxip, subxcnt * sizeof(TransactionId));

	if (TransactionIdIsValid(MyProc->xid) && xid_before(MyProc->xid, seen->xmax))
		drop_own_xids(snapshot);

	/* A scan finds a standby's xids in order. */
	sc_mark_as_ours(snapshot, seen->recovery);
}
