/*-------------------------------------------------------------------------
 *
 * hookless.c
 *	  What a process holds in a transaction in which no hook has run.
 *
 * Autovacuum passes through no hook, nor do the later transactions of a command such as
 * CREATE INDEX CONCURRENTLY.  What such a process reports to the statistics views tells
 * when it has its snapshot, which then lies between its xmin and the next xid.  If it goes
 * on to call a user's function, it fills its slot, and none of this applies any more.
 *
 * With track_activities off it reports nothing, and so holds every table.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "replication/walsender.h"
#include "utils/backend_status.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "hold/hookless.h"

/* Keeps these steps apart from a slot's count */
#define HOOKLESS_STEP (UINT64CONST(1) << 63)

static inline bool
is_walsender(const PGPROC *proc)
{
	return proc - ProcGlobal->allProcs >= MaxBackends - max_wal_senders;
}

/*
 * Its entry for pg_stat_activity.  NULL if it has none, or if we have none to go by.
 * The array is in the order of the virtual xids.
 */
volatile PgBackendStatus *
sc_status_of(volatile PGPROC *proc)
{
	int			index = sc_status_index(proc);

	if (MyBEEntry == NULL || MyProcNumber >= MaxBackends || index < 0)
		return NULL;
	return MyBEEntry + (index - sc_status_index(MyProc));
}

static bool
is_building_index(const volatile int64 *progress)
{
	int64		phase = progress[PROGRESS_CREATEIDX_PHASE];

	return progress[PROGRESS_CREATEIDX_ACCESS_METHOD_OID] < FirstNormalObjectId &&
		(phase == PROGRESS_CREATEIDX_PHASE_BUILD || phase == PROGRESS_CREATEIDX_PHASE_VALIDATE_IDXSCAN ||
		 phase == PROGRESS_CREATEIDX_PHASE_VALIDATE_SORT || phase == PROGRESS_CREATEIDX_PHASE_VALIDATE_TABLESCAN);
}

static Hookless
reported_work(volatile PgBackendStatus *status, uint32 wait_event)
{
	Hookless	work = {HOOKLESS_UNKNOWN, status->st_progress_command_target};

	switch (status->st_progress_command)
	{
		case PROGRESS_COMMAND_ANALYZE:
			work.kind = HOOKLESS_READS;
			break;
		case PROGRESS_COMMAND_CLUSTER:
			work.kind = HOOKLESS_DDL;
			break;
		case PROGRESS_COMMAND_CREATE_INDEX:
			work.kind = is_building_index(status->st_progress_param) ? HOOKLESS_DDL : HOOKLESS_UNKNOWN;
			work.step = (uint64) status->st_progress_param[PROGRESS_CREATEIDX_PHASE] << 32 |
				(Oid) status->st_progress_param[PROGRESS_CREATEIDX_INDEX_OID];
			break;
		default:
			/* A listener's snapshot only tests the xids of notifications. */
			if (status->st_backendType == B_BACKEND && status->st_state == STATE_IDLE && wait_event == WAIT_EVENT_CLIENT_WRITE)
				work.kind = HOOKLESS_NO_READS;
	}
	return work;
}

/* What a process is doing, at some moment of this call and in this transaction */
Hookless
sc_hookless_work(PGPROC *proc, LocalTransactionId lxid)
{
	volatile PGPROC *present = proc;
	volatile PgBackendStatus *status = sc_status_of(proc);
	PGPROC	   *leader = present->lockGroupLeader;
	Hookless	work = {HOOKLESS_UNKNOWN, 0};

	pg_read_barrier();

	/*
	 * A parallel worker has its leader's snapshots, and a walsender its new
	 * slot's.
	 */
	if (leader != NULL && leader != proc)
		work.kind = HOOKLESS_NO_READS;
	else if (is_walsender(proc))
		work.kind = present->wait_event_info == WAIT_EVENT_CLIENT_READ ? HOOKLESS_READS : HOOKLESS_UNKNOWN;
	else if (status != NULL)
	{
		int			before;
		int			after;

		do
		{
			pgstat_begin_read_activity(status, before);
			work = reported_work(status, present->wait_event_info);
			pgstat_end_read_activity(status, after);
		} while (!pgstat_read_activity_complete(before, after));
	}

	pg_read_barrier();
	if (sc_proc_lxid(present) != lxid)
		work.kind = HOOKLESS_UNKNOWN;
	work.imported = is_walsender(proc);
	work.step = HOOKLESS_STEP | (work.kind == HOOKLESS_UNKNOWN ? 0 : work.step << 2 | work.kind);
	return work;
}
