/*-------------------------------------------------------------------------
 *
 * replay.c
 *	  Keeping the entry current on a standby.
 *
 * During recovery the entry is exactly what core's scan would return: the
 * KnownAssignedXids that precede xmax, overflowed when core says so.
 *
 * We never try to know better.  A standby that started from a shutdown
 * checkpoint or from an overflowed running-xacts record has not been told of
 * every subxid, and a snapshot that wrongly claims to be complete makes its
 * user mark live rows as aborted.  What makes an overflowed snapshot cheap
 * here is subtrans/map.c.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/entry.h"
#include "cache/replay.h"
#include "xid_array.h"

/*
 * Remove several xids, in one pass if they ascend, as they do in WAL records.
 */
static int
remove_xids(TransactionId *xids, int count, const TransactionId *gone, int ngone)
{
	int			next = 0;

	while (next < ngone)
	{
		int			kept = xids_lower_bound(xids, count, gone[next]);
		int			end = next + 1;

		while (end < ngone && xid_before(gone[end - 1], gone[end]))
			end++;

		for (int i = kept; i < count; i++)
		{
			while (next < end && xid_before(gone[next], xids[i]))
				next++;
			if (next == end || gone[next] != xids[i])
				xids[kept++] = xids[i];
		}
		count = kept;
		next = end;
	}
	return count;
}

/*
 * Bring the entry up to date but for its xmax, which is about to become xmax.
 */
void
sc_replay_apply(XidEvent event, TransactionId xid,
				int nsubxids, const TransactionId *subxids, TransactionId xmax)
{
	SnapcacheEntry *entry = sc_entry;
	TransactionId *xids = sc_entry_subxip;
	TransactionId from = entry->xmax;
	TransactionId last_overflowed;
	int			count = entry->subxcnt;

	if (event == XID_EVENT_REPLAY_RESET)
	{
		from = InvalidTransactionId;
		count = 0;
	}
	else
	{
		count = remove_xids(xids, count, subxids, nsubxids);
		if (TransactionIdIsValid(xid))
			count = xids_remove(xids, count, xid);
	}

	/* What xmax passes over is taken from core, which has pruned it already. */
	count += snapcache_core->known_assigned_xids(from, xmax, xids + count,
												 &last_overflowed);

	entry->subxcnt = count;
	entry->xmin = count > 0 ? xids[0] : xmax;
	entry->nunlisted =
		TransactionIdPrecedesOrEquals(entry->xmin, last_overflowed) ? 1 : 0;
}
