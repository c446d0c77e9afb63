/*-------------------------------------------------------------------------
 *
 * pause.c
 *	  Holding a process still.
 *
 * A process is held by a file, because releasing it through SQL would take a
 * snapshot, which is what it may be blocking.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "fmgr.h"
#include "storage/ipc.h"
#include "storage/procarray.h"
#include "storage/proclist.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapshot.h"

#include "state.h"

PG_FUNCTION_INFO_V1(test_hold_procarray);
PG_FUNCTION_INFO_V1(test_block_procarray);
PG_FUNCTION_INFO_V1(test_hold_wal);
PG_FUNCTION_INFO_V1(test_hold_subtrans);
PG_FUNCTION_INFO_V1(test_pause_at_exit);
PG_FUNCTION_INFO_V1(test_pause_after_commits);
PG_FUNCTION_INFO_V1(test_attach_pause);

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

/* The same in exclusive mode */
Datum
test_block_procarray(PG_FUNCTION_ARGS)
{
	const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));

	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	pause_if_armed(path);
	LWLockRelease(ProcArrayLock);

	PG_RETURN_VOID();
}

/* Pause while nobody can flush WAL. */
Datum
test_hold_wal(PG_FUNCTION_ARGS)
{
	const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));

	LWLockAcquire(WALWriteLock, LW_EXCLUSIVE);
	pause_if_armed(path);
	LWLockRelease(WALWriteLock);

	PG_RETURN_VOID();
}

/* Before 17: hold SubtransSLRULock in shared mode, and pause once a writer waits. */
Datum
test_hold_subtrans(PG_FUNCTION_ARGS)
{
#if !SC_HAS_SUBTRANS_SETTING
	const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));

	LWLockAcquire(SubtransSLRULock, LW_SHARED);
	while (proclist_is_empty(&SubtransSLRULock->waiters))
		pg_usleep(1000);
	pause_if_armed(path);
	LWLockRelease(SubtransSLRULock);
#endif

	PG_RETURN_VOID();
}

static void
pause_with_snapshot(int code, Datum path)
{
	static SnapshotData snapshot = {.snapshot_type = SNAPSHOT_MVCC};

	(void) GetSnapshotData(&snapshot);
	pause_if_armed(DatumGetCString(path));
}

/* At exit, and so outside any transaction, take a snapshot and pause. */
Datum
test_pause_at_exit(PG_FUNCTION_ARGS)
{
	const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));

	on_shmem_exit(pause_with_snapshot, CStringGetDatum(MemoryContextStrdup(TopMemoryContext, path)));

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

#ifdef USE_INJECTION_POINTS

PGDLLEXPORT void test_pause(SC_INJECTION_PARAMS);

/*
 * Injection point callback: pause if the file FOLDER/NAME.PID exists.  A point
 * that passes a snapshot also has its completion count logged.  If there is a
 * FOLDER/NAME.fails, raise an error instead.
 */
void
test_pause(SC_INJECTION_PARAMS)
{
	const char *folder = private_data;
	Snapshot	snapshot = SC_INJECTION_ARG;
	char		path[MAXPGPATH];

	snprintf(path, sizeof(path), "%s/%s.fails", folder, name);
	if (access(path, F_OK) == 0)
		elog(ERROR, "made to fail at %s", name);

	snprintf(path, sizeof(path), "%s/%s.%d", folder, name, MyProcPid);
	if (snapshot != NULL && access(path, F_OK) == 0)
		elog(LOG, "completion count at %s: " UINT64_FORMAT,
			 name, snapshot->snapXactCompletionCount);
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
