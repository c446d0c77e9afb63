/*-------------------------------------------------------------------------
 *
 * hooks.c
 *	  Core's executor, utility and object hooks, and the transaction callbacks.
 *
 * Each is set once, here, and calls the mechanisms directly.  What they do after
 * core's work is in the reverse order of what they do before it.  From the
 * outside in:
 *
 * 1. hold/, which tells pruning what this backend's snapshots are used for.  It
 *	 must know of a statement before any of that statement's work is done.
 * 2. prune/, which guards a query that writes and notes the pages that it changes.
 *	 On a standby, standby/ instead notes the tables that a query reads.
 * 3. The observers: the sampler, dead_reads.c and overflow_log.c.  They change
 *	 nothing, and take the rest for part of the statement.
 * 4. room_slots.c, which must see the snapshot while it is still overflowed.
 * 5. Resolving.  It changes the snapshot, so it comes last, and only core and
 *	 the libraries that were loaded before us see the change.
 *
 * After an error the steps that follow core's work are skipped.  A mechanism that
 * can't do without its step is given the function to call, as resolving is.
 *
 * A short statement passes through all of these, mostly with nothing to do.  So each
 * of the frequent hooks takes a plain query's step, tests one flag for each other
 * mechanism, and leaves the rest to the function above it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "executor/executor.h"
#include "storage/ipc.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "advice/dead_reads.h"
#include "advice/holder_log.h"
#include "advice/overflow_log.h"
#include "advice/sample.h"
#include "attach.h"
#include "hold/functions.h"
#include "hold/plain_query.h"
#include "hold/snapshots.h"
#include "hold/statements.h"
#include "hooks.h"
#include "overflow/resolve.h"
#include "overflow/room_slots.h"
#include "prune/at_commit.h"
#include "prune/chain_guard.h"
#include "prune/databases.h"
#include "prune/launch.h"
#include "prune/list.h"
#include "prune/recheck_scans.h"
#include "prune/self_check.h"
#include "prune/stop.h"
#include "prune/watch_writes.h"
#include "prune_mode.h"
#include "standby/look.h"
#include "standby/per_backend.h"
#include "standby/receiver.h"
#include "standby/scans.h"

#define UTILITY_PARAMS \
	PlannedStmt *pstmt, const char *queryString, bool readOnlyTree, ProcessUtilityContext context, \
	ParamListInfo params, QueryEnvironment *queryEnv, DestReceiver *dest, QueryCompletion *qc
#define UTILITY_ARGS pstmt, queryString, readOnlyTree, context, params, queryEnv, dest, qc

static ExecutorStart_hook_type next_executor_start = NULL;
static ExecutorRun_hook_type next_executor_run = NULL;
static ExecutorFinish_hook_type next_executor_finish = NULL;
static ExecutorEnd_hook_type next_executor_end = NULL;
static ProcessUtility_hook_type next_process_utility = NULL;
static object_access_hook_type next_object_access = NULL;
static needs_fmgr_hook_type next_needs_fmgr = NULL;
static fmgr_hook_type next_fmgr = NULL;

/* When the transaction began after which dead reads were last watched */
static TimestampTz last_second = 0;

/* "outer" is what sc_enter_start() has returned, or 0 if it has taken over. */
static pg_noinline void
after_tracked_start(QueryDesc *query, int eflags, int outer)
{
	if (sc_after_start(query, outer) && !(eflags & EXEC_FLAG_EXPLAIN_ONLY))
		sc_guard_query(query);
}

static inline bool
is_standby(void)
{
	return unlikely(sc_may_be_standby) && (sc_may_be_standby = RecoveryInProgress());
}

static pg_noinline void
after_standby_start(QueryDesc *query, int eflags)
{
	if (!is_standby() || (eflags & EXEC_FLAG_EXPLAIN_ONLY) != 0)
		return;
	sc_begin_query_scan(query);
	sc_recheck_scans(query, true);
}

static pg_noinline void
start_sampled(QueryDesc *query, int eflags)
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
	int			outer = sc_plain_before_start(query) ? 0 : sc_enter_start(query);

	if (unlikely(sc_sample_is_running()))
		start_sampled(query, eflags);
	else
		next_executor_start(query, eflags);

	if (!sc_plain_step(query, PLAIN_STARTED))
		after_tracked_start(query, eflags, outer);
	if (sc_changes_rows(query) && !(eflags & EXEC_FLAG_EXPLAIN_ONLY))
		sc_watch_writes(query->estate, query->planstate);
	else if (unlikely(sc_may_be_standby))
		after_standby_start(query, eflags);
}

