/*-------------------------------------------------------------------------
 *
 * xid_list.c
 *	  Searching and rearranging a list of xids.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "incremental/xid_list.h"
#include "state.h"

#define ST_SORT sort_items
#define ST_ELEMENT_TYPE ListedXid
#define ST_COMPARE(a, b) ((int32) ((a)->xid - (b)->xid))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Room in sc_subs for removed subxids, for each transaction slot */
#define REMOVED_SUBXIDS_PER_SLOT 16

XidList		sc_tops;
XidList		sc_subs;

static Size
list_shmem_size(int max_count, int max_removed)
{
	return add_size(PG_CACHE_LINE_SIZE + CACHELINEALIGN(mul_size(max_removed, sizeof(TransactionId))),
					mul_size(add_size(max_count, max_removed), sizeof(ListedXid)));
}

static void
list_shmem_init(XidList *list, const char *name, int max_count, int max_removed)
{
	Size		size = list_shmem_size(max_count, max_removed);
	bool		found;
	char	   *area = ShmemInitStruct(name, size, &found);

	list->rearranged = (pg_atomic_uint64 *) area;
	list->journal = (TransactionId *) (area + PG_CACHE_LINE_SIZE);
	list->items = (ListedXid *) CACHELINEALIGN(list->journal + max_removed);
	list->max_count = max_count;
	list->max_removed = max_removed;

	if (!found)
	{
		/* Let the kernel provide the pages now, not under ProcArrayLock. */
		memset(area, 0, size);
		pg_atomic_init_u64(list->rearranged, 0);
	}
}

void
sc_lists_shmem_request(void)
{
	int			slots = snapcache_max_xids();

	RequestAddinShmemSpace(list_shmem_size(slots, slots));
	RequestAddinShmemSpace(list_shmem_size(snapcache_max_subxids(), REMOVED_SUBXIDS_PER_SLOT * slots));
}

void
sc_lists_shmem_init(void)
{
	int			slots = snapcache_max_xids();

	list_shmem_init(&sc_tops, "snapcache xids", slots, slots);
	list_shmem_init(&sc_subs, "snapcache subxids", snapcache_max_subxids(), REMOVED_SUBXIDS_PER_SLOT * slots);
}

/*
 * The index of the first item in [low, high] that is not before xid.  The one
 * at "high" is known not to be.
 *
 * The search widens from where the last one ended, since a transaction's xids
 * are looked for one after another and tend to lie together.
 */
static int
search(const XidList *list, int low, int high, TransactionId xid)
{
	const ListedXid *items = list->items;
	int			start = Max(low, Min(list->hint, high));
	int			step = 1;

	if (xid_before(items[start].xid, xid))
	{
		for (low = start; low + step < high && xid_before(items[low + step].xid, xid); step *= 2)
			low += step;
		high = Min(high, low + step);
	}
	else
	{
		for (high = start; high - step >= low && !xid_before(items[high - step].xid, xid); step *= 2)
			high -= step;
		low = Max(low, high - step + 1);
	}

	while (low < high)
	{
		int			middle = low + (high - low) / 2;

		if (xid_before(items[middle].xid, xid))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * The first item that is not before xid, or else the last.  The list must not
 * be empty.
 */
ListedXid *
sc_list_search(XidList *list, const ListPosition *at, TransactionId xid)
{
	if (xid_before(list->items[at->nitems - 1].xid, xid))
		return &list->items[at->nitems - 1];

	list->hint = search(list, at->first, at->nitems - 1, xid);
	return &list->items[list->hint];
}

static void
begin_rearranging(XidList *list)
{
	pg_atomic_write_u64(list->rearranged, TransamVariables->xactCompletionCount);
	/* pairs with the read barrier in sc_list_is_intact() */
	pg_write_barrier();
}

void
sc_list_compact(XidList *list, ListPosition *at)
{
	int			kept = 0;

	begin_rearranging(list);
	for (int i = at->first; i < at->nitems; i++)
	{
		ListedXid	item = list->items[i];

		list->items[kept] = item;
		kept += item.state < XID_REMOVED;
	}
	*at = (ListPosition)
	{
		.nitems = kept
	};

	SC_INJECTION_POINT("snapcache-compacted", NULL);
}

void
sc_list_clear(XidList *list, ListPosition *at)
{
	begin_rearranging(list);
	*at = (ListPosition)
	{
		0
	};
}

/* For a list from which nothing has been removed */
void
sc_list_sort(XidList *list, const ListPosition *at)
{
	Assert(at->nremoved == 0);

	begin_rearranging(list);
	sort_items(list->items, at->nitems);
}
