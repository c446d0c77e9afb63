/*-------------------------------------------------------------------------
 *
 * statements.c
 *	  What each kind of statement holds.
 *
 * Under READ COMMITTED a statement that writes holds only its own tables.  Whatever it
 * reaches later, through a trigger or a function, is another query with a new snapshot.
 *
 * Under REPEATABLE READ all share one.  There it holds every table, or the error of
 * chain_guard.c could meet a transaction that has never paused.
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

#include "hold/plain_query.h"
#include "hold/snapshots.h"
#include "hold/statements.h"

/* Will the client's transaction go on, with a portal that nobody has a use for? */
static inline bool
may_release(const QueryDesc *query)
{
	return IsTransactionBlock() && sc_is_whole_statement(query) && ActivePortal->name[0] == '\0';
}

/* Returns whether chain_guard.c may have to stop it. */
static inline bool
hold_for_write(QueryDesc *query, int outer)
{
	if (unlikely(IsolationUsesXactSnapshot()))
		sc_hold_statement(HOLD_REPEATABLE_WRITE, query->snapshot);
	else if (unlikely(sc_num_open_queries > 1) && sc_any_cursor_has_gaps() && sc_has_current_of(query))
		sc_hold_statement(HOLD_CURSOR, query->snapshot);
	else
	{
		if (!(outer == 0 && sc_is_whole_statement(query)) && sc_may_share_snapshot(query->plannedstmt))
			sc_hold_statement(HOLD_RULES, query->snapshot);
		return false;
	}
	return sc_may_have_gaps();
}

/* Likewise */
pg_attribute_hot bool
sc_after_start(QueryDesc *query, int outer)
{
	const PlannedStmt *plan = query->plannedstmt;
	OpenQuery  *open = sc_leave_start(outer, query);

	/* That of EXECUTE is as good as unnamed. */
	if (ActivePortal != NULL && ActivePortal->status == PORTAL_DEFINED)
		sc_open_portal(open, ActivePortal->name[0] != '\0' && ActivePortal->visible);

	/* A SELECT that sets no tag is a rule's action. */
	return (sc_changes_rows(query) || plan->rowMarks != NIL || !plan->canSetTag) && hold_for_write(query, outer);
}

/* A SELECT's portal stays open after it has run to its end. */
pg_attribute_hot void
sc_after_run(QueryDesc *query, uint64 count, int outer)
{
	sc_leave(outer);
	if (count == 0 && outer == 0 && may_release(query) && ActivePortal->strategy == PORTAL_ONE_SELECT)
		sc_release_statement(query);
}

/* Any other query has ended when its triggers have. */
pg_attribute_hot void
sc_after_finish(QueryDesc *query, int outer)
{
	sc_leave(outer);
	if (outer == 0 && may_release(query) && ActivePortal->strategy != PORTAL_ONE_SELECT)
		sc_release_statement(query);
}

/* This may find the transaction aborted. */
void
sc_hold_for_deferred_triggers(void)
{
	if (IsTransactionState())
		sc_hold_statement(HOLD_UTILITY, InvalidSnapshot);
}

/* This raises no error, and leaves a name that is wrong to core. */
static UtilityKind
kind_of_copy(const CopyStmt *copy)
{
	const RangeVar *name = copy->relation;
	UtilityKind kind = copy->is_from ? UTILITY_DDL : UTILITY_READS;
	HeapTuple	tuple;
	Form_pg_class table;

	if (name == NULL)
		return UTILITY_ONE_QUERY;

	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(name->schemaname == NULL ? RelnameGetRelid(name->relname) :
													 get_relname_relid(name->relname, get_namespace_oid(name->schemaname, true))));
	if (!HeapTupleIsValid(tuple))
		return UTILITY_UNKNOWN;

	table = (Form_pg_class) GETSTRUCT(tuple);
	if (table->relam >= FirstNormalObjectId || table->relkind == RELKIND_FOREIGN_TABLE)
		kind = UTILITY_UNKNOWN;
	else if (table->relrowsecurity && !copy->is_from && !IsolationUsesXactSnapshot())
		kind = UTILITY_ONE_QUERY;
	ReleaseSysCache(tuple);
	return kind;
}

/*
 * COPY FROM counts as DDL, for the foreign keys that it checks in tables that it has
 * locked.
 */
static UtilityKind
kind_of(const Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_CallStmt:
		case T_ClosePortalStmt:
		case T_DoStmt:
		case T_FetchStmt:
		case T_PrepareStmt:
		case T_VariableSetStmt:
		case T_VariableShowStmt:
			return UTILITY_OTHER_QUERIES;
		case T_LockStmt:
			return UTILITY_READS;
		case T_VacuumStmt:
			return ((const VacuumStmt *) statement)->is_vacuumcmd ? UTILITY_UNKNOWN : UTILITY_READS;
		case T_AlterTableStmt:
		case T_ClusterStmt:
		case T_IndexStmt:
		case T_ReindexStmt:
			return UTILITY_DDL;
		case T_CreateTableAsStmt:
		case T_ExecuteStmt:
		case T_ExplainStmt:
			return UTILITY_ONE_QUERY;
		case T_RefreshMatViewStmt:
			return UTILITY_QUERY_THEN_DDL;
		case T_CopyStmt:
			return kind_of_copy((const CopyStmt *) statement);
		default:
			return UTILITY_UNKNOWN;
	}
}

/* Could it write, other than by a query that says so before it runs? */
static bool
may_go_on_to_write(NodeTag tag, UtilityKind kind)
{
	return kind == UTILITY_DDL || kind == UTILITY_QUERY_THEN_DDL || tag == T_CallStmt || tag == T_DoStmt ||
		tag == T_CreateTableAsStmt || tag == T_ExplainStmt || tag == T_VacuumStmt;
}

int
sc_before_utility(const Node *statement, ProcessUtilityContext context)
{
	UtilityKind kind = kind_of(statement);

	if (IsolationUsesXactSnapshot() && !XactReadOnly && may_go_on_to_write(nodeTag(statement), kind))
		sc_hold_statement(HOLD_REPEATABLE_WRITE, ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot);
	return sc_enter_utility(kind, context == PROCESS_UTILITY_TOPLEVEL,
							IsA(statement, CopyStmt) && !((const CopyStmt *) statement)->is_from);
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
