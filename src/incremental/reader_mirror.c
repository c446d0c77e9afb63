/*-------------------------------------------------------------------------
 *
 * reader_mirror.c
 *	  A backend's own copy of a list of xids, as a plain array.
 *
 * A mirror is brought from one position of its list to the next by taking out
 * what the journal names and appending what is new.  It is loaded afresh if the
 * list has been rearranged, or if that is less work.
 *
 * This runs under SerializableXactHashLock too, so it raises no error.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "lib/qunique.h"

#include "compat.h"
#include "incremental/reader_mirror.h"
#include "xid_array.h"

/* Following the journal by one removal costs as much as loading so many xids. */
#define REMOVAL_COST 16

/* We follow it by no more removals than this. */
#define MAX_REMOVALS 1024

static inline int
compare_indexes(const void *a, const void *b)
{
	return *(const int *) a - *(const int *) b;
}

#define ST_SORT sort_indexes
#define ST_ELEMENT_TYPE int
#define ST_COMPARE(a, b) compare_indexes(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * See to it that "more" xids can be appended, and that those which are there
 * may be moved if "alone".
 *
 * A statement that takes several snapshots is still using the block.  But the
 * one that the statement before it used is free by now, and mostly the same.
 */
static bool
make_room(Mirror *mirror, int more, bool alone)
{
	XidBlock   *old = mirror->block;
	XidBlock   *block = mirror->spare;
	int			capacity = mirror->count + more;
	int			same = Min(mirror->spare_agreeing, mirror->unchanged);

	if (old != NULL && old->capacity >= capacity && !(alone && old->users > 1))
		return true;

	if (block == NULL || block->users > 1 || block->capacity < capacity)
	{
		capacity += capacity / 4 + 64;
		block = malloc(offsetof(XidBlock, xids) + capacity * sizeof(TransactionId));
		if (block == NULL)
			return false;
		block->users = 1;
		block->capacity = capacity;
		sc_block_release(mirror->spare);
		same = 0;
	}
	if (old != NULL)
		memcpy(block->xids + same, old->xids + same, (mirror->count - same) * sizeof(TransactionId));

	mirror->block = block;
	mirror->spare = old;
	mirror->spare_agreeing = mirror->count;
	return true;
}

/*
 * Take out the xids that the journal has gained.  Some of them came and went
 * since we last looked.
 */
static bool
follow_journal(Mirror *mirror, const XidList *list, const ListPosition *at)
{
	int			gone[MAX_REMOVALS + 1];
	int			ngone = 0;
	int			kept;

	for (int i = mirror->at.nremoved; i < at->nremoved; i++)
	{
		int			index = xids_find(mirror->block->xids, mirror->count, list->journal[i]);

		if (index >= 0)
			gone[ngone++] = index;
	}
	if (ngone == 0)
		return true;

	if (!make_room(mirror, 0, true))
		return false;

	/*
	 * A journal names an xid twice if it is being refilled, or is an epoch
	 * old.
	 */
	sort_indexes(gone, ngone);
	ngone = (int) qunique(gone, ngone, sizeof(int), compare_indexes);
	gone[ngone] = mirror->count;
	kept = mirror->unchanged = gone[0];
	for (int i = 0; i < ngone; i++)
	{
		int			between = gone[i + 1] - gone[i] - 1;

		memmove(&mirror->block->xids[kept], &mirror->block->xids[gone[i] + 1],
				between * sizeof(TransactionId));
		kept += between;
	}
	mirror->count = kept;
	return true;
}

/* Take the given xids, which ascend, out of those from "start" on. */
static void
leave_out(Mirror *mirror, int start, const TransactionId *own, int nown)
{
	TransactionId *xids = mirror->block->xids;
	int			kept = start + xids_lower_bound(xids + start, mirror->count - start, own[0]);
	int			next = 0;

	for (int i = kept; i < mirror->count; i++)
	{
		while (next < nown && xid_before(own[next], xids[i]))
			next++;
		if (next < nown && own[next] == xids[i])
			mirror->left_out = xids[i];
		else
			xids[kept++] = xids[i];
	}
	mirror->count = kept;
}

static bool
update(Mirror *mirror, const XidList *list, const ListPosition *at,
	   const TransactionId *own, int nown)
{
	int			nremoved = at->nremoved - mirror->at.nremoved;
	bool		afresh = mirror->version == 0 || !sc_list_is_intact(list, mirror->version) ||
		nremoved > Min(MAX_REMOVALS, (at->nitems - at->first) / REMOVAL_COST);
	int			from = afresh ? at->first : Max(mirror->at.nitems, at->first);
	TransactionId *xids;
	int			start;
	int			count;

	SC_INJECTION_POINT("snapcache-mirroring", NULL);

	mirror->unchanged = mirror->count;
	if (afresh)
	{
		mirror->count = mirror->unchanged = 0;
		mirror->left_out = InvalidTransactionId;
	}
	else if (nremoved > 0 && !follow_journal(mirror, list, at))
		return false;

	if (!make_room(mirror, at->nitems - from, afresh))
		return false;

	xids = mirror->block->xids;
	count = start = mirror->count;
	for (int i = from; i < at->nitems; i++)
	{
		xids[count] = list->items[i].xid;
		count += !sc_list_lacks(at, &list->items[i]);
	}
	mirror->count = count;

	if (nown > 0 && count > start)
		leave_out(mirror, start, own, nown);
	return count <= list->max_count;
}

/*
 * Make the mirror show the list at a position, less this backend's own xids.
 * Fails if the list has been rearranged since, or memory has run out.
 */
bool
sc_mirror_update(Mirror *mirror, const XidList *list,
				 const ListPosition *at, uint64 version,
				 const TransactionId *own, int nown)
{
	if (at->nitems == mirror->at.nitems && at->nremoved == mirror->at.nremoved &&
		mirror->version != 0 && sc_list_is_intact(list, mirror->version))
	{
		mirror->unchanged = mirror->count;
		return true;
	}

	/* The first test only saves work while the writer is at it. */
	if (!sc_list_is_intact(list, version) ||
		!update(mirror, list, at, own, nown) || !sc_list_is_intact(list, version))
	{
		mirror->version = 0;
		mirror->unchanged = 0;
		return false;
	}

	mirror->spare_agreeing = Min(mirror->spare_agreeing, mirror->unchanged);

	mirror->at = *at;
	mirror->version = version;
	return true;
}
