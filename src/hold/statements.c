/*-------------------------------------------------------------------------
 *
 * statements.c
 *	  Telling statements that only read from the rest.
 *
 * The first can be passed.  The others may need a row version that they cannot see.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "hold/backend_slot.h"
#include "hold/plans.h"
#include "hold/snapshots.h"
#include "hold/statements.h"

/* A SELECT that sets no tag is a rule's action, and shares its snapshot with a write. */
static inline bool
may_write(const PlannedStmt *plan)
{
	return plan->commandType != CMD_SELECT || plan->hasModifyingCTE || plan->rowMarks != NIL || !plan->canSetTag;
}

/* Is a portal being started? */
static inline CursorKind
cursor_kind(void)
{
	if (ActivePortal == NULL || ActivePortal->status != PORTAL_DEFINED)
		return CURSOR_NONE;
	return ActivePortal->name[0] != '\0' ? CURSOR_NAMED : CURSOR_UNNAMED;
}

/* Is this query all of a client's statement, with a transaction that goes on? */
static inline bool
is_whole_statement(const QueryDesc *query)
{
	return IsTransactionBlock() && ActivePortal != NULL && ActivePortal->name[0] == '\0' &&
		list_length(ActivePortal->stmts) == 1 && linitial(ActivePortal->stmts) == query->plannedstmt;
}

pg_attribute_hot StatementCall
sc_before_start(QueryDesc *query)
{
	StatementCall call = {.writes = may_write(query->plannedstmt)};

	if (unlikely(sc_reads_ctid(query->plannedstmt)))
		sc_hold_transaction(HOLD_READS_CTID);
	if (call.writes)
		sc_hold_statement(HOLD_WRITES, query->snapshot);
	call.outer = sc_enter_start(query);
	return call;
}

pg_attribute_hot void
sc_after_start(QueryDesc *query, StatementCall call)
{
	sc_leave_start(call.outer, query, call.writes ? HOLD_WRITES : HOLD_NONE, cursor_kind(),
				   !call.writes && sc_has_foreign_scan(query->planstate, NULL) ? CALLS_C : 0);
}

/* A SELECT's portal stays open after it has run to its end. */
pg_attribute_hot void
sc_after_run(QueryDesc *query, uint64 count, int outer)
{
	sc_leave(outer);
	if (count == 0 && outer == 0 && is_whole_statement(query) && ActivePortal->strategy == PORTAL_ONE_SELECT)
		sc_release_statement(query);
}

/* Any other query has ended when its triggers have. */
void
sc_after_finish(QueryDesc *query)
{
	if (is_whole_statement(query) && ActivePortal->strategy != PORTAL_ONE_SELECT)
		sc_release_statement(query);
}

/* These may find the transaction aborted.  Deferred triggers follow some. */
void
sc_before_transaction_command(const TransactionStmt *statement)
{
	if ((statement->kind == TRANS_STMT_COMMIT || statement->kind == TRANS_STMT_PREPARE) &&
		TransactionIdIsValid(MyProc->xid) && TransactionIdIsValid(MyProc->xmin) && IsTransactionState())
		sc_hold_statement(HOLD_WRITES, InvalidSnapshot);
}

/* This raises no error, and leaves a name that is wrong to core. */
static bool
has_foreign_method(const RangeVar *table)
{
	Oid			relid = table->schemaname == NULL ? RelnameGetRelid(table->relname) :
		get_relname_relid(table->relname, get_namespace_oid(table->schemaname, true));
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	bool		result;

	if (!HeapTupleIsValid(tuple))
		return true;
	result = ((Form_pg_class) GETSTRUCT(tuple))->relam >= FirstNormalObjectId;
	ReleaseSysCache(tuple);
	return result;
}

/*
 * Those that are passed read tables only through one query, or with the active
 * snapshot.  DECLARE is not, until its cursor has said what it may follow.
 */
int
sc_before_utility(const Node *statement, ProcessUtilityContext context, DestReceiver *dest)
{
	const CopyStmt *copy = IsA(statement, CopyStmt) ? (const CopyStmt *) statement : NULL;
	bool		settles = false;

	switch (nodeTag(statement))
	{
		case T_ClosePortalStmt:
		case T_ExecuteStmt:
		case T_FetchStmt:
		case T_PrepareStmt:
		case T_VariableSetStmt:
		case T_VariableShowStmt:
			break;
		case T_LockStmt:
			settles = true;
			break;
		default:
			if (copy == NULL || copy->is_from)
				sc_hold_statement(HOLD_UTILITY, ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot);
			else if (copy->relation != NULL && has_foreign_method(copy->relation))
				sc_note_calls(CALLS_C);
			else
				settles = copy->relation != NULL;
	}
	return sc_enter_utility(context == PROCESS_UTILITY_TOPLEVEL ? dest : NULL, copy != NULL && !copy->is_from, settles);
}

void
sc_after_utility(NodeTag tag, ProcessUtilityContext context, int outer)
{
	sc_leave(outer);

	/* NOTIFY can be one of a rule's actions, which share a snapshot. */
	if (context == PROCESS_UTILITY_TOPLEVEL && tag != T_NotifyStmt)
		sc_release_statement(NULL);
}

bool
sc_imports_snapshot(const Node *statement)
{
	return IsA(statement, VariableSetStmt) &&
		((const VariableSetStmt *) statement)->kind == VAR_SET_MULTI &&
		strcmp(((const VariableSetStmt *) statement)->name, "TRANSACTION SNAPSHOT") == 0;
}

/* A survey that overlaps an import could miss both the exporter and the importer. */
void
sc_begin_import(void)
{
	sc_note_import();
	pg_atomic_fetch_add_u32(&sc_backend_events->imports_begun, 1);
}

/* This must be called however the import ends. */
void
sc_end_import(int code, Datum arg)
{
	pg_atomic_fetch_add_u32(&sc_backend_events->imports_ended, 1);
}
