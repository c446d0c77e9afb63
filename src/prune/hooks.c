/*-------------------------------------------------------------------------
 *
 * hooks.c
 *	  The hooks through which pruning sees what each backend does.
 *
 * This is where statements are told apart: those that only read, and so can be
 * passed, from those that may need a row version that they cannot see.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "parser/parsetree.h"
#include "storage/ipc.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "prune/chain_guard.h"
#include "prune/changed_pages.h"
#include "pruner/cutoff.h"
#include "prune/hooks.h"
#include "prune/launch.h"
#include "hold/snapshots.h"
#include "hold/backend_slot.h"
#include "prune/watch_writes.h"

#define UTILITY_PARAMS \
	PlannedStmt *pstmt, const char *queryString, bool readOnlyTree, ProcessUtilityContext context, \
	ParamListInfo params, QueryEnvironment *queryEnv, DestReceiver *dest, QueryCompletion *qc
#define UTILITY_ARGS pstmt, queryString, readOnlyTree, context, params, queryEnv, dest, qc

static ExecutorStart_hook_type next_executor_start = NULL;
static ExecutorRun_hook_type next_executor_run = NULL;
static ExecutorFinish_hook_type next_executor_finish = NULL;
static ProcessUtility_hook_type next_process_utility = NULL;
static object_access_hook_type next_object_access = NULL;

/* The last query that is_whole_statement() was true of.  It may be gone. */
static const QueryDesc *whole_query = NULL;

static inline bool
reads_ctid(PlannedStmt *plan)
{
	ListCell   *cell;

	foreach(cell, sc_permission_infos(plan))
	{
		if (bms_is_member(SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber,
						  sc_selected_columns(lfirst(cell))))
			return true;
	}
	return false;
}

static inline HoldReason
hold_for_query(PlannedStmt *plan)
{
	if (plan->commandType != CMD_SELECT || plan->hasModifyingCTE || plan->rowMarks != NIL)
		return HOLD_WRITES;
	return reads_ctid(plan) ? HOLD_READS_CTID : HOLD_NONE;
}

/* The tables that WHERE CURRENT OF could find in a plan; see execCurrentOf() */
static uint64
updatable_tables(Plan *plan, List *rtable)
{
	uint64		tables = 0;
	ListCell   *cell;

	if (plan == NULL)
		return 0;

	check_stack_depth();
	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_SampleScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
		case T_TidScan:
		case T_TidRangeScan:
		case T_CustomScan:
			if (((Scan *) plan)->scanrelid != 0)
				tables = sc_table_bit(rt_fetch(((Scan *) plan)->scanrelid, rtable)->relid);
			return tables;
		case T_Append:
			foreach(cell, ((Append *) plan)->appendplans)
				tables |= updatable_tables(lfirst(cell), rtable);
			return tables;
		case T_Result:
		case T_Limit:
			return updatable_tables(outerPlan(plan), rtable);
		case T_SubqueryScan:
			return updatable_tables(((SubqueryScan *) plan)->subplan, rtable);
		default:
			return 0;
	}
}

/* Is this query that of a portal which is being started, and has a name? */
static inline bool
is_for_cursor(void)
{
	return ActivePortal != NULL && ActivePortal->name[0] != '\0' && ActivePortal->status == PORTAL_DEFINED;
}

/* Is this query all of a client's statement, with a transaction that goes on? */
static inline bool
is_whole_statement(QueryDesc *query)
{
	return IsTransactionBlock() && ActivePortal != NULL && ActivePortal->name[0] == '\0' &&
		list_length(ActivePortal->stmts) == 1 && linitial(ActivePortal->stmts) == query->plannedstmt;
}

/*
 * ExecutorStart_hook
 */
