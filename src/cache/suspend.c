/*-------------------------------------------------------------------------
 *
 * suspend.c
 *	  Giving up on the cache until the server restarts.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/shared_snapshot.h"
#include "cache/suspend.h"
#include "side_work.h"

const char *sc_unlogged_cause = NULL;

/*
 * Stop serving snapshots at once.
 */
void
sc_suspend(void)
{
	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	*sc_suspended = true;
	sc_shared_invalidate();

	/*
	 * Keep core from reusing the copies that backends have already.  Nothing
	 * has changed, so there is no event to go with this count.
	 */
	TransamVariables->xactCompletionCount++;
	LWLockRelease(ProcArrayLock);
}

/*
 * The same for a hook, which may neither take a lock nor log.
 *
 * The shared snapshot is served until the next event, just as long as core
 * would reuse a snapshot.  That event makes it invalid.
 */
void
sc_suspend_from_hook(const char *cause)
{
	if (*sc_suspended)
		return;
	*sc_suspended = true;
	sc_unlogged_cause = cause;
}

static void
log_cause(void *arg)
{
	ereport(LOG,
			(errcode(ERRCODE_INTERNAL_ERROR),
			 errmsg("snapcache lost track of a transaction ID and is suspended until the server restarts"),
			 errdetail_internal("%s", sc_unlogged_cause),
			 errhint("Queries go on with the server's own snapshots. If another library manages transaction IDs itself, set \"snapcache.strategy\" to \"rebuild\".")));
}

/*
 * Do the rest, when the transaction in which the hook ran has ended.
 */
void
sc_finish_suspension(void)
{
	sc_suspend();
	(void) sc_side_work(log_cause, NULL);
	sc_unlogged_cause = NULL;
}
