/*-------------------------------------------------------------------------
 *
 * snapcache_test.c
 *	  What the tests cannot do from SQL: look inside a snapshot, damage the
 *	  cache, hold a process still, write from a background worker, take xids
 *	  irregularly, and pose as a different server.
 *
 * A process is held by a file, because releasing it through SQL would take a
 * snapshot, which is what it may be blocking.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "entry.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);
PGDLLEXPORT void test_worker_main(Datum database);

PG_FUNCTION_INFO_V1(test_snapshot_shape);
PG_FUNCTION_INFO_V1(test_damage);
PG_FUNCTION_INFO_V1(test_oldest_xid);
PG_FUNCTION_INFO_V1(test_count_waiting);
PG_FUNCTION_INFO_V1(test_hold_procarray);
PG_FUNCTION_INFO_V1(test_pause_after_commits);
PG_FUNCTION_INFO_V1(test_attach_pause);
PG_FUNCTION_INFO_V1(test_start_worker);
PG_FUNCTION_INFO_V1(test_waste_xids);
PG_FUNCTION_INFO_V1(test_exit_with_xid);

/* Runs after the ProcArray has been sized, and before snapcache looks at it. */
static void
miscount_slots(void)
{
	max_prepared_xacts--;
}

/*
 * When preloaded ahead of snapcache, make the server look as the environment
 * variable SNAPCACHE_TEST_API says: its hook API "absent", "newer" or "taken",
 * or its snapshots "larger".
 */
void
_PG_init(void)
{
	static SnapshotHookAPI newer = {.version = SNAPSHOT_HOOK_VERSION + 1};
	static const SnapshotHooks no_hooks = {0};
	const char *pose = getenv("SNAPCACHE_TEST_API");
	void	  **api = find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);

	if (!process_shared_preload_libraries_in_progress || pose == NULL)
		return;

	if (strcmp(pose, "absent") == 0)
		*api = NULL;
	else if (strcmp(pose, "newer") == 0)
		*api = &newer;
	else if (strcmp(pose, "larger") == 0)
		shmem_startup_hook = miscount_slots;
	else if (*api != NULL)
		((SnapshotHookAPI *) *api)->install(&no_hooks);
}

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
	else
		elog(ERROR, "unknown kind of damage: %s", kind);

	PG_RETURN_VOID();
}

/* The oldestXid that readers of the entry get, given the entry's size */
Datum
test_oldest_xid(PG_FUNCTION_ARGS)
{
	bool		found;
	EntryShmem *shmem = ShmemInitStruct("snapcache entry", (Size) PG_GETARG_INT64(0), &found);

	PG_RETURN_TRANSACTIONID(shmem->entry.horizon.oldest_xid);
}

/* Count a wait event's waiters.  pg_stat_activity would need ProcArrayLock. */
Datum
test_count_waiting(PG_FUNCTION_ARGS)
{
	const char *wanted = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int			count = 0;

	for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
	{
		const char *event = pgstat_get_wait_event(ProcGlobal->allProcs[i].wait_event_info);

		if (event != NULL && pg_strcasecmp(event, wanted) == 0)
			count++;
	}

	PG_RETURN_INT32(count);
}

/* If the file exists, rename it to *.paused and wait for that to go away. */
static void
pause_if_armed(const char *path)
{
	char		paused[MAXPGPATH + 16];

	snprintf(paused, sizeof(paused), "%s.paused", path);
	if (rename(path, paused) != 0)
		return;
	while (access(paused, F_OK) == 0)
		pg_usleep(1000);
}

/* Pause with ProcArrayLock held in shared mode. */
Datum
test_hold_procarray(PG_FUNCTION_ARGS)
{
	const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	pause_if_armed(path);
	LWLockRelease(ProcArrayLock);

	PG_RETURN_VOID();
}

static void
pause_after_commit(XactEvent event, void *path)
{
	if (event == XACT_EVENT_COMMIT)
		pause_if_armed(path);
}

/* From now on, pause after each commit at which the file exists. */
Datum
test_pause_after_commits(PG_FUNCTION_ARGS)
{
	const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));

	RegisterXactCallback(pause_after_commit, MemoryContextStrdup(TopMemoryContext, path));

	PG_RETURN_VOID();
}

/*
 * Have a background worker run a query in this database.  The server must be
 * able to find this library by dynamic_library_path.
 */
Datum
test_start_worker(PG_FUNCTION_ARGS)
{
	BackgroundWorker worker = {
		.bgw_name = "test worker",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "snapcache_test",
		.bgw_function_name = "test_worker_main",
		.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId),
	};

	text_to_cstring_buffer(PG_GETARG_TEXT_PP(0), worker.bgw_extra, BGW_EXTRALEN);

	PG_RETURN_BOOL(RegisterDynamicBackgroundWorker(&worker, NULL));
}

void
test_worker_main(Datum database)
{
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	if (SPI_execute(MyBgworkerEntry->bgw_extra, false, 0) < 0)
		elog(ERROR, "could not run: %s", MyBgworkerEntry->bgw_extra);
	SPI_finish();
	PopActiveSnapshot();
	CommitTransactionCommand();
}

/* Take subxids that xact.c knows nothing of, as wraparound rehearsals do. */
Datum
test_waste_xids(PG_FUNCTION_ARGS)
{
	(void) GetTopTransactionId();
	for (int i = 0; i < PG_GETARG_INT32(0); i++)
		(void) GetNewTransactionId(true);

	PG_RETURN_VOID();
}

static void
take_last_xids(int code, Datum arg)
{
	(void) GetNewTransactionId(false);
	(void) GetNewTransactionId(true);
}

/*
 * Leave xids in our PGPROC at exit, as an error in the final abort does.  That
 * would leave locks too, which a server with assertions does not survive.
 */
Datum
test_exit_with_xid(PG_FUNCTION_ARGS)
{
	on_shmem_exit(take_last_xids, (Datum) 0);

	PG_RETURN_VOID();
}

#if PG_VERSION_NUM >= 180000 && defined(USE_INJECTION_POINTS)

PGDLLEXPORT void test_pause(const char *name, const void *folder, void *arg);

/*
 * Injection point callback: pause if the file FOLDER/NAME.PID exists.  A point
 * that passes a snapshot also has its completion count logged.
 */
void
test_pause(const char *name, const void *folder, void *arg)
{
	char		path[MAXPGPATH];

	snprintf(path, sizeof(path), "%s/%s.%d", (const char *) folder, name, MyProcPid);
	if (arg != NULL && access(path, F_OK) == 0)
		elog(LOG, "completion count at %s: " UINT64_FORMAT,
			 name, ((Snapshot) arg)->snapXactCompletionCount);
	pause_if_armed(path);
}

/* Attach test_pause to a point.  The folder holds a link to this library. */
Datum
test_attach_pause(PG_FUNCTION_ARGS)
{
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	const char *folder = text_to_cstring(PG_GETARG_TEXT_PP(1));
	const char *up = "..";

	/* The server looks for the library under pkglibdir. */
	for (const char *c = pkglib_path; *c; c++)
	{
		if (*c == '/')
			up = psprintf("../%s", up);
	}
	InjectionPointAttach(name, psprintf("%s%s/pause", up, folder), "test_pause",
						 folder, (int) strlen(folder) + 1);

	PG_RETURN_VOID();
}

#else

Datum
test_attach_pause(PG_FUNCTION_ARGS)
{
	elog(ERROR, "this server has no injection points");
	PG_RETURN_VOID();
}

#endif
