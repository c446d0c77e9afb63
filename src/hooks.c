/*-------------------------------------------------------------------------
 *
 * hooks.c
 *	  Core's executor, utility and object hooks, and the transaction callbacks.
 *
 * Each is set once, here, and calls the mechanisms directly.  What they do after
 * core's work is in the reverse order of what they do before it.  From the
 * outside in:
 *
 * 1. The observers: the sampler, dead_reads.c and overflow_log.c.  They change
 *	 nothing, and take the rest for part of the statement.
 * 2. room_slots.c, which must see the snapshot while it is still overflowed.
 * 3. Resolving.  It changes the snapshot, so it comes last, and only core and
 *	 the libraries that were loaded before us see the change.
 *
 * After an error the steps that follow core's work are skipped.  A mechanism that
 * can't do without its step is given the function to call, as resolving is.
 *
 * A short statement passes through all of these, mostly with nothing to do.  So
 * each of the frequent hooks only tests one flag for each mechanism, and ends in
 * a tail call: of the next hook, or of the function above it that does the work.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "executor/executor.h"
#include "storage/ipc.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "advice/dead_reads.h"
#include "advice/holder_log.h"
#include "advice/overflow_log.h"
#include "advice/sample.h"
#include "attach.h"
#include "hooks.h"
#include "overflow/resolve.h"
#include "overflow/room_slots.h"

static ExecutorStart_hook_type next_executor_start = NULL;
static ExecutorRun_hook_type next_executor_run = NULL;
static ExecutorFinish_hook_type next_executor_finish = NULL;
static ExecutorEnd_hook_type next_executor_end = NULL;
static ProcessUtility_hook_type next_process_utility = NULL;
static object_access_hook_type next_object_access = NULL;

/* When the transaction began after which once_a_second() last ran */
static TimestampTz last_second = 0;

static pg_noinline void
start_with_work(QueryDesc *query, int eflags)
{
	int			weight = sc_sample_before_start(query);

	next_executor_start(query, eflags);

	if (weight > 0)
		sc_sample_after_start(query, eflags, weight);
}

/*
 * ExecutorStart_hook
 */
static pg_attribute_hot void
executor_start(QueryDesc *query, int eflags)
{
	if (unlikely(sc_sample_is_running()))
		start_with_work(query, eflags);
	else
		next_executor_start(query, eflags);
}

static pg_noinline void
run_with_work(SC_EXECUTOR_RUN_PARAMS, bool watch_reads)
{
	WatchedRun *reads = watch_reads ? sc_dead_reads_before_run(query) : NULL;

	if (sc_overflow_is_watching)
		sc_overflow_look_at_statement();
	sc_room_slots_adapt(query->snapshot);

	if (sc_resolve_is_wanted(query->snapshot))
		sc_resolve_and_run(next_executor_run, SC_EXECUTOR_RUN_ARGS);
	else
		next_executor_run(SC_EXECUTOR_RUN_ARGS);

	if (sc_overflow_is_watching)
		sc_overflow_look_at_statement();
	if (reads != NULL)
		sc_dead_reads_after_run(reads);
}

/*
 * ExecutorRun_hook
 */
static pg_attribute_hot void
executor_run(SC_EXECUTOR_RUN_PARAMS)
{
	if (sc_dead_reads_count_run())
		run_with_work(SC_EXECUTOR_RUN_ARGS, true);
	else if (unlikely(sc_overflow_is_watching) || sc_resolve_is_wanted(query->snapshot))
		run_with_work(SC_EXECUTOR_RUN_ARGS, false);
	else
	{
		sc_room_slots_adapt(query->snapshot);
		next_executor_run(SC_EXECUTOR_RUN_ARGS);
	}
}

/*
 * ExecutorFinish_hook.  Only the writes in a WITH clause still read with the
 * query's snapshot.
 */
static pg_attribute_hot void
executor_finish(QueryDesc *query)
{
	if (sc_resolve_is_wanted(query->snapshot) && query->estate->es_auxmodifytables != NIL)
		sc_resolve_and_finish(next_executor_finish, query);
	else
		next_executor_finish(query);
}

static pg_noinline void
end_with_work(QueryDesc *query)
{
	sc_sample_before_end(query);
	next_executor_end(query);
}

