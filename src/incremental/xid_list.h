/*-------------------------------------------------------------------------
 *
 * xid_list.h
 *	  An ascending list of xids that is read without a lock.
 *
 * A list only grows.  A new xid goes at the end.  A removed one stays where it
 * is, stamped with the number of removals before it, and is also written to a
 * journal.  So a *position*, which says how far both had grown at some moment,
 * is all that a reader needs in order to see the list as it was then, however
 * it has changed since.  Two positions tell it what has changed in between.
 *
 * Now and then the list is *rearranged*: the removed xids are squeezed out,
 * and the journal is emptied.  That voids all earlier positions.  It takes one
 * pass, and comes only after as many removals as there are xids left, or when
 * the journal is full.
 *
 * Locking rules:
 *
 * - A writer holds ProcArrayLock exclusively, and has a completion count that
 *	 has not been published.  It publishes the new position with that count.
 *
 * - A reader may trust what it has read only if sc_list_is_intact() afterwards,
 *	 for the count that came with its position.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_XID_LIST_H
#define SNAPCACHE_XID_LIST_H

#include "cache/shared_snapshot.h"

#define XID_REMOVED ((uint32) 1 << 31)

/* Even a short list is not rearranged more often than every so many removals. */
#define MIN_REMOVALS 64

typedef struct ListedXid
{
	TransactionId xid;

	/* XID_REMOVED and the stamp, or else any value that the writer likes */
	uint32		state;
} ListedXid;

/* One process's handle on a list in shared memory */
typedef struct XidList
{
	pg_atomic_uint64 *rearranged;	/* the count at which that last happened */
	TransactionId *journal;
	ListedXid  *items;
	int			max_count;
	int			max_removed;
	int			hint;			/* where our last search ended */
} XidList;

/* The running xids and subxids */
extern XidList sc_tops;
extern XidList sc_subs;

extern void sc_lists_shmem_request(void);
extern void sc_lists_shmem_init(void);
extern ListedXid *sc_list_search(XidList *list, const ListPosition *at, TransactionId xid);
extern void sc_list_compact(XidList *list, ListPosition *at);
extern void sc_list_clear(XidList *list, ListPosition *at);
extern void sc_list_sort(XidList *list, const ListPosition *at);

/* Had this item been removed at that position? */
static inline bool
sc_list_lacks(const ListPosition *at, const ListedXid *item)
{
	return *(const volatile uint32 *) &item->state - XID_REMOVED < (uint32) at->nremoved;
}

/* Are the positions that were published from this count on still good? */
static inline bool
sc_list_is_intact(const XidList *list, uint64 count)
{
	/* pairs with the write barrier in begin_rearranging() */
	pg_read_barrier();
	return pg_atomic_read_u64(list->rearranged) <= count;
}

/*
 * The item for xid, or NULL if it was not in the list at that position.  This
 * stays within bounds even while the list is being rearranged.
 */
static inline ListedXid *
sc_list_find(XidList *list, const ListPosition *at, TransactionId xid)
{
	ListedXid  *item = &list->items[at->first];

	if (at->first == at->nitems)
		return NULL;
	if (xid_before(item->xid, xid))
		item = sc_list_search(list, at, xid);

	return item->xid == xid && !sc_list_lacks(at, item) ? item : NULL;
}

static inline bool
sc_list_is_full(const XidList *list, const ListPosition *at)
{
	return sc_list_count(at) == list->max_count;
}

/* The list must not be full, and must be sorted again if xid is not the newest. */
static inline void
sc_list_append(XidList *list, ListPosition *at, TransactionId xid, uint32 state)
{
	Assert(!sc_list_is_full(list, at));
	list->items[at->nitems++] = (ListedXid)
	{
		xid, state
	};
}

/*
 * Remove an item.  Pointers to other items are of no use afterwards.
 */
static inline void
sc_list_remove(XidList *list, ListPosition *at, ListedXid *item)
{
	list->journal[at->nremoved] = item->xid;
	item->state = XID_REMOVED | at->nremoved++;

	if (item == &list->items[at->first])
	{
		while (at->first < at->nitems && list->items[at->first].state >= XID_REMOVED)
			at->first++;
	}

	if (at->nremoved == list->max_removed ||
		at->nremoved >= sc_list_count(at) + MIN_REMOVALS)
		sc_list_compact(list, at);
}

/* For the writer */
static inline TransactionId
sc_list_oldest(const XidList *list, const ListPosition *at, TransactionId otherwise)
{
	return at->first < at->nitems ? list->items[at->first].xid : otherwise;
}

#endif							/* SNAPCACHE_XID_LIST_H */
