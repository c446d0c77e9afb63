/*-------------------------------------------------------------------------
 *
 * entry.c
 *	  Copying snapshots out of the shared entry.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/procarray.h"
#include "storage/shmem.h"

#include "cache/entry.h"
#include "settings.h"
#include "subtrans/map.h"
#include "xid_array.h"

/*
 * A snapshot is copied several times per statement.  Beyond this many subxids
 * it is cheaper to leave them out and look up parents in the map.
 */
#define MAX_COPIED_SUBXIDS 256

SnapcacheEntry *sc_entry = NULL;
TransactionId *sc_entry_xip = NULL;
TransactionId *sc_entry_subxip = NULL;

static Size
entry_shmem_size(void)
{
	return add_size(offsetof(EntryShmem, xids),
					mul_size(snapcache_max_xids() + snapcache_max_subxids(),
							 sizeof(TransactionId)));
}

void
sc_entry_shmem_request(void)
{
	RequestAddinShmemSpace(entry_shmem_size());
}

void
sc_entry_shmem_init(void)
{
	bool		found;
	EntryShmem *shmem;

	if (snapcache_max_xids() != GetMaxSnapshotXidCount() ||
		snapcache_max_subxids() != GetMaxSnapshotSubxidCount())
		ereport(FATAL,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snapcache disagrees with the server about the size of a snapshot"),
				 errdetail("It has room for %d xids and %d subxids, and the server for %d and %d.",
						   snapcache_max_xids(), snapcache_max_subxids(),
						   GetMaxSnapshotXidCount(), GetMaxSnapshotSubxidCount()),
				 errhint("Rebuild snapcache with this server's pg_config, or remove it from \"shared_preload_libraries\".")));

	shmem = ShmemInitStruct("snapcache entry", entry_shmem_size(), &found);
	sc_entry = &shmem->entry;
	sc_entry_xip = shmem->xids;
	sc_entry_subxip = shmem->xids + snapcache_max_xids();

	if (!found)
	{
		memset(shmem, 0, offsetof(EntryShmem, xids));
		pg_atomic_init_u64(&sc_entry->version, ENTRY_INVALID);
		sc_entry->recovery = true;
	}
}

/*
 * Should a reader do without a complete list of subxids that it could have?
 *
 * That pays only as long as the map can name the parents.  Once the oldest
 * transaction is about to outlive the map we list the subxids after all,
 * provided that core's snapshot could be as large.
 */
static inline bool
too_many_to_copy(const SnapcacheEntry *entry, uint32 xcnt, uint32 subxcnt)
{
	return subxcnt > MAX_COPIED_SUBXIDS &&
		snapcache_strategy == STRATEGY_INCREMENTAL &&
		(sc_map_covers(entry->xmin, entry->xmax) ||
		 subxcnt > xcnt * PGPROC_MAX_CACHED_SUBXIDS);
}

/*
 * Take this backend's xids out of its copy.  Parallel workers have none here,
 * and so keep their leader's.
 */
static pg_noinline void
drop_own_xids(Snapshot snapshot, TransactionId myxid, bool sorted)
{
	int			nown = MyProc->subxidStatus.count;
	int			next = 0;
	int			kept = 0;

	/* A hidden xid is in nobody's xmin but its owner's. */
	if (xid_before(myxid, snapshot->xmin))
		snapshot->xmin = myxid;

	if (sorted)
		snapshot->xcnt = xids_remove(snapshot->xip, (int) snapshot->xcnt, myxid);
	else
	{
		for (uint32 i = 0; i < snapshot->xcnt; i++)
		{
			if (snapshot->xip[i] == myxid)
			{
				snapshot->xip[i] = snapshot->xip[--snapshot->xcnt];
				break;
			}
		}
	}

	/*
	 * Our subxids are listed in the order that they have in our PGPROC.  Any
	 * that it had no room for stay, which is as harmless as their being past
	 * xmax: visibility checks recognize their own transaction first.
	 */
	if (nown == 0)
		return;
	for (int i = 0; i < snapshot->subxcnt; i++)
	{
		if (next < nown && snapshot->subxip[i] == MyProc->subxids.xids[next])
			next++;
		else
			snapshot->subxip[kept++] = snapshot->subxip[i];
	}
	snapshot->subxcnt = kept;
}

/*
 * Fill a snapshot from the entry, as this backend should see it.
 *
 * The entry may be changing meanwhile, so this must be safe on any mixture of
 * old and new fields.  The caller sets snapXactCompletionCount if the copy
 * turns out to be good.
 */
void
sc_entry_copy(Snapshot snapshot, SnapshotHorizon *horizon)
{
	SnapcacheEntry entry = *sc_entry;
	TransactionId myxid = MyProc->xid;
	uint32		xcnt;
	uint32		subxcnt;
	bool		overflowed;

	/* Fetch each field just once. */
	pg_compiler_barrier();
	xcnt = Min((uint32) entry.xcnt, (uint32) snapcache_max_xids());
	subxcnt = Min((uint32) entry.subxcnt, (uint32) snapcache_max_subxids());

	/* Neither we nor core may reuse this snapshot if we give up on it. */
	snapshot->snapXactCompletionCount = 0;

	overflowed = entry.nunlisted > 0;
	if (!entry.recovery)
	{
		if (overflowed && TransactionIdIsValid(myxid) &&
			entry.sole_unlisted == myxid)
			overflowed = false;
		if (overflowed || too_many_to_copy(&entry, xcnt, subxcnt))
		{
			overflowed = true;
			subxcnt = 0;
		}
	}

	*horizon = entry.horizon;
	snapshot->xmin = entry.xmin;
	snapshot->xmax = entry.xmax;
	snapshot->xcnt = xcnt;
	snapshot->subxcnt = (int32) subxcnt;
	snapshot->suboverflowed = overflowed;
	snapshot->takenDuringRecovery = entry.recovery;

	SC_INJECTION_POINT("snapcache-copying", snapshot);

	if (xcnt > 0)
		memcpy(snapshot->xip, sc_entry_xip, xcnt * sizeof(TransactionId));
	if (subxcnt > 0)
		memcpy(snapshot->subxip, sc_entry_subxip, subxcnt * sizeof(TransactionId));

	if (TransactionIdIsValid(myxid) && xid_before(myxid, entry.xmax))
		drop_own_xids(snapshot, myxid, entry.sorted);

	sc_mark_as_ours(snapshot, entry.sorted);
}
