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

SharedSnapshot *sc_shared = NULL;

void
sc_shared_shmem_request(void)
{
	RequestAddinShmemSpace(PG_CACHE_LINE_SIZE);
}

void
sc_shared_shmem_init(void)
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

	sc_shared = ShmemInitStruct("snapcache shared snapshot", PG_CACHE_LINE_SIZE, &found);
	if (!found)
	{
		memset(sc_shared, 0, sizeof(SharedSnapshot));
		pg_atomic_init_u64(&sc_shared->version, VERSION_INVALID);
		sc_shared->contents.recovery = true;
	}
}

/*
 * The caller keeps out any writer that needs ProcArrayLock only in shared mode.
 */
SharedSummary
sc_shared_summarize(void)
{
	SharedSummary summary;

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	summary.xmin = sc_shared->contents.xmin;
	summary.xmax = sc_shared->contents.xmax;
	summary.xid_count = sc_list_count(&sc_shared->contents.tops);
	summary.subxid_count = sc_list_count(&sc_shared->contents.subs);
	summary.overflowed = sc_shared->contents.nunlisted > 0;
	summary.valid = sc_shared_version() != VERSION_INVALID;
	LWLockRelease(ProcArrayLock);

	return summary;
}
