/*-------------------------------------------------------------------------
 *
 * subxids.c
 *	  Assigning a subxid in slow motion.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/transam.h"
#include "access/xact.h"
#include "fmgr.h"
#include "utils/snapmgr.h"

PG_FUNCTION_INFO_V1(test_begin_subxid);
PG_FUNCTION_INFO_V1(test_record_parent);
PG_FUNCTION_INFO_V1(test_mark_committed);
PG_FUNCTION_INFO_V1(test_sees_running);

Datum
test_begin_subxid(PG_FUNCTION_ARGS)
{
	(void) GetTopTransactionId();
	PG_RETURN_TRANSACTIONID(XidFromFullTransactionId(GetNewTransactionId(true)));
}

Datum
test_record_parent(PG_FUNCTION_ARGS)
{
	SubTransSetParent(PG_GETARG_TRANSACTIONID(0), GetTopTransactionId());
	PG_RETURN_VOID();
}

/* The commit won't do this for a subxid that xact.c knows nothing of. */
Datum
test_mark_committed(PG_FUNCTION_ARGS)
{
	TransactionIdCommitTree(PG_GETARG_TRANSACTIONID(0), 0, NULL);
	PG_RETURN_VOID();
}

/* What would the calling query make of a row with this xid? */
Datum
test_sees_running(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(XidInMVCCSnapshot(PG_GETARG_TRANSACTIONID(0), GetActiveSnapshot()));
}
