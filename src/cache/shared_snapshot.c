/*-------------------------------------------------------------------------
 *
 * shared_snapshot.c
 *	  The entry's shared memory, and copying its plain arrays.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/procarray.h"
#include "storage/shmem.h"

#include "cache/shared_snapshot.h"
#include "settings.h"

SnapcacheEntry *sc_entry = NULL;
XidList		sc_tops;
XidList		sc_subs;
TransactionId *sc_entry_xip = NULL;
TransactionId *sc_entry_subxip = NULL;

static Size
entry_shmem_size(void)
{
	int			nxids = snapcache_max_xids() + snapcache_max_subxids();

	return add_size(offsetof(EntryShmem, xids),
					mul_size(snapcache_strategy == STRATEGY_REBUILD ? nxids : 0,
							 sizeof(TransactionId)));
}

void
sc_entry_shmem_request(void)
{
	int			slots = snapcache_max_xids();

	RequestAddinShmemSpace(entry_shmem_size());
	if (snapcache_strategy == STRATEGY_INCREMENTAL)
	{
		RequestAddinShmemSpace(sc_list_shmem_size(slots, slots));
		RequestAddinShmemSpace(sc_list_shmem_size(snapcache_max_subxids(),
												  REMOVED_SUBXIDS_PER_SLOT * slots));
	}
}

void
sc_entry_shmem_init(void)
{
	int			slots = snapcache_max_xids();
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
	if (!found)
	{
		memset(shmem, 0, offsetof(EntryShmem, xids));
		pg_atomic_init_u64(&sc_entry->version, ENTRY_INVALID);
		sc_entry->contents.recovery = true;
	}

	if (snapcache_strategy == STRATEGY_INCREMENTAL)
	{
		sc_list_shmem_init(&sc_tops, "snapcache xids", slots, slots);
		sc_list_shmem_init(&sc_subs, "snapcache subxids", snapcache_max_subxids(),
						   REMOVED_SUBXIDS_PER_SLOT * slots);
	}
	else
	{
		sc_entry_xip = shmem->xids;
		sc_entry_subxip = shmem->xids + snapcache_max_xids();
	}
}

/*
 * Take this backend's xids out of its copy.  Parallel workers have none here,
 * and so keep their leader's.
 */
static pg_noinline void
drop_own_xids(Snapshot snapshot)
{
	int			nown = MyProc->subxidStatus.count;
	int			next = 0;
	int			kept = 0;

	for (uint32 i = 0; i < snapshot->xcnt; i++)
	{
		if (snapshot->xip[i] == MyProc->xid)
		{
			snapshot->xip[i] = snapshot->xip[--snapshot->xcnt];
			break;
		}
	}

	/* Our subxids are listed in the order that they have in our PGPROC. */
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
 * Under the rebuild strategy, fill a snapshot as this backend should see it.
 *
 * The entry may be changing meanwhile, so this must be safe on any mixture of
 * old and new fields.  The caller sets snapXactCompletionCount if the copy
 * turns out to be good.
 */
void
sc_entry_copy_arrays(Snapshot snapshot, const EntryContents *seen)
{
	uint32		xcnt = Min((uint32) seen->tops.nitems, (uint32) snapcache_max_xids());
	uint32		subxcnt = Min((uint32) seen->subs.nitems, (uint32) snapcache_max_subxids());

	/* Neither we nor core may reuse this snapshot if we give up on it. */
	snapshot->snapXactCompletionCount = 0;

	snapshot->xmin = sc_entry_my_xmin(seen);
	snapshot->xmax = seen->xmax;
	snapshot->suboverflowed = sc_entry_is_overflowed(seen);
	snapshot->takenDuringRecovery = seen->recovery;
	if (snapshot->suboverflowed && !seen->recovery)
		subxcnt = 0;
	snapshot->xcnt = xcnt;
	snapshot->subxcnt = (int32) subxcnt;

	SC_INJECTION_POINT("snapcache-copying", snapshot);

	if (xcnt > 0)
		memcpy(snapshot->xip, sc_entry_xip, xcnt * sizeof(TransactionId));
	if (subxcnt > 0)
		memcpy(snapshot->subxip, sc_entry_subxip, subxcnt * sizeof(TransactionId));

	if (TransactionIdIsValid(MyProc->xid) && xid_before(MyProc->xid, seen->xmax))
		drop_own_xids(snapshot);

	/* A scan finds a standby's xids in order. */
	sc_mark_as_ours(snapshot, seen->recovery);
}
