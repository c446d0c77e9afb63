/*-------------------------------------------------------------------------
 *
 * running.c
 *	  Keeping the entry current on a primary.
 *
 * The entry's xip holds exactly the running top-level xids that precede xmax.
 * Each of them either has all of its live subxids that precede xmax in
 * subxip, or has none there and is "unlisted".  While any transaction is
 * unlisted, other backends' snapshots are overflowed.
 *
 * All arrays ascend, and are searched and shifted from the end.  The work for
 * a transaction thus depends on how many began after it and are still open,
 * and not on how many began before it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "cache/entry.h"
#include "cache/running.h"
#include "cache/suspend.h"
#include "cache/xid_queue.h"
#include "counters.h"
#include "subtrans/missing_page.h"
#include "xid_array.h"

/* In shared memory, and used only under exclusive ProcArrayLock */
static TransactionId *owners;	/* top-level xid of each element of subxip */
static TransactionId *unlisted; /* sc_entry->nunlisted xids */

static Size
running_shmem_size(void)
{
	return mul_size(snapcache_max_subxids() + snapcache_max_xids(),
					sizeof(TransactionId));
}

void
sc_running_shmem_request(void)
{
	RequestAddinShmemSpace(running_shmem_size());
}

void
sc_running_shmem_init(void)
{
	bool		found;

	owners = ShmemInitStruct("snapcache running set", running_shmem_size(), &found);
	unlisted = owners + snapcache_max_subxids();
}

/* Index of top's first subxid from the given index on, or count */
static inline int
next_owned(TransactionId top, int at, int count)
{
	while (at < count && owners[at] != top)
		at++;
	return at;
}

/* Remove top's subxids from "from" onwards. */
static inline void
remove_subxids(TransactionId top, TransactionId from)
{
	TransactionId *subxip = sc_entry_subxip;
	int			count = sc_entry->subxcnt;
	int			gone = next_owned(top, xids_lower_bound(subxip, count, from), count);
	int			kept = gone;

	while (gone < count)
	{
		int			start = gone + 1;

		gone = next_owned(top, start, count);
		if (gone > start)
		{
			memmove(&subxip[kept], &subxip[start], (gone - start) * sizeof(TransactionId));
			memmove(&owners[kept], &owners[start], (gone - start) * sizeof(TransactionId));
			kept += gone - start;
		}
	}
	sc_entry->subxcnt = kept;
}

static inline void
add_top(TransactionId xid)
{
	if (likely(sc_entry->xcnt < snapcache_max_xids()))
		sc_entry->xcnt = xids_insert(sc_entry_xip, sc_entry->xcnt, xid);
	else
		sc_suspend_from_hook("More transactions seem to be running than the server has room for.");
}

static inline bool
is_unlisted(TransactionId top)
{
	return xids_find(unlisted, sc_entry->nunlisted, top) >= 0;
}

static void
unlist(TransactionId top)
{
	if (is_unlisted(top))
		return;

	remove_subxids(top, top);
	sc_entry->nunlisted = xids_insert(unlisted, sc_entry->nunlisted, top);
	sc_count(COUNT_FALLBACKS_UNLISTED);
}

static void
add_subxid(TransactionId top, TransactionId xid)
{
	int			count = sc_entry->subxcnt;

	if (count == snapcache_max_subxids())
		unlist(top);
	else if (!is_unlisted(top))
	{
		int			at = xids_lower_bound(sc_entry_subxip, count, xid);

		xids_insert_at(sc_entry_subxip, count, at, xid);
		xids_insert_at(owners, count, at, top);
		sc_entry->subxcnt++;
	}
}

/*
 * Add the xids that xmax is passing over, except those of the transaction
 * that is ending, if any, and of any that has ended and left some behind.
 */
static inline void
admit_queued(TransactionId xmax, TransactionId ending)
{
	QueuedXid	item;

	while (sc_queue_take(xmax, &item))
	{
		if (item.top == ending)
			continue;

		if (item.xid == item.top)
			add_top(item.xid);
		else if (xids_find(sc_entry_xip, sc_entry->xcnt, item.top) < 0)
			continue;
		else if (item.unlisted)
			unlist(item.top);
		else
			add_subxid(item.top, item.xid);
	}
}

/*
 * Bring the entry up to date but for its xmax, which is about to become xmax.
 */
void
sc_running_apply(XidEvent event, TransactionId xid,
				 int nsubxids, const TransactionId *subxids, TransactionId xmax)
{
	SnapcacheEntry *entry = sc_entry;

	switch (event)
	{
		case XID_EVENT_END:
			sc_queue_note_end(xid);
			if (xid_before(xid, entry->xmax))
			{
				entry->xcnt = xids_remove(sc_entry_xip, entry->xcnt, xid);
				entry->nunlisted = xids_remove(unlisted, entry->nunlisted, xid);
				remove_subxids(xid, xid);
			}
			admit_queued(xmax, xid);
			break;

		case XID_EVENT_SUBXACT_ABORT:
			/* Whatever we were assigned since xid is a descendant of it. */
			admit_queued(xmax, InvalidTransactionId);
			remove_subxids(MyProc->xid, xid);
			break;

		case XID_EVENT_RECOVERY_END:
			/* Only prepared transactions survive, and they are reported next. */
			entry->recovery = false;
			entry->subxcnt = 0;
			entry->nunlisted = 0;
			sc_note_recovery_end(xmax);
			break;

		case XID_EVENT_RECOVERED:
			add_top(xid);
			if (nsubxids < 0)
				unlist(xid);
			for (int i = 0; i < nsubxids; i++)
				add_subxid(xid, subxids[i]);
			break;

		default:

			/*
			 * Nothing ended.  But xmax can move when a promoted standby
			 * discards KnownAssignedXids, which is after it accepts writes.
			 */
			admit_queued(xmax, InvalidTransactionId);
			break;
	}

	entry->xmin = entry->xcnt > 0 ? sc_entry_xip[0] : xmax;
	entry->sole_unlisted = entry->nunlisted == 1 ? unlisted[0] : InvalidTransactionId;

	/* XidInMVCCSnapshot() would miss the xids behind one that precedes xmin. */
	Assert(entry->subxcnt == 0 || xid_before(entry->xmin, sc_entry_subxip[0]));
	Assert(entry->nunlisted == 0 || !xid_before(unlisted[0], entry->xmin));
}
