/*-------------------------------------------------------------------------
 *
 * resolve.c
 *	  Resolving overflowed snapshots on a server without the hooks.
 *
 * While a plan runs, its snapshot lists the subxids and is not overflowed, so its
 * visibility checks leave pg_subtrans alone.  It means exactly what it did before.
 *
 * Core frees a snapshot without telling us, and would not free an array that we
 * gave it.  So ours is only lent, for one call of the executor, and taken back
 * however that ends.  Copies that are made meanwhile, for functions, cursors and
 * parallel workers, have the array inside them like any other.
 *
 * An export must not have it, since the importer's own subxids count towards the
 * same limit if it exports the snapshot again.  There is no hook for an export,
 * but one for preparing to call a function.  A transaction that prepares to call
 * pg_export_snapshot() may do so at any time, so it resolves nothing more; but see
 * is_for_export().
 *
 * The same hooks tell room_slots.c which snapshots are in use.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "executor/executor.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "counters.h"
#include "overflow/resolve.h"
#include "overflow/resolve_gain.h"
#include "overflow/resolve_verify.h"
#include "overflow/room_slots.h"
#include "settings.h"
#include "verify_rate.h"

/* A snapshot that has our array, and what it had before */
typedef struct Loan
{
	Snapshot	snapshot;
	Resolution *resolution;
	TransactionId *subxip;
	int32		subxcnt;
	struct Loan *outer;			/* that of the calling statement, if any */
} Loan;

static const SnapcacheCounter outcome_counters[] = {
	[RESOLVE_DONE] = COUNT_RESOLVED,
	[RESOLVE_TOO_MANY] = COUNT_UNRESOLVED_TOO_MANY,
	[RESOLVE_CATCHING_UP] = COUNT_UNRESOLVED_CATCHING_UP,
	[RESOLVE_TOO_OLD] = COUNT_UNRESOLVED_TOO_OLD,
	[RESOLVE_AHEAD] = COUNT_UNRESOLVED_TOO_OLD,
	[RESOLVE_FAILED] = COUNT_UNRESOLVED_FAILED,
};

static ExecutorRun_hook_type next_executor_run = NULL;
static ExecutorFinish_hook_type next_executor_finish = NULL;
static ProcessUtility_hook_type next_process_utility = NULL;
static object_access_hook_type next_object_access = NULL;

static bool export_is_sound;

static Loan *innermost_loan = NULL;

/* Has this transaction prepared to call pg_export_snapshot()? */
static bool may_export = false;

static inline bool
is_wanted(Snapshot snapshot)
{
	return snapcache_resolve_overflow && snapshot != InvalidSnapshot && snapshot->suboverflowed;
}

/*
 * Must the snapshot be left as it is, in case it is exported?
 *
 * Not if core would then export it without its running xids, so that an importer
 * marks their rows dead.  The minors that do so have no limit on an export.
 */
static inline bool
is_for_export(Snapshot snapshot)
{
	return may_export && (export_is_sound || !snapshot->takenDuringRecovery);
}

/*
 * Resolve the snapshot in place, if we can.  "effort" and "keeper" are as for
 * sc_find_resolution().
 */
static bool
lend(Loan *loan, Snapshot snapshot, int effort, MemoryContext keeper)
{
	Resolution *resolution = NULL;
	ResolveOutcome outcome;

	/* Core writes into the arrays of a snapshot that is not a copy. */
	if (snapshot->snapshot_type != SNAPSHOT_MVCC || !snapshot->copied ||
		!snapcache_enabled || *sc_suspended || is_for_export(snapshot))
		return false;

	/* An export that would be unsound is worth any effort. */
	if (may_export)
		effort = SC_RESOLVE_MAX_EFFORT;
	if (effort == 0)
		return false;

	if (IsolationUsesXactSnapshot() && FirstSnapshotSet &&
		GetTransactionSnapshot()->xmax == snapshot->xmax)
		keeper = TopTransactionContext;

	outcome = sc_find_resolution(snapshot, effort, keeper, &resolution);
	if (outcome == RESOLVE_DONE && sc_verify_is_due(VERIFY_SNAPSHOT))
	{
		sc_verify_resolution(snapshot, resolution);
		if (*sc_suspended)
			return false;
	}
	sc_count(outcome_counters[outcome]);
	if (outcome != RESOLVE_DONE)
		return false;

	loan->snapshot = snapshot;
	loan->resolution = resolution;
	loan->subxip = snapshot->subxip;
	loan->subxcnt = snapshot->subxcnt;
	loan->outer = innermost_loan;
	innermost_loan = loan;

	resolution->pins++;
	snapshot->subxip = resolution->subxip;
	snapshot->subxcnt = resolution->subxcnt;
	snapshot->suboverflowed = false;
	return true;
}