static pg_noinline int
before_tracked_run(QueryDesc *query, uint64 count)
{
	int			outer = sc_enter_run(query, count);
	const OpenQuery *open = sc_find_open_query(query);

	/* The search for such scans ends at one of an extension's. */
	if (open == NULL || unlikely(open->held.has_unpinned_scan || (open->calls & CALLS_C) != 0))
		sc_recheck_scans(query, false);
	return outer;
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
	int			outer = sc_plain_before_run(query, count) ? 0 : before_tracked_run(query, count);

	if (sc_dead_reads_count_run())
		run_with_work(SC_EXECUTOR_RUN_ARGS, true);
	else if (unlikely(sc_overflow_is_watching) || sc_resolve_is_wanted(query->snapshot))
		run_with_work(SC_EXECUTOR_RUN_ARGS, false);
	else
	{
		sc_room_slots_adapt(query->snapshot);
		next_executor_run(SC_EXECUTOR_RUN_ARGS);
	}

	if (sc_should_check() && !sc_is_called_settled(outer))
		sc_check_removals(query->snapshot);
	if (!sc_plain_after_run(query))
		sc_after_run(query, count, outer);
}

/* Only the writes in a WITH clause still read with the query's snapshot. */
static pg_noinline pg_attribute_hot void
finish_writes(QueryDesc *query)
{
	int			outer = sc_plain_step(query, PLAIN_FINISHING) ? 0 : sc_enter_finish(query);

	if (sc_resolve_is_wanted(query->snapshot) && query->estate->es_auxmodifytables != NIL)
		sc_resolve_and_finish(next_executor_finish, query);
	else
		next_executor_finish(query);

	if (!sc_plain_after_finish(query))
		sc_after_finish(query, outer);
}

/*
 * ExecutorFinish_hook
 */
