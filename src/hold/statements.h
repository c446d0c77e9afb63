/*-------------------------------------------------------------------------
 *
 * statements.h
 *	  What each kind of statement holds.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_STATEMENTS_H
#define SNAPCACHE_HOLD_STATEMENTS_H

#include "executor/execdesc.h"
#include "storage/proc.h"
#include "tcop/utility.h"

/* The executor's hooks call sc_enter_start() and so on, and then these. */
extern bool sc_after_start(QueryDesc *query, int outer);
extern void sc_after_run(QueryDesc *query, uint64 count, int outer);
extern void sc_after_finish(QueryDesc *query, int outer);

extern void sc_hold_for_deferred_triggers(void);
extern int	sc_before_utility(const Node *statement, ProcessUtilityContext context);
extern void sc_after_utility(NodeTag tag, ProcessUtilityContext context, int outer);

extern bool sc_imports_snapshot(const Node *statement);
extern void sc_begin_import(void);
extern void sc_end_import(int code, Datum arg);

static inline void
sc_before_transaction_command(const TransactionStmt *statement)
{
	if (TransactionIdIsValid(MyProc->xmin) && TransactionIdIsValid(MyProc->xid) &&
		(statement->kind == TRANS_STMT_COMMIT || statement->kind == TRANS_STMT_PREPARE))
		sc_hold_for_deferred_triggers();
}

#endif							/* SNAPCACHE_HOLD_STATEMENTS_H */
