/*-------------------------------------------------------------------------
 *
 * apply_standby.c
 *	  Keeping the shared snapshot current on a standby.
 *
 * During recovery the shared snapshot is exactly what core's scan would
 * return: the KnownAssignedXids that precede xmax, overflowed when core says
 * so.
 *
 * We never try to know better.  A standby that started from a shutdown
 * checkpoint or from an overflowed running-xacts record has not been told of
 * every subxid, and a snapshot that wrongly claims to be complete makes its
 * user mark live rows as aborted.  What makes an overflowed snapshot cheap
 * here is cache/subtrans_map.c.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "incremental/apply_standby.h"

static inline void
remove_known(SharedContents *draft, TransactionId xid)
{
	ListedXid  *item;

	if (xid_before(xid, draft->xmax) &&
		(item = sc_list_find(&sc_subs, &draft->subs, xid)) != NULL)
		sc_list_remove(&sc_subs, &draft->subs, item);
}

/*
 * Append the xids in a range.  Core has pruned them already, and has no room
 * for more than our list has.
 */
static void
append_known(SharedContents *draft, TransactionId from, TransactionId to)
{
	ListedXid  *items = &sc_subs.items[draft->subs.nitems];
	TransactionId *xids = (TransactionId *) items;
	int			count = snapcache_core->known_assigned_xids(from, to, xids,
															&draft->last_overflowed);

	/* They arrive packed, in the room that they are to take.  Spread them. */
	for (int i = count - 1; i >= 0; i--)
		items[i] = (ListedXid)
	{
		.xid = xids[i]
	};
	draft->subs.nitems += count;
}

/*
 * Bring the shared snapshot up to date but for its xmax, which is about to
 * become xmax.
 */
void
sc_apply_on_standby(SharedContents *draft, XidEvent event, TransactionId xid,
					int nsubxids, const TransactionId *subxids, TransactionId xmax)
{
	if (event == XID_EVENT_REPLAY_RESET)
	{
		sc_list_clear(&sc_subs, &draft->subs);
		append_known(draft, InvalidTransactionId, xmax);
	}
	else
	{
		if (TransactionIdIsValid(xid))
			remove_known(draft, xid);
		for (int i = 0; i < nsubxids; i++)
			remove_known(draft, subxids[i]);
		append_known(draft, draft->xmax, xmax);
	}

	draft->xmin = sc_list_oldest(&sc_subs, &draft->subs, xmax);
	draft->nunlisted =
		TransactionIdPrecedesOrEquals(draft->xmin, draft->last_overflowed) ? 1 : 0;
}
