/*-------------------------------------------------------------------------
 *
 * in_progress_verify.c
 *	  The hook for TransactionIdIsInProgress(), and checking its answers.
 *
 * When a check is due, the caller gets core's answer.  Ours can rightly differ,
 * for a subxid that is being assigned or aborted or was never used.  To tell
 * takes I/O, and the caller may hold a buffer lock.  So the xid is only noted,
 * and asked about again when the transaction ends.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/xlog.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "cache/shared_snapshot.h"
#include "cache/suspend.h"
#include "counters.h"
#include "incremental/in_progress.h"
#include "incremental/in_progress_verify.h"
#include "settings.h"
#include "side_work.h"
#include "verify_rate.h"

/* Is the next call of the hook our own? */
static bool asking_core = false;

TransactionId sc_suspect = InvalidTransactionId;

/*
 * Get core's answer, and return whether ours differs at the same moment.  An
 * error here is one that a stock server would raise too.
 */
static bool
answers_differ(TransactionId xid, bool *running)
{
	uint64		version = sc_shared_version();
	Progress	ours = sc_progress_of(xid);

	asking_core = true;
	*running = TransactionIdIsInProgress(xid);
	asking_core = false;

	return ours == (*running ? PROGRESS_ENDED : PROGRESS_RUNNING) &&
		version != VERSION_UPDATING && sc_shared_version() == version;
}

/*
 * SnapshotHooks.xid_in_progress
 */
bool
sc_answer_in_progress(TransactionId xid, bool *running)
{
	Progress	progress;

	if (unlikely(asking_core))
	{
		asking_core = false;
		return false;
	}
	if (!snapcache_enabled || *sc_suspended || !TransactionIdIsNormal(xid))
		return false;

	if (sc_verify_is_due(VERIFY_IN_PROGRESS))
	{
		sc_verify_done(VERIFY_IN_PROGRESS);
		if (answers_differ(xid, running))
			sc_suspect = xid;
		return true;
	}

	progress = sc_progress_of(xid);
	*running = progress == PROGRESS_RUNNING;
	return progress != PROGRESS_UNKNOWN;
}

static void
examine(void *arg)
{
	TransactionId xid = *(TransactionId *) arg;
	bool		committed = TransactionIdDidCommit(xid);
	bool		has_parent = TransactionIdIsValid(SubTransGetParent(xid));
	bool		top_running = false;
	bool		running;

	if (has_parent)
		(void) answers_differ(SubTransGetTopmostTransaction(xid), &top_running);
	if (!answers_differ(xid, &running))
		return;

	/* Core may remember a "no" from before the xid had its parent. */
	if (!running && (!committed || top_running))
		return;

	/* Nothing depends on an aborted subxid, or on one that was never used. */
	if (running && !committed && !TransactionIdIsActive(xid) &&
		(TransactionIdDidAbort(xid) || (!has_parent && !RecoveryInProgress())))
		return;

	sc_count(COUNT_MISMATCHES);
	sc_suspend();
	ereport(LOG,
			(errcode(ERRCODE_INTERNAL_ERROR),
			 errmsg("snapcache found a snapshot mismatch and is suspended until the server restarts"),
			 errdetail_internal(running ?
								"Transaction %u is in progress, but has ended according to the cache." :
								"Transaction %u has ended, but is in progress according to the cache.",
								xid),
			 errhint("Queries go on with the server's own snapshots. Please report this message to the authors of snapcache.")));
}

/* At the end of a transaction, if there is a suspect */
void
sc_examine_suspect(void)
{
	TransactionId xid = sc_suspect;

	if (!sc_side_work_is_possible())
		return;
	sc_suspect = InvalidTransactionId;

	/* pg_subtrans may be gone for an older xid, and core would not ask us. */
	if (!TransactionIdPrecedes(xid, RecentXmin))
		(void) sc_side_work(examine, &xid);
}
