/*-------------------------------------------------------------------------
 *
 * ask.c
 *	  Asking what core asks about other transactions.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "fmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

PG_FUNCTION_INFO_V1(test_in_progress);
PG_FUNCTION_INFO_V1(test_horizon);
PG_FUNCTION_INFO_V1(test_is_removable);
PG_FUNCTION_INFO_V1(test_plant_xmin);
PG_FUNCTION_INFO_V1(test_copies_share);

Datum
test_in_progress(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(TransactionIdIsInProgress((TransactionId) PG_GETARG_INT64(0)));
}

/* The horizon for all databases */
Datum
test_horizon(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(GetOldestNonRemovableTransactionId(NULL));
}

/* Would pruning remove a row of this table that the xid has deleted? */
Datum
test_is_removable(PG_FUNCTION_ARGS)
{
	Relation	table = relation_open(PG_GETARG_OID(0), AccessShareLock);
	bool		removable = GlobalVisCheckRemovableXid(table, (TransactionId) PG_GETARG_INT64(1));

	relation_close(table, AccessShareLock);
	PG_RETURN_BOOL(removable);
}

/* Give an idle backend an xmin, to find out whether anybody looks at it. */
Datum
test_plant_xmin(PG_FUNCTION_ARGS)
{
	BackendPidGetProc(PG_GETARG_INT32(0))->xmin = (TransactionId) PG_GETARG_INT64(1);
	PG_RETURN_VOID();
}

/* Does a further copy of the query's snapshot have the same arrays? */
Datum
test_copies_share(PG_FUNCTION_ARGS)
{
	Snapshot	original = GetActiveSnapshot();
	bool		shares;

	PushCopiedSnapshot(original);
	shares = GetActiveSnapshot()->subxip == original->subxip;
	PopActiveSnapshot();

	PG_RETURN_BOOL(shares && original->subxcnt > 0);
}
