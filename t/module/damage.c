/*-------------------------------------------------------------------------
 *
 * damage.c
 *	  Damaging the cache.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "cache/shared_snapshot.h"
#include "overflow/parent_list_shared.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): the library does not export it */
#include "incremental/xid_list.c"

PG_FUNCTION_INFO_V1(test_damage);

static bool
is_rebuild(void)
{
	return strcmp(GetConfigOption("snapcache.strategy", false, false), "rebuild") == 0;
}

/* The place of the shared snapshot's nth xid or subxid, under either strategy */
static TransactionId *
place_of(const SharedContents *contents, bool sub, int n)
{
	int			slots = snapcache_max_xids();
	bool		found;
	ListedXid  *item;

	if (is_rebuild())
	{
		TransactionId *xids = ShmemInitStruct("snapcache xid arrays",
											  (slots + snapcache_max_subxids()) * sizeof(TransactionId), &found);

		return &xids[(sub ? slots : 0) + n];
	}

	sc_lists_shmem_init();
	item = sub ? &sc_subs.items[contents->subs.first + n] : &sc_tops.items[contents->tops.first + n];
	item->state &= ~XID_REMOVED;
	return &item->xid;
}

/* Damage a shared area, given the kind of damage and the area's name and size. */
Datum
test_damage(PG_FUNCTION_ARGS)
{
	const char *kind = text_to_cstring(PG_GETARG_TEXT_PP(0));
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Size		size = (Size) PG_GETARG_INT64(2);
	bool		found;
	char	   *area = ShmemInitStruct(name, size, &found);
	SharedContents *shared = &((SharedSnapshot *) area)->contents;
	ParentList *list = (ParentList *) area;

	if (strcmp(kind, "xmin") == 0)
		shared->xmin = shared->xmax;
	else if (strcmp(kind, "xmax") == 0)
		shared->xmax--;
	else if (strcmp(kind, "lost xid") == 0)
		shared->tops.nitems--;
	else if (strcmp(kind, "extra xid") == 0)
		*place_of(shared, false, shared->tops.nitems++ - shared->tops.first) = shared->xmax - 1;
	else if (strcmp(kind, "lost subxid") == 0 && is_rebuild())
		shared->subs.nitems--;
	else if (strcmp(kind, "lost subxid") == 0)
		shared->subs.first++;
	else if (strcmp(kind, "lost hidden xid") == 0)
		shared->any_hidden = false;
	else if (strcmp(kind, "huge counts") == 0)
	{
		for (int i = 0; i < snapcache_max_xids() + snapcache_max_subxids(); i++)
			*place_of(shared, false, i) = shared->xmax - 1;
		shared->tops.nitems = shared->subs.nitems = PG_INT32_MAX;
	}
	else if (strcmp(kind, "order") == 0)
	{
		TransactionId first = *place_of(shared, true, 0);

		*place_of(shared, true, 0) = *place_of(shared, true, 1);
		*place_of(shared, true, 1) = first;
	}
	else if (strcmp(kind, "stale subxid") == 0)
		*place_of(shared, true, 0) = shared->xmin - 1;
	else if (strcmp(kind, "lost overflow") == 0)
		shared->nunlisted = 0;
	else if (strcmp(kind, "lost parents") == 0)
		memset(area + size % BLCKSZ, 0, size - size % BLCKSZ);
	else if (strcmp(kind, "lost entry") == 0)
		list->count--;
	else if (strcmp(kind, "extra entry") == 0)
	{
		list->entries[list->count] = list->entries[0];
		list->entries[list->count++].xid = (TransactionId) list->upto - 1;
	}
	else
		elog(ERROR, "unknown kind of damage: %s", kind);

	PG_RETURN_VOID();
}
