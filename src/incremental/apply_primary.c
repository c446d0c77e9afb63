/*-------------------------------------------------------------------------
 *
 * apply_primary.c
 *	  Keeping the shared snapshot current on a primary.
 *
 * sc_tops holds exactly the running top-level xids that precede xmax.  Each of
 * them either has all of its live subxids that precede xmax in sc_subs, or has
 * none there and is "unlisted".  While any transaction is unlisted, other
 * backends' snapshots are overflowed.
 *
 * A transaction's subxids form a chain, from the newest to the oldest.  The
 * state of its top-level item leads to the first, and that of each subxid to
 * the next.  A link is the subxid's distance from the top-level xid, so that it
 * survives a rearrangement.  The end of a transaction thus touches no xids but
 * its own.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/suspend.h"
#include "counters.h"
#include "incremental/apply_primary.h"
#include "incremental/xid_hidden.h"
#include "incremental/xid_queue.h"

#define END_OF_CHAIN	0
#define UNLISTED		(XID_REMOVED - 1)

/* Remove a listed transaction's subxids from "from" onwards. */
static pg_noinline void
remove_subxids(SharedContents *draft, ListedXid *top, TransactionId from)
{
	while (top->state != END_OF_CHAIN && !xid_before(top->xid + top->state, from))
	{
		ListedXid  *sub = sc_list_find(&sc_subs, &draft->subs, top->xid + top->state);

		if (unlikely(sub == NULL))
		{
			sc_suspend_from_hook("A running subtransaction is missing from the shared snapshot.");
			return;
		}
		top->state = sub->state;
		sc_list_remove(&sc_subs, &draft->subs, sub);
	}
}

static void
unlist(SharedContents *draft, ListedXid *top)
{
	if (top->state == UNLISTED)
		return;

	remove_subxids(draft, top, top->xid);
	top->state = UNLISTED;
	draft->unlisted ^= top->xid;
	draft->nunlisted++;
	sc_count(COUNT_FALLBACKS_UNLISTED);
}

/* Returns NULL if there is no room. */
static inline ListedXid *
add_top(SharedContents *draft, TransactionId xid)
{
	if (unlikely(sc_list_is_full(&sc_tops, &draft->tops)))
	{
		sc_suspend_from_hook("More transactions seem to be running than the server has room for.");
		return NULL;
	}
	sc_list_append(&sc_tops, &draft->tops, xid, END_OF_CHAIN);
	return &sc_tops.items[draft->tops.nitems - 1];
}

static inline void
add_subxid(SharedContents *draft, ListedXid *top, TransactionId xid)
{
	if (sc_list_is_full(&sc_subs, &draft->subs))
		unlist(draft, top);
	else if (top->state != UNLISTED)
	{
		sc_list_append(&sc_subs, &draft->subs, xid, top->state);
		top->state = xid - top->xid;
	}
}

static void
remove_transaction(SharedContents *draft, TransactionId xid)
{
	ListedXid  *top = sc_list_find(&sc_tops, &draft->tops, xid);

	if (top == NULL)
	{
		sc_hidden_remove(draft, xid);
		return;
	}

	if (top->state == UNLISTED)
	{
		draft->unlisted ^= xid;
		draft->nunlisted--;
	}
	else if (top->state != END_OF_CHAIN)
		remove_subxids(draft, top, xid);
	sc_list_remove(&sc_tops, &draft->tops, top);
}

/* A subxid can outlast its transaction in the queue. */
static pg_noinline void
admit_subxid(SharedContents *draft, const QueuedXid *item)
{
	ListedXid  *top = sc_list_find(&sc_tops, &draft->tops, item->top);

	if (top == NULL)
		draft->hidden_subxids |= sc_is_hidden(item->top);
	else if (item->unlisted)
		unlist(draft, top);
	else
		add_subxid(draft, top, item->xid);
}

/*
 * Add the xids that xmax is passing over, except those of the transaction
 * that is ending, if any.
 */
static pg_attribute_always_inline void
admit_queued(SharedContents *draft, TransactionId xmax, TransactionId ending)
{
	QueuedXid	item;

	/*
	 * Others write to the queue, so don't look at it for nothing.  An xid is
	 * announced under XidGenLock, and so before xmax can pass it.
	 */
	if (xmax == draft->xmax)
		return;

	while (sc_queue_take(xmax, &item))
	{
		if (item.top == ending)
			continue;

		if (item.xid != item.top)
			admit_subxid(draft, &item);
		else if (item.hidden)
			sc_hidden_add(draft, item.xid);
		else
			(void) add_top(draft, item.xid);
	}
}

static pg_noinline void
abort_subxids(SharedContents *draft, TransactionId xid)
{
	ListedXid  *top = sc_list_find(&sc_tops, &draft->tops, MyProc->xid);

	/* Whatever we were assigned since xid is a descendant of it. */
	if (top != NULL && top->state != UNLISTED)
		remove_subxids(draft, top, xid);
}

/* Prepared transactions are recovered in any order, and sorted afterwards. */
static pg_noinline void
add_recovered(SharedContents *draft, TransactionId xid,
			  int nsubxids, const TransactionId *subxids)
{
	ListedXid  *top = add_top(draft, xid);

	if (top == NULL)
		return;
	if (nsubxids < 0)
		unlist(draft, top);
	for (int i = 0; i < nsubxids; i++)
		add_subxid(draft, top, subxids[i]);
	draft->unsorted = true;
}

void
sc_sort_recovered(SharedContents *draft)
{
	sc_list_sort(&sc_tops, &draft->tops);
	sc_list_sort(&sc_subs, &draft->subs);
	draft->xmin = sc_list_oldest(&sc_tops, &draft->tops, draft->xmax);
	draft->unsorted = false;
}

/*
 * Bring the shared snapshot up to date but for its xmax, which is about to
 * become xmax.
 */
pg_attribute_hot void
sc_apply_on_primary(SharedContents *draft, XidEvent event, TransactionId xid,
					int nsubxids, const TransactionId *subxids, TransactionId xmax)
{
	if (unlikely(draft->unsorted) && event != XID_EVENT_RECOVERED)
		sc_sort_recovered(draft);

	switch (event)
	{
		case XID_EVENT_END:
			sc_queue_note_end(xid);
			if (xid_before(xid, draft->xmax))
				remove_transaction(draft, xid);
			admit_queued(draft, xmax, xid);
			break;

		case XID_EVENT_SUBXACT_ABORT:
			admit_queued(draft, xmax, InvalidTransactionId);
			abort_subxids(draft, xid);
			break;

		case XID_EVENT_RECOVERY_END:
			/* Only prepared transactions survive, and they are reported next. */
			sc_list_clear(&sc_subs, &draft->subs);
			draft->recovery = false;
			draft->unlisted = InvalidTransactionId;
			draft->nunlisted = 0;
			break;

		case XID_EVENT_RECOVERED:
			add_recovered(draft, xid, nsubxids, subxids);
			break;

		default:

			/*
			 * Nothing ended.  But xmax can move when a promoted standby
			 * discards KnownAssignedXids, which is after it accepts writes.
			 */
			admit_queued(draft, xmax, InvalidTransactionId);
			break;
	}

	draft->xmin = sc_list_oldest(&sc_tops, &draft->tops, xmax);

	/* XidInMVCCSnapshot() would miss the xids behind one that precedes xmin. */
	Assert(draft->unsorted || *sc_suspended ||
		   !xid_before(sc_list_oldest(&sc_subs, &draft->subs, xmax), draft->xmin));
}
