/*-------------------------------------------------------------------------
 *
 * xids.c
 *	  Taking xids irregularly.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "fmgr.h"
#include "storage/ipc.h"
#include "storage/proc.h"

PG_FUNCTION_INFO_V1(test_waste_xids);
PG_FUNCTION_INFO_V1(test_take_top_xid);
PG_FUNCTION_INFO_V1(test_drop_xid);
PG_FUNCTION_INFO_V1(test_exit_with_xid);

/* Take subxids that xact.c knows nothing of, as wraparound rehearsals do. */
Datum
test_waste_xids(PG_FUNCTION_ARGS)
{
	(void) GetTopTransactionId();
	for (int i = 0; i < PG_GETARG_INT32(0); i++)
		(void) GetNewTransactionId(true);

	PG_RETURN_VOID();
}

/* Take a top-level xid, which replaces any that the PGPROC has. */
Datum
test_take_top_xid(PG_FUNCTION_ARGS)
{
	(void) GetNewTransactionId(false);

	PG_RETURN_VOID();
}

/* Take a top-level xid, and wipe it from the PGPROC without ending it. */
Datum
test_drop_xid(PG_FUNCTION_ARGS)
{
	(void) GetNewTransactionId(false);

	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	MyProc->xid = ProcGlobal->xids[MyProc->pgxactoff] = InvalidTransactionId;
	LWLockRelease(ProcArrayLock);

	PG_RETURN_VOID();
}

static void
take_last_xids(int code, Datum arg)
{
	(void) GetNewTransactionId(false);
	(void) GetNewTransactionId(true);
}

/*
 * Leave xids in our PGPROC at exit, as an error in the final abort does.  That
 * would leave locks too, which a server with assertions does not survive.
 */
Datum
test_exit_with_xid(PG_FUNCTION_ARGS)
{
	on_shmem_exit(take_last_xids, (Datum) 0);

	PG_RETURN_VOID();
}
