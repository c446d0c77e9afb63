/*-------------------------------------------------------------------------
 *
 * snapcache_holder.c
 *	  Hold an overflowed transaction open while PostgreSQL's suites run.
 *
 * One transaction that lasted for a whole suite would stop pruning, keep
 * standbys from opening and make replication slots wait for ever.  So a worker
 * that belongs to no database holds one after another:
 *
 * - A client that commits an xid waits until the worker has begun anew.  The
 *	 open xid is then newer than any dead row, which can be removed as usual.
 * - The worker lets go before CHECKPOINT and when a base backup may begin, since
 *	 a standby cannot open at a checkpoint that saw an overflow.
 * - It also lets go when no client has committed for a while.  An idle server
 *	 then writes no WAL.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/executor.h"
#include "libpq/auth.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "replication/walsender.h"
#include "storage/condition_variable.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "storage/standby.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "compat.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);
PGDLLEXPORT void holder_main(Datum arg);

#define IDLE_MS 1000

typedef struct Holder
{
	volatile bool present;		/* is the worker there to answer? */
	volatile bool wanted;		/* should it begin another transaction? */
	pg_atomic_uint64 asked;
	pg_atomic_uint64 answered;
	ConditionVariable request;
	ConditionVariable answer;
	pg_atomic_uint64 plans;		/* calls of ExecutorRun, for the log */
} Holder;

static Holder *holder;

static shmem_request_hook_type prev_shmem_request_hook;
static shmem_startup_hook_type prev_shmem_startup_hook;
static ExecutorRun_hook_type next_executor_run;
static ProcessUtility_hook_type next_process_utility;

static void
begin_overflowed(void)
{
	StartTransactionCommand();
	for (int i = 0; i <= PGPROC_MAX_CACHED_SUBXIDS + 1; i++)
	{
		BeginInternalSubTransaction(NULL);
		(void) GetCurrentTransactionId();

		/* Snapshots ignore a transaction until a later xid has ended. */
		if (i <= PGPROC_MAX_CACHED_SUBXIDS)
			ReleaseCurrentSubTransaction();
		else
			RollbackAndReleaseCurrentSubTransaction();
	}

	/* Let the standbys know. */
	XLogFlush(XactLastRecEnd);
}

static void
leave(int code, Datum arg)
{
	holder->present = false;
	ConditionVariableBroadcast(&holder->answer);
}

void
holder_main(Datum arg)
{
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	SetConfigOption("synchronous_commit", "local", PGC_SUSET, PGC_S_OVERRIDE);
	before_shmem_exit(leave, 0);
	holder->present = true;

	for (;;)
	{
		uint64		asked;
		bool		idle = false;
		bool		was_open = IsTransactionState();

		while ((asked = pg_atomic_read_u64(&holder->asked)) ==
			   pg_atomic_read_u64(&holder->answered) && !idle)
			idle = ConditionVariableTimedSleep(&holder->request, IDLE_MS, PG_WAIT_EXTENSION);
		ConditionVariableCancelSleep();

		if (was_open)
			CommitTransactionCommand();
		if (asked != pg_atomic_read_u64(&holder->answered) && holder->wanted)
			begin_overflowed();
		else if (was_open && XLogStandbyInfoActive())
		{
			/* A standby that started from an overflowed list waits for this. */
			XLogFlush(LogStandbySnapshot());
		}

		pg_atomic_write_u64(&holder->answered, asked);
		ConditionVariableBroadcast(&holder->answer);
	}
}

/* Have the worker end its transaction, and begin another if that is wanted. */
static void
ask(bool wanted)
{
	uint64		ticket;

	holder->wanted = wanted;
	ticket = pg_atomic_add_fetch_u64(&holder->asked, 1);
	ConditionVariableSignal(&holder->request);
	while (holder->present && pg_atomic_read_u64(&holder->answered) < ticket)
		ConditionVariableSleep(&holder->answer, PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
}

/* These tests place WAL records to the byte, and must be the only writers. */
static bool
client_measures_wal(void)
{
	return strcmp(application_name, "039_end_of_wal.pl") == 0 ||
		strcmp(application_name, "043_no_contrecord_switch.pl") == 0;
}

static void
after_transaction(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT && MyBackendType == B_BACKEND &&
		TransactionIdIsValid(GetTopTransactionIdIfAny()) && !client_measures_wal())
		ask(true);
}

static void
after_authentication(Port *port, int status)
{
	if (am_walsender)
		ask(false);
}

static void
before_utility(PlannedStmt *pstmt, const char *queryString, bool readOnlyTree,
			   ProcessUtilityContext context, ParamListInfo params,
			   QueryEnvironment *queryEnv, DestReceiver *dest, QueryCompletion *qc)
{
	if (IsA(pstmt->utilityStmt, CheckPointStmt))
		ask(false);
	next_process_utility(pstmt, queryString, readOnlyTree, context, params, queryEnv, dest, qc);
}

static void
count_plan(SC_EXECUTOR_RUN_PARAMS)
{
	pg_atomic_fetch_add_u64(&holder->plans, 1);
	next_executor_run(SC_EXECUTOR_RUN_ARGS);
}

static void
report(int code, Datum arg)
{
	elog(LOG, "snapcache holder: " UINT64_FORMAT " plans", pg_atomic_read_u64(&holder->plans));
}

static void
request_shmem(void)
{
	if (prev_shmem_request_hook)
		prev_shmem_request_hook();
	RequestAddinShmemSpace(sizeof(Holder));
}

static void
startup_shmem(void)
{
	bool		found;

	if (prev_shmem_startup_hook)
		prev_shmem_startup_hook();
	holder = ShmemInitStruct("snapcache holder", sizeof(Holder), &found);
	if (found)
		return;

	holder->present = holder->wanted = false;
	pg_atomic_init_u64(&holder->asked, 0);
	pg_atomic_init_u64(&holder->answered, 0);
	pg_atomic_init_u64(&holder->plans, 0);
	ConditionVariableInit(&holder->request);
	ConditionVariableInit(&holder->answer);
	on_shmem_exit(report, 0);
}

void
_PG_init(void)
{
	BackgroundWorker worker = {
		.bgw_name = "snapcache holder",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = 1,
		.bgw_library_name = "snapcache_holder",
		.bgw_function_name = "holder_main",
	};

	RegisterBackgroundWorker(&worker);
	RegisterXactCallback(after_transaction, NULL);

	ClientAuthentication_hook = after_authentication;
	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = count_plan;
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = before_utility;
	prev_shmem_request_hook = shmem_request_hook;
	shmem_request_hook = request_shmem;
	prev_shmem_startup_hook = shmem_startup_hook;
	shmem_startup_hook = startup_shmem;
}
