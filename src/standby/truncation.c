/*-------------------------------------------------------------------------
 *
 * truncation.c
 *	  Keeping VACUUM from truncating a table that a standby's query may have locked.
 *
 * Pruning leaves empty pages where a stock server would have none.  VACUUM's exclusive lock for
 * cutting those off is replayed, and ends each session on a standby that has so much as locked
 * the table, as pg_dump does.  But VACUUM never waits in line for that lock.  So the backend that
 * receives a standby's reports keeps a share lock, and gives way to anybody who does wait.
 *
 * That backend is in no transaction, so commands that wait for a table's lockers do not see it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/lock.h"
#include "utils/memutils.h"

#include "prune/tables.h"
#include "standby/truncation.h"
#include "state.h"
#include "wide_xid.h"

/* We use at most this part of the server's lock table. */
#define SHARE_OF_LOCKS 16

static LOCKTAG *held = NULL;
static int	nheld = 0;

static bool
lock_table(const LOCKTAG *tag)
{
#if PG_VERSION_NUM >= 180000
	return LockAcquireExtended(tag, AccessShareLock, true, true, false, NULL, false) != LOCKACQUIRE_NOT_AVAIL;
#else
	return LockAcquireExtended(tag, AccessShareLock, true, true, false, NULL) != LOCKACQUIRE_NOT_AVAIL;
#endif
}

/* Core releases a session's locks on tables at exit only if it aborts a transaction. */
static void
release_at_exit(int code, Datum arg)
{
	LWLockReleaseAll();
	LockReleaseSession(DEFAULT_LOCKMETHOD);
}

/* The oldest xmin of a database's queries, at the first of their claims; otherwise 0 */
static uint64
oldest_xmin(const Report *report, const Claim *first)
{
	uint64		next = sc_next_wide_xid();
	uint64		oldest = PG_UINT64_MAX;

	for (const Claim *claim = report->claims; claim < report->claims + report->header.nclaims; claim++)
	{
		if (claim->database != first->database || !TransactionIdIsValid(claim->xmin))
			continue;
		if (claim < first)
			return 0;
		oldest = Min(oldest, sc_widen_xid(next, claim->xmin));
	}
	return oldest;
}

/* Lock the tables that have lost what a stock server would keep, and no others. */
void
sc_prevent_truncation(const Report *report)
{
	int			room = (int) Min((int64) max_locks_per_xact * MaxBackends / SHARE_OF_LOCKS, 65536);
	LOCKTAG    *before = held;
	int			nbefore = nheld;
	ListCell   *cell;

	if (held == NULL)
		before_shmem_exit(release_at_exit, 0);
	held = MemoryContextAlloc(TopMemoryContext, room * sizeof(LOCKTAG));
	nheld = 0;
	for (const Claim *claim = report->claims; claim < report->claims + report->header.nclaims; claim++)
	{
		uint64		oldest = OidIsValid(claim->database) ? oldest_xmin(report, claim) : 0;

		foreach(cell, oldest != 0 ? sc_tables_pruned_from(claim->database, oldest) : NIL)
		{
			if (nheld == room)
				break;
			SET_LOCKTAG_RELATION(held[nheld], claim->database, lfirst_oid(cell));
			nheld += lock_table(&held[nheld]);
		}
	}

	for (int i = 0; i < nbefore; i++)
		LockRelease(&before[i], AccessShareLock, true);
	if (before != NULL)
		pfree(before);
}

/*
 * Returns whether any lock is left.  LockHasWaiters() can't be asked about one that was
 * taken by the fast path.  A LOCK is never unmapped, and a wrong look is made up for.
 */
bool
sc_give_way(void)
{
	for (int i = 0; i < MaxBackends && nheld > 0; i++)
	{
		volatile PGPROC *proc = &ProcGlobal->allProcs[i];
		const LOCK *awaited = proc->waitLock;

		for (int j = 0; awaited != NULL && proc->waitLockMode == AccessExclusiveLock && j < nheld; j++)
		{
			if (memcmp(&awaited->tag, &held[j], sizeof(LOCKTAG)) != 0)
				continue;
			LockRelease(&held[j], AccessShareLock, true);
			held[j] = held[--nheld];
			break;
		}
	}
	return nheld > 0;
}