static pg_attribute_hot void
prune_executor_start(QueryDesc *query, int eflags)
{
	PlannedStmt *plan = query->plannedstmt;
	HoldReason	hold = hold_for_query(plan);
	uint64		followed = 0;

	/* If a read-only transaction writes after all, it meets the guard. */
	if (is_for_cursor() && !(IsolationUsesXactSnapshot() && XactReadOnly))
		followed = updatable_tables(plan->planTree, plan->rtable);

	sc_reader_admit(query->snapshot, hold, followed);
	next_executor_start(query, eflags);
	if (is_whole_statement(query))
		whole_query = query;

	/* Any other query runs to its end within the client's statement. */
	if (plan->commandType == CMD_SELECT)
		sc_reader_keep_open(query, hold, followed);

	if (hold != HOLD_WRITES || (eflags & EXEC_FLAG_EXPLAIN_ONLY))
		return;
	if (unlikely(sc_reader_may_have_gaps()) && query->snapshot != InvalidSnapshot)
		sc_guard_query(query);
	if (plan->commandType != CMD_SELECT || plan->hasModifyingCTE)
		sc_watch_writes(query->estate, query->planstate);
}

/* A SELECT's portal stays open after it has run to its end. */
static pg_noinline void
run_whole(SC_EXECUTOR_RUN_PARAMS)
{
	next_executor_run(SC_EXECUTOR_RUN_ARGS);
	if (count == 0 && is_whole_statement(query) && ActivePortal->strategy == PORTAL_ONE_SELECT)
		sc_reader_release_holds(query);
}

/*
 * ExecutorRun_hook
 */
static pg_attribute_hot void
prune_executor_run(SC_EXECUTOR_RUN_PARAMS)
{
	if (query == whole_query)
		run_whole(SC_EXECUTOR_RUN_ARGS);
	else
		next_executor_run(SC_EXECUTOR_RUN_ARGS);
}

/* Any other query has ended when its triggers have. */
static pg_noinline void
finish_whole(QueryDesc *query)
{
	next_executor_finish(query);
	if (is_whole_statement(query) && ActivePortal->strategy != PORTAL_ONE_SELECT)
		sc_reader_release_holds(query);
}

/*
 * ExecutorFinish_hook
 */
static pg_attribute_hot void
prune_executor_finish(QueryDesc *query)
{
	if (query == whole_query)
		finish_whole(query);
	else
		next_executor_finish(query);
}

/*
 * Those that are passed read tables only through one query, or with the active
 * snapshot.  DECLARE is not, until its cursor has said what it may follow.
 */
static HoldReason
hold_for_utility(const Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_CopyStmt:
			return ((const CopyStmt *) statement)->is_from ? HOLD_UTILITY : HOLD_NONE;
		case T_ClosePortalStmt:
		case T_ExecuteStmt:
		case T_FetchStmt:
		case T_LockStmt:
		case T_PrepareStmt:
		case T_VariableSetStmt:
		case T_VariableShowStmt:
			return HOLD_NONE;
		default:
			return HOLD_UTILITY;
	}
}

static bool
imports_snapshot(const Node *statement)
{
	return IsA(statement, VariableSetStmt) &&
		((const VariableSetStmt *) statement)->kind == VAR_SET_MULTI &&
		strcmp(((const VariableSetStmt *) statement)->name, "TRANSACTION SNAPSHOT") == 0;
}

static void
end_import(int code, Datum arg)
{
	pg_atomic_fetch_add_u32(&sc_reader_events->imports_ended, 1);
}

/* A horizon that overlaps this could miss both the exporter and the importer. */
static pg_noinline void
run_import(UTILITY_PARAMS)
{
	sc_reader_note_import();
	pg_atomic_fetch_add_u32(&sc_reader_events->imports_begun, 1);
	PG_ENSURE_ERROR_CLEANUP(end_import, 0);
	{
		next_process_utility(UTILITY_ARGS);
	}
	PG_END_ENSURE_ERROR_CLEANUP(end_import, 0);
	end_import(0, 0);
}

/*
 * ProcessUtility_hook
 */