static pg_attribute_hot void
executor_finish(QueryDesc *query)
{
	if (sc_changes_rows(query))
		finish_writes(query);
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
	sc_plain_before_end(query);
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

/* The statement may be gone when it has run. */
static pg_noinline void
observe_utility(UTILITY_PARAMS)
{
	Snapshot	snapshot = ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot;
	bool		finishing = finishes_prepared(pstmt->utilityStmt);
	bool		pushed;

	if (sc_overflow_is_watching)
		sc_overflow_look_at_statement();
	sc_room_slots_adapt(snapshot);
	pushed = sc_resolve_is_wanted(snapshot) && sc_resolve_for_utility(pstmt->utilityStmt, snapshot);

	next_process_utility(UTILITY_ARGS);

	if (pushed)
		PopActiveSnapshot();
	if (sc_overflow_is_watching)
		sc_overflow_look_at_statement();
	if (finishing)
		sc_overflow_end_prepared();
}

static pg_noinline void
import_snapshot(UTILITY_PARAMS)
{
	char	   *name = pstrdup(strVal(&linitial_node(A_Const, ((VariableSetStmt *) pstmt->utilityStmt)->args)->val));

	if (!FirstSnapshotSet)
		sc_date_import(NULL);
	sc_begin_import();
	PG_ENSURE_ERROR_CLEANUP(sc_end_import, 0);
	{
		observe_utility(UTILITY_ARGS);
		sc_date_import(name);
	}
	PG_END_ENSURE_ERROR_CLEANUP(sc_end_import, 0);
	sc_end_import(0, 0);
}

/* It may commit, and go on in transactions that begin with no hook. */
static pg_noinline void
run_procedure(UTILITY_PARAMS)
{
	sc_procedure = ActivePortal;
	PG_TRY();
	{
		observe_utility(UTILITY_ARGS);
	}
	PG_FINALLY();
	{
		sc_procedure = NULL;
	}
	PG_END_TRY();
}

static pg_noinline void
run_command(UTILITY_PARAMS)
{
	Node	   *statement = pstmt->utilityStmt;
	NodeTag		tag = nodeTag(statement);
	Oid			database;
	OpenScan   *scan;
	int			outer;

	if (sc_starts_reports(statement))
		sc_receive_reports((VariableSetStmt *) statement, context == PROCESS_UTILITY_TOPLEVEL);

	outer = sc_before_utility(statement, context);
	scan = is_standby() ? sc_begin_copy_scan(statement) : NULL;
	database = sc_stop_worker_for(statement);
	if (sc_is_our_label(statement))
		sc_register_label_provider();
	if (tag == T_AlterRoleSetStmt)
		sc_check_role_setting((AlterRoleSetStmt *) statement);

	if (sc_imports_snapshot(statement))
		import_snapshot(UTILITY_ARGS);
	else if ((tag == T_CallStmt || tag == T_DoStmt) && context == PROCESS_UTILITY_TOPLEVEL)
		run_procedure(UTILITY_ARGS);
	else
		observe_utility(UTILITY_ARGS);

	sc_end_scan(scan);
	if (tag == T_CopyStmt && sc_should_check() && ActiveSnapshotSet())
		sc_check_removals(GetActiveSnapshot());
	if (tag == T_DropdbStmt && OidIsValid(database))
		sc_forget_database(database);
	if (tag == T_AlterDatabaseSetStmt || tag == T_AlterRoleSetStmt)
		sc_announce_database_setting();

	/* Partitions follow their parent's schema, and core tells them nothing. */
	if (tag == T_AlterObjectSchemaStmt)
		sc_announce_listings();
	sc_after_utility(tag, context, outer);
}

/*
 * ProcessUtility_hook.  BEGIN, COMMIT and their kin have no snapshot.
 */
static pg_attribute_hot void
process_utility(UTILITY_PARAMS)
{
	Node	   *statement = pstmt->utilityStmt;

	if (!IsA(statement, TransactionStmt))
	{
		run_command(UTILITY_ARGS);
		return;
	}

	sc_before_transaction_command((TransactionStmt *) statement);
	if (unlikely(sc_overflow_is_watching || finishes_prepared(statement)))
		observe_utility(UTILITY_ARGS);
	else
	{
		next_process_utility(UTILITY_ARGS);
		if (unlikely(sc_overflow_is_watching))
			sc_overflow_look_at_statement();
	}
}

static void
before_function(Oid function)
{
	function = sc_prepare_function(function);
	if (function == F_CURRTID2)
		sc_guard_all_tables();
	if (function == F_PG_EXPORT_SNAPSHOT)
		sc_resolve_before_export();
}

static pg_noinline void
access_with_work(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (access == OAT_FUNCTION_EXECUTE && sc_function_matters(objectId))
		before_function(objectId);
	else if (access == OAT_FUNCTION_EXECUTE && objectId == F_PG_SLEEP)
		sc_expect_lingering();
	else if (access == OAT_DROP && classId == RelationRelationId && subId == 0)
		sc_before_drop(objectId);
	else if (access == OAT_DROP && classId == ExtensionRelationId && objectId == get_extension_oid("snapcache", true))
		sc_unlist_all();

	if (next_object_access != NULL)
		next_object_access(access, classId, objectId, subId, arg);
}

/*
 * object_access_hook
 */
static pg_attribute_hot void
object_access(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (unlikely(objectId >= FIRST_FUNCTION_THAT_MATTERS || access == OAT_DROP || next_object_access != NULL))
		access_with_work(access, classId, objectId, subId, arg);
}

/*
 * needs_fmgr_hook.  A server that prunes nothing is spared the next hook.
 */
static bool
needs_fmgr(Oid function)
{
	bool		is_needed = sc_look_up_function(function, sc_pruning_is_in_use());

	return (next_needs_fmgr != NULL && next_needs_fmgr(function)) || is_needed;
}

/*
 * fmgr_hook
 */
static void
around_function(FmgrHookEventType event, FmgrInfo *flinfo, Datum *arg)
{
	if (event != FHET_START)
		sc_leave_function(flinfo, event == FHET_ABORT);
	if (next_fmgr != NULL)
		next_fmgr(event, flinfo, arg);
	if (event == FHET_START)
		sc_enter_function(flinfo);
}

/*
 * We have no process of our own, so a backend does this after a commit, a few times
 * a second.  Dead reads are watched only while something holds back cleanup.
 */
static pg_noinline void
after_commit(void)
{
	TimestampTz now = GetCurrentTimestamp();
	double		seconds = (double) (now - last_second) / USECS_PER_SEC;

	/* In these states an error could not be contained. */
	if (proc_exit_inprogress || ExitOnAnyError)
		return;

	sc_launch_workers(now);
	if (seconds >= 0 && seconds < 1)
		return;

	last_second = GetCurrentTransactionStartTimestamp();
	if (!RecoveryInProgress())
		sc_watch_dead_reads(sc_look_at_holders_if_due(now), seconds);
}

/*
 * From XACT_EVENT_COMMIT, _ABORT and _PREPARE on, nothing may raise an error.
 * The steps do not depend on each other.
 */
static pg_noinline void
event_with_work(XactEvent event, void *arg)
{
	if (sc_overflow_is_counting)
		sc_overflow_at_xact_event(event);
	if (sc_has_tables_at_commit)
		sc_tables_at_xact(event);
	if (event == XACT_EVENT_COMMIT && sc_launch_may_be_due())
		after_commit();
	if (snapcache_core != NULL)
		sc_strategy->xact_callback(event, arg);
}

static pg_noinline pg_attribute_hot void
only_commit(void *arg)
{
	if (sc_launch_may_be_due())
		event_with_work(XACT_EVENT_COMMIT, arg);
	else if (snapcache_core != NULL)
		sc_strategy->xact_callback(XACT_EVENT_COMMIT, arg);
}

static pg_attribute_hot void
xact_callback(XactEvent event, void *arg)
{
	if (unlikely(sc_overflow_is_counting || sc_has_tables_at_commit))
		event_with_work(event, arg);
	else if (event == XACT_EVENT_COMMIT)
		only_commit(arg);
	else if (snapcache_core != NULL)
		sc_strategy->xact_callback(event, arg);
}

static void
subxact_callback(SubXactEvent event, SubTransactionId subid, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_START_SUB)
		sc_enter_subtransaction();
	else if (event == SUBXACT_EVENT_ABORT_SUB)
		sc_leave_subtransaction();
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
	next_needs_fmgr = needs_fmgr_hook;
	needs_fmgr_hook = needs_fmgr;
	next_fmgr = fmgr_hook;
	fmgr_hook = around_function;

	RegisterXactCallback(xact_callback, NULL);
	RegisterSubXactCallback(subxact_callback, NULL);
}