static void
restore_snapshot(const Loan *loan)
{
	loan->snapshot->subxip = loan->subxip;
	loan->snapshot->subxcnt = loan->subxcnt;
	loan->snapshot->suboverflowed = true;
}

static void
take_back(const Loan *loan)
{
	Assert(loan == innermost_loan);
	restore_snapshot(loan);
	loan->resolution->pins--;
	innermost_loan = loan->outer;
}

/* The query has registered its snapshot, which therefore outlasts an error. */
static pg_noinline void
run_resolved(SC_EXECUTOR_RUN_PARAMS)
{
	Loan		loan;

	if (!lend(&loan, query->snapshot, sc_effort_for_query(query, count),
			  count > 0 ? query->estate->es_query_cxt : NULL))
	{
		next_executor_run(SC_EXECUTOR_RUN_ARGS);
		return;
	}

	PG_TRY();
	{
		next_executor_run(SC_EXECUTOR_RUN_ARGS);
	}
	PG_FINALLY();
	{
		take_back(&loan);
	}
	PG_END_TRY();
}

/*
 * ExecutorRun_hook
 */
static pg_attribute_hot void
resolve_run(SC_EXECUTOR_RUN_PARAMS)
{
	sc_room_slots_adapt(query->snapshot);

	if (unlikely(is_wanted(query->snapshot)))
		run_resolved(SC_EXECUTOR_RUN_ARGS);
	else
		next_executor_run(SC_EXECUTOR_RUN_ARGS);
}

static pg_noinline void
finish_resolved(QueryDesc *query)
{
	Loan		loan;

	if (!lend(&loan, query->snapshot, sc_effort_for_query(query, 0), NULL))
	{
		next_executor_finish(query);
		return;
	}

	PG_TRY();
	{
		next_executor_finish(query);
	}
	PG_FINALLY();
	{
		take_back(&loan);
	}
	PG_END_TRY();
}

/*
 * ExecutorFinish_hook: runs what is left of the writes in a WITH clause
 */
static pg_attribute_hot void
resolve_finish(QueryDesc *query)
{
	if (unlikely(query->estate->es_auxmodifytables != NIL) && is_wanted(query->snapshot))
		finish_resolved(query);
	else
		next_executor_finish(query);
}

static bool
copies_table_out(const Node *statement)
{
	return IsA(statement, CopyStmt) &&
		!((const CopyStmt *) statement)->is_from &&
		((const CopyStmt *) statement)->relation != NULL;
}

/*
 * ProcessUtility_hook: COPY scans a table with the active snapshot, and
 * without the executor
 */
static void
resolve_utility(PlannedStmt *pstmt, const char *queryString, bool readOnlyTree,
				ProcessUtilityContext context, ParamListInfo params,
				QueryEnvironment *queryEnv, DestReceiver *dest, QueryCompletion *qc)
{
	Snapshot	snapshot = ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot;
	Loan		loan;
	bool		pushed = false;

	sc_room_slots_adapt(snapshot);

	if (is_wanted(snapshot) && copies_table_out(pstmt->utilityStmt) &&
		lend(&loan, snapshot, sc_effort_for_copy(), NULL))
	{
		SnapshotData resolved = *loan.snapshot;

		take_back(&loan);
		PushCopiedSnapshot(&resolved);
		pushed = true;
	}

	next_process_utility(pstmt, queryString, readOnlyTree, context, params, queryEnv, dest, qc);

	if (pushed)
		PopActiveSnapshot();
}

static void
forget_export(void *arg)
{
	may_export = false;
}

static pg_noinline void
before_export(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	static MemoryContextCallback at_xact_end = {.func = forget_export};

	may_export = true;
	MemoryContextRegisterResetCallback(TopTransactionContext, &at_xact_end);

	/* A stable function exports the snapshot of the query that calls it. */
	for (const Loan *loan = innermost_loan; loan != NULL; loan = loan->outer)
	{
		if (is_for_export(loan->snapshot))
			restore_snapshot(loan);
	}

	if (next_object_access != NULL)
		next_object_access(access, classId, objectId, subId, arg);
}

/*
 * object_access_hook
 */
static pg_attribute_hot void
watch_for_export(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (unlikely(objectId == F_PG_EXPORT_SNAPSHOT && access == OAT_FUNCTION_EXECUTE) && !may_export)
		before_export(access, classId, objectId, subId, arg);
	else if (next_object_access != NULL)
		next_object_access(access, classId, objectId, subId, arg);
}

/*
 * The cache has its own answer to an overflow, so it needs none of this.
 */
void
sc_resolve_install_hooks(void)
{
	if (snapcache_core != NULL)
		return;

	export_is_sound = sc_server_minor() >= SC_SOUND_EXPORT_MINOR;

	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = resolve_run;
	next_executor_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorFinish_hook = resolve_finish;
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = resolve_utility;
	next_object_access = object_access_hook;
	object_access_hook = watch_for_export;
}
