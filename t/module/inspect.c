/*-------------------------------------------------------------------------
 *
 * inspect.c
 *	  Looking at what SQL does not show.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "cache/shared_snapshot.h"

PG_FUNCTION_INFO_V1(test_snapshot_shape);
PG_FUNCTION_INFO_V1(test_own_snapshots);
PG_FUNCTION_INFO_V1(test_oldest_xid);
PG_FUNCTION_INFO_V1(test_count_waiting);
PG_FUNCTION_INFO_V1(test_is_waiting);

/* Describe the snapshot of the calling query. */
Datum
test_snapshot_shape(PG_FUNCTION_ARGS)
{
	Snapshot	snapshot = GetActiveSnapshot();

	PG_RETURN_TEXT_P(cstring_to_text(psprintf("%u xids, %d subxids%s%s%s",
											  snapshot->xcnt,
											  snapshot->subxcnt,
											  snapshot->suboverflowed ? ", overflowed" : "",
											  SnapshotIsSorted(snapshot) ? ", sorted" : "",
											  snapshot->takenDuringRecovery ? ", recovery" : "")));
}

/*
 * Refresh five static snapshots that are not MVCC, as some libraries have, and
 * count those that were reused as they were.
 */
Datum
test_own_snapshots(PG_FUNCTION_ARGS)
{
	static SnapshotData snapshots[5];
	int			reused = 0;

	for (int i = 0; i < (int) lengthof(snapshots); i++)
	{
		snapshots[i].snapshot_type = SNAPSHOT_SELF;
		snapshots[i].xcnt = PG_UINT32_MAX;
		if (GetSnapshotData(&snapshots[i])->xcnt == PG_UINT32_MAX)
			reused++;
	}

	PG_RETURN_INT32(reused);
}

/* The oldestXid that readers of the shared snapshot get, given its size */
Datum
test_oldest_xid(PG_FUNCTION_ARGS)
{
	bool		found;
	SharedSnapshot *shared = ShmemInitStruct("snapcache shared snapshot", (Size) PG_GETARG_INT64(0), &found);

	PG_RETURN_TRANSACTIONID(shared->contents.oldest_xid);
}

/* Count a wait event's waiters.  pg_stat_activity would need ProcArrayLock. */
static int
count_waiting(int pid, const char *wanted)
{
	int			count = 0;

	for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
	{
		const PGPROC *proc = &ProcGlobal->allProcs[i];
		const char *event = pgstat_get_wait_event(proc->wait_event_info);

		if ((pid == 0 || proc->pid == pid) && event != NULL && pg_strcasecmp(event, wanted) == 0)
			count++;
	}
	return count;
}

Datum
test_count_waiting(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(count_waiting(0, text_to_cstring(PG_GETARG_TEXT_PP(0))));
}

Datum
test_is_waiting(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(count_waiting(PG_GETARG_INT32(0), text_to_cstring(PG_GETARG_TEXT_PP(1))) > 0);
}
