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
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "counters.h"
#include "overflow/resolve.h"
#include "overflow/resolve_gain.h"
#include "overflow/resolve_verify.h"
#include "settings.h"
#include "snapshot_fields.h"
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

static Loan *innermost_loan = NULL;

/* Has this transaction prepared to call pg_export_snapshot()? */
static bool may_export = false;

/*
 * Must the snapshot be left as it is, in case it is exported?
 *
 * Not if core would then export it without its running xids, so that an importer
 * marks their rows dead.  The minors that do so have no limit on an export.
 */
static inline bool
is_for_export(Snapshot snapshot)
{
	return may_export &&
		(!snapshot->takenDuringRecovery || sc_server_minor() >= SC_SOUND_EXPORT_MINOR);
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
	sc_snapshot_resolve(snapshot, resolution->subxip, resolution->subxcnt);
	return true;
}

static void
restore_snapshot(const Loan *loan)
{
	sc_snapshot_unresolve(loan->snapshot, loan->subxip, loan->subxcnt);
}

static void
take_back(const Loan *loan)
{
	Assert(loan == innermost_loan);
	restore_snapshot(loan);
	loan->resolution->pins--;
	innermost_loan = loan->outer;
}

/*
 * Call "run" with the query's snapshot resolved, if that pays.  The query has
 * registered its snapshot, which therefore outlasts an error.
 */
void
sc_resolve_and_run(ExecutorRun_hook_type run, SC_EXECUTOR_RUN_PARAMS)
{
	Loan		loan;

	if (!lend(&loan, query->snapshot, sc_effort_for_query(query, count),
			  count > 0 ? query->estate->es_query_cxt : NULL))
	{
		run(SC_EXECUTOR_RUN_ARGS);
		return;
	}

	PG_TRY();
	{
		run(SC_EXECUTOR_RUN_ARGS);
	}
	PG_FINALLY();
	{
		take_back(&loan);
	}
	PG_END_TRY();
}

/* The same for what is left of the writes in a WITH clause */
void
sc_resolve_and_finish(ExecutorFinish_hook_type finish, QueryDesc *query)
{
	Loan		loan;

	if (!lend(&loan, query->snapshot, sc_effort_for_query(query, 0), NULL))
	{
		finish(query);
		return;
	}

	PG_TRY();
	{
		finish(query);
	}
	PG_FINALLY();
	{
		take_back(&loan);
	}
	PG_END_TRY();
}

static bool
copies_table_out(const Node *statement)
{
	return IsA(statement, CopyStmt) &&
		!((const CopyStmt *) statement)->is_from &&
		((const CopyStmt *) statement)->relation != NULL;
}

/*
 * COPY scans a table with the active snapshot, and without the executor.
 * Returns whether a resolved copy has been pushed, which the caller must pop.
 */
bool
sc_resolve_for_utility(const Node *statement, Snapshot active)
{
	Loan		loan;
	SnapshotData resolved;

	if (!copies_table_out(statement) || !lend(&loan, active, sc_effort_for_copy(), NULL))
		return false;

	resolved = *active;
	take_back(&loan);
	PushCopiedSnapshot(&resolved);
	return true;
}

static void
forget_export(void *arg)
{
	may_export = false;
}

/* This transaction is preparing to call pg_export_snapshot(). */
void
sc_resolve_before_export(void)
{
	static MemoryContextCallback at_xact_end = {.func = forget_export};

	if (may_export)
		return;

	may_export = true;
	MemoryContextRegisterResetCallback(TopTransactionContext, &at_xact_end);

	/* A stable function exports the snapshot of the query that calls it. */
	for (const Loan *loan = innermost_loan; loan != NULL; loan = loan->outer)
	{
		if (is_for_export(loan->snapshot))
			restore_snapshot(loan);
	}
}
