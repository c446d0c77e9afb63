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

/*
 * Do the rest, once the hook's locks have been released.
 */
void
sc_finish_suspension(void)
{
	const char *cause = sc_unlogged_cause;

	sc_unlogged_cause = NULL;
	sc_suspend();
	ereport(LOG,
			(errcode(ERRCODE_INTERNAL_ERROR),
			 errmsg("snapcache lost track of a transaction ID and is suspended until the server restarts"),
			 errdetail_internal("%s", cause),
			 errhint("Queries go on with the server's own snapshots. If another library manages transaction IDs itself, set \"snapcache.strategy\" to \"rebuild\".")));
}
