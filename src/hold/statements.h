/*-------------------------------------------------------------------------
 *
 * statements.h
 *	  Telling statements that only read from the rest.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_STATEMENTS_H
#define SNAPCACHE_HOLD_STATEMENTS_H

#include "executor/execdesc.h"
#include "tcop/utility.h"

/* What the second of each pair of calls needs from the first */
typedef struct StatementCall
{
	int			outer;			/* see sc_leave() */
	bool		writes;			/* may the query write or lock rows? */
} StatementCall;

extern StatementCall sc_before_start(QueryDesc *query);
extern void sc_after_start(QueryDesc *query, StatementCall call);
extern void sc_after_run(QueryDesc *query, uint64 count, int outer);
extern void sc_after_finish(QueryDesc *query);

extern void sc_before_transaction_command(const TransactionStmt *statement);
extern int	sc_before_utility(const Node *statement, ProcessUtilityContext context, DestReceiver *dest);
extern void sc_after_utility(NodeTag tag, ProcessUtilityContext context, int outer);

extern bool sc_imports_snapshot(const Node *statement);
extern void sc_begin_import(void);
extern void sc_end_import(int code, Datum arg);

#endif							/* SNAPCACHE_HOLD_STATEMENTS_H */
