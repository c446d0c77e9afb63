/*-------------------------------------------------------------------------
 *
 * horizon_oldest_xmin.c
 *	  Remembering who holds back pruning.
 *
 * While it computes horizons, core has each xmin settled that is older than
 * those before it.  So the last one that counts for our database is the oldest.
 * As long as that backend keeps it, no newer row version can be removed, and
 * there is no need to look at all the others again.
 *
 * This is only a hint, and is read with no lock.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/tentative_xmin.h"
#include "incremental/horizon_oldest_xmin.h"
#include "settings.h"
#include "xid_array.h"

static const volatile PGPROC *holder = NULL;

static inline bool
counts_for_us(const volatile PGPROC *proc)
{
	uint8		flags = proc->statusFlags;

	return (flags & (PROC_IN_VACUUM | PROC_IN_LOGICAL_DECODING)) == 0 &&
		(proc->databaseId == MyDatabaseId || (flags & PROC_AFFECTS_ALL_HORIZONS) != 0);
}

/*
 * SnapshotHooks.settle_xmin
 */
TransactionId
sc_settle_and_note_holder(const PGPROC *proc)
{
	TransactionId xmin = sc_settle_xmin(proc);

	if (TransactionIdIsValid(xmin) && counts_for_us(proc))
		holder = proc;
	return xmin;
}

/*
 * SnapshotHooks.xid_is_held_back
 */
bool
sc_is_held_back(TransactionId xid)
{
	TransactionId xmin;

	if (holder == NULL || !snapcache_enabled || *sc_suspended)
		return false;

	/* An exit can leave the xmin and the pid behind, but disowns the latch. */
	xmin = holder->xmin;
	return TransactionIdIsValid(xmin) && !xid_before(xid, xmin) &&
		holder->procLatch.owner_pid != 0 && counts_for_us(holder);
}
