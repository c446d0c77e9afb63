/*-------------------------------------------------------------------------
 *
 * abandoned.c
 *	  Ending an xid that a backend still has when it exits.
 *
 * Only a server with the patches of release 1.0 needs this.  With later ones,
 * core does it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/procarray.h"

#include "cache/abandoned.h"

/*
 * An error during the abort at a backend's exit makes it skip the rest of the
 * abort, and leave the ProcArray with its xid set.  That takes the xid out of
 * every later scan without an event, so it would stay in the entry and hold
 * back xmin for good.  End it in the regular way first.
 */
static void
end_abandoned_xid(int code, Datum arg)
{
	if (TransactionIdIsValid(MyProc->xid))
		ProcArrayEndTransaction(MyProc, MyProc->xid);
}

/*
 * Exit callbacks run in reverse order, so ours must be registered after the
 * backend has joined the ProcArray.  Its first transaction, in InitPostgres(),
 * is the first chance.
 */
static void
watch_for_exit(XactEvent event, void *arg)
{
	static bool watching = false;

	if (unlikely(!watching) && event == XACT_EVENT_PRE_COMMIT)
	{
		on_shmem_exit(end_abandoned_xid, (Datum) 0);
		watching = true;
	}
}

void
sc_abandoned_register_callback(void)
{
	RegisterXactCallback(watch_for_exit, NULL);
}