/*
 * ExecutorEnd_hook
 */
static pg_attribute_hot void
executor_end(QueryDesc *query)
{
	if (unlikely(query == sc_sampled_query))
		end_with_work(query);
	else
		next_executor_end(query);
}

static bool
finishes_prepared(const Node *statement)
{
	const TransactionStmt *command = (const TransactionStmt *) statement;

	return IsA(statement, TransactionStmt) &&
		(command->kind == TRANS_STMT_COMMIT_PREPARED ||
		 command->kind == TRANS_STMT_ROLLBACK_PREPARED);
}

/*
 * ProcessUtility_hook.  The statement may be gone when it has run.
 */
static void
process_utility(PlannedStmt *pstmt, const char *queryString, bool readOnlyTree,
				ProcessUtilityContext context, ParamListInfo params,
				QueryEnvironment *queryEnv, DestReceiver *dest, QueryCompletion *qc)
{
	Snapshot	snapshot = ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot;
	bool		finishing = finishes_prepared(pstmt->utilityStmt);
	bool		pushed;

	if (sc_overflow_is_watching)
		sc_overflow_look_at_statement();
	sc_room_slots_adapt(snapshot);
	pushed = sc_resolve_is_wanted(snapshot) && sc_resolve_for_utility(pstmt->utilityStmt, snapshot);

	next_process_utility(pstmt, queryString, readOnlyTree, context, params, queryEnv, dest, qc);

	if (pushed)
		PopActiveSnapshot();
	if (sc_overflow_is_watching)
		sc_overflow_look_at_statement();
	if (finishing)
		sc_overflow_end_prepared();
}

static pg_noinline void
before_function(ObjectAccessType access, Oid classId, Oid function, int subId, void *arg)
{
	sc_resolve_before_export();

	if (next_object_access != NULL)
		next_object_access(access, classId, function, subId, arg);
}

/*
 * object_access_hook
 */
static pg_attribute_hot void
object_access(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (unlikely(objectId == F_PG_EXPORT_SNAPSHOT && access == OAT_FUNCTION_EXECUTE))
		before_function(access, classId, objectId, subId, arg);
	else if (next_object_access != NULL)
		next_object_access(access, classId, objectId, subId, arg);
}

/*
 * We have no process of our own, so a backend does this after a commit.  Dead
 * reads are watched only while something holds back cleanup.
 */
static pg_noinline void
once_a_second(void)
{
	TimestampTz now = GetCurrentTimestamp();
	double		seconds = (double) (now - last_second) / USECS_PER_SEC;

	last_second = GetCurrentTransactionStartTimestamp();

	/* In the first two states an error could not be contained. */
	if (proc_exit_inprogress || ExitOnAnyError || RecoveryInProgress())
		return;

	sc_watch_dead_reads(sc_look_at_holders_if_due(now), seconds);
}

/* This is also true if the clock has been set back. */
static inline bool
second_has_passed(void)
{
	return unlikely((uint64) (GetCurrentTransactionStartTimestamp() - last_second) >= USECS_PER_SEC);
}

/*
 * From XACT_EVENT_COMMIT, _ABORT and _PREPARE on, nothing may raise an error.
 * The steps do not depend on each other.
 */
static pg_attribute_hot void
xact_callback(XactEvent event, void *arg)
{
	if (unlikely(sc_overflow_is_counting))
		sc_overflow_at_xact_event(event);
	if (event == XACT_EVENT_COMMIT && second_has_passed())
		once_a_second();
	if (snapcache_core != NULL)
		sc_strategy->xact_callback(event, arg);
}

static void
subxact_callback(SubXactEvent event, SubTransactionId subid, SubTransactionId parent, void *arg)
{
	sc_overflow_at_subxact_event(event);
	if (snapcache_core != NULL && sc_strategy->subxact_callback != NULL)
		sc_strategy->subxact_callback(event, subid, parent, arg);
}

void
sc_install_hooks(void)
{
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = executor_start;
	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = executor_run;
	next_executor_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorFinish_hook = executor_finish;
	next_executor_end = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorEnd_hook = executor_end;
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
	next_object_access = object_access_hook;
	object_access_hook = object_access;

	RegisterXactCallback(xact_callback, NULL);
	RegisterSubXactCallback(subxact_callback, NULL);
}
