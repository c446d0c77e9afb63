/*-------------------------------------------------------------------------
 *
 * shared_snapshot.c
 *	  The snapshot that all backends share.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/procarray.h"
#include "storage/shmem.h"

#include "cache/shared_snapshot.h"

SnapcacheEntry *sc_entry = NULL;

void
sc_entry_shmem_request(void)
{
	RequestAddinShmemSpace(PG_CACHE_LINE_SIZE);
}

void
sc_entry_shmem_init(void)
{
	bool		found;

	if (snapcache_max_xids() != GetMaxSnapshotXidCount() ||
		snapcache_max_subxids() != GetMaxSnapshotSubxidCount())
		ereport(FATAL,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snapcache disagrees with the server about the size of a snapshot"),
				 errdetail("It has room for %d xids and %d subxids, and the server for %d and %d.",
						   snapcache_max_xids(), snapcache_max_subxids(),
						   GetMaxSnapshotXidCount(), GetMaxSnapshotSubxidCount()),
				 errhint("Rebuild snapcache with this server's pg_config, or remove it from \"shared_preload_libraries\".")));

	sc_entry = ShmemInitStruct("snapcache entry", PG_CACHE_LINE_SIZE, &found);
	if (!found)
	{
		memset(sc_entry, 0, sizeof(SnapcacheEntry));
		pg_atomic_init_u64(&sc_entry->version, ENTRY_INVALID);
		sc_entry->contents.recovery = true;
	}
}

/*
 * The caller keeps out any writer that needs ProcArrayLock only in shared mode.
 */
EntrySummary
sc_entry_summarize(void)
{
	EntrySummary summary;

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	summary.xmin = sc_entry->contents.xmin;
	summary.xmax = sc_entry->contents.xmax;
	summary.xid_count = sc_list_count(&sc_entry->contents.tops);
	summary.subxid_count = sc_list_count(&sc_entry->contents.subs);
	summary.overflowed = sc_entry->contents.nunlisted > 0;
	summary.valid = sc_entry_version() != ENTRY_INVALID;
	LWLockRelease(ProcArrayLock);

	return summary;
}
