/*-------------------------------------------------------------------------
 *
 * procs.h
 *	  Going through all PGPROCs, since the ProcArray is private to core.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PROCS_H
#define SNAPCACHE_PROCS_H

#include "state.h"

/* Those of prepared transactions come after those of processes. */
static inline int
sc_num_procs(void)
{
	return snapcache_max_procs() + max_prepared_xacts;
}

/* A PGPROC's xid, if that is running.  Caller holds ProcArrayLock. */
static inline TransactionId
sc_proc_xid(int procno)
{
	volatile PGPROC *proc = &ProcGlobal->allProcs[procno];
	TransactionId xid = proc->xid;

	/* That of a prepared transaction keeps it after leaving the ProcArray. */
	if (TransactionIdIsValid(xid) && ProcGlobal->xids[proc->pgxactoff] == xid)
		return xid;
	return InvalidTransactionId;
}

#endif							/* SNAPCACHE_PROCS_H */
