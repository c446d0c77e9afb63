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

#include "cache/entry.h"
#include "subtrans/parents.h"

PG_FUNCTION_INFO_V1(test_damage);

/* Damage a shared area, given the kind of damage and the area's name and size. */
Datum
test_damage(PG_FUNCTION_ARGS)
{
	const char *kind = text_to_cstring(PG_GETARG_TEXT_PP(0));
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Size		size = (Size) PG_GETARG_INT64(2);
	bool		found;
	char	   *area = ShmemInitStruct(name, size, &found);
	EntryShmem *shmem = (EntryShmem *) area;
	ParentList *list = (ParentList *) area;

	if (strcmp(kind, "xmin") == 0)
		shmem->entry.xmin = shmem->entry.xmax;
	else if (strcmp(kind, "xmax") == 0)
		shmem->entry.xmax--;
	else if (strcmp(kind, "lost xid") == 0)
		shmem->entry.xcnt--;
	else if (strcmp(kind, "extra xid") == 0)
		shmem->xids[shmem->entry.xcnt++] = shmem->entry.xmax - 1;
	else if (strcmp(kind, "lost subxid") == 0)
		shmem->entry.subxcnt--;
	else if (strcmp(kind, "huge counts") == 0)
	{
		for (int i = 0; i < snapcache_max_xids() + snapcache_max_subxids(); i++)
			shmem->xids[i] = shmem->entry.xmax - 1;
		shmem->entry.xcnt = shmem->entry.subxcnt = PG_INT32_MAX;
	}
	else if (strcmp(kind, "order") == 0)
	{
		TransactionId *subxip = shmem->xids + snapcache_max_xids();
		TransactionId first = subxip[0];

		subxip[0] = subxip[1];
		subxip[1] = first;
	}
	else if (strcmp(kind, "stale subxid") == 0)
		shmem->xids[snapcache_max_xids()] = shmem->entry.xmin - 1;
	else if (strcmp(kind, "lost overflow") == 0)
		shmem->entry.nunlisted = 0;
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