static void
prune_process_utility(UTILITY_PARAMS)
{
	Node	   *statement = pstmt->utilityStmt;
	bool		ends_statement;
	Oid			database;

	/* These may find the transaction aborted.  Deferred triggers follow some. */
	if (IsA(statement, TransactionStmt))
	{
		TransactionStmtKind kind = ((TransactionStmt *) statement)->kind;

		if ((kind == TRANS_STMT_COMMIT || kind == TRANS_STMT_PREPARE) &&
			TransactionIdIsValid(MyProc->xid) && TransactionIdIsValid(MyProc->xmin) && IsTransactionState())
			sc_reader_admit(InvalidSnapshot, HOLD_WRITES, 0);
		next_process_utility(UTILITY_ARGS);
		return;
	}

	/* NOTIFY can be one of a rule's actions, which share a snapshot. */
	ends_statement = context == PROCESS_UTILITY_TOPLEVEL && !IsA(statement, NotifyStmt);

	sc_reader_admit(ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot,
					hold_for_utility(statement), 0);
	database = sc_stop_worker_for(statement);

	if (imports_snapshot(statement))
		run_import(UTILITY_ARGS);
	else
		next_process_utility(UTILITY_ARGS);

	if (OidIsValid(database))
		sc_forget_database_if_dropped(statement, database);
	if (ends_statement)
		sc_reader_end_statement();
}

static HoldReason
hold_for_function(Oid function)
{
	HeapTuple	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc proc;
	HoldReason	hold;

	if (!HeapTupleIsValid(tuple))
		return HOLD_NONE;

	proc = (Form_pg_proc) GETSTRUCT(tuple);
	if (proc->provolatile == PROVOLATILE_VOLATILE)
		hold = proc->prolang == ClanguageId ? HOLD_C_FUNCTION : HOLD_NONE;
	else
		hold = proc->prorettype == REFCURSOROID ? HOLD_RETURNS_CURSOR : HOLD_NONE;
	ReleaseSysCache(tuple);
	return hold;
}

/* What has been prepared can be called at any time until the transaction ends. */
static pg_noinline void
before_function(ObjectAccessType access, Oid classId, Oid function, int subId, void *arg)
{
	HoldReason	hold = HOLD_NONE;

	if (function == F_CURRTID2)
		hold = HOLD_READS_CTID;
	else if (function == F_PG_EXPORT_SNAPSHOT)
		hold = IsolationUsesXactSnapshot() ? HOLD_NONE : HOLD_EXPORTED;
	else if (!sc_reader_is_held())
		hold = hold_for_function(function);

	if (hold != HOLD_NONE)
		sc_reader_hold_transaction(hold);
	if (function == F_CURRTID2)
		sc_guard_all_tables();

	if (next_object_access != NULL)
		next_object_access(access, classId, function, subId, arg);
}

/*
 * object_access_hook
 */
static pg_attribute_hot void
prune_object_access(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (access == OAT_FUNCTION_EXECUTE &&
		(objectId >= FirstNormalObjectId || objectId == F_CURRTID2 || objectId == F_PG_EXPORT_SNAPSHOT))
		before_function(access, classId, objectId, subId, arg);
	else if (next_object_access != NULL)
		next_object_access(access, classId, objectId, subId, arg);
}

/*
 * These go in last of our hooks, so that the others find a snapshot admitted.
 */
void
sc_prune_install_hooks(void)
{
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = prune_executor_start;
	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = prune_executor_run;
	next_executor_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorFinish_hook = prune_executor_finish;
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = prune_process_utility;
	next_object_access = object_access_hook;
	object_access_hook = prune_object_access;
}

void
sc_prune_shmem_request(void)
{
	sc_slots_shmem_request();
	sc_tables_shmem_request();
	sc_changes_shmem_request();
}

void
sc_prune_shmem_init(void)
{
	sc_slots_shmem_init();
	sc_tables_shmem_init();
	sc_changes_shmem_init();
}
