/*-------------------------------------------------------------------------
 *
 * verify.c
 *	  Checking served snapshots against a scan.
 *
 * A check never fails the query.  One that can't be completed is dropped.
 *
 * Core asks for a serializable transaction's snapshot with a lock held, and
 * with that transaction half set up.  Under any lock, we therefore only keep
 * copies of the two snapshots, and compare them when the transaction ends.  The
 * query gets a snapshot from core, as it would if ours were found wrong.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "cache/suspend.h"
#include "cache/verify.h"
#include "cache/verify_compare.h"
#include "counters.h"
#include "side_work.h"
#include "snapshot_fields.h"
#include "verify_rate.h"

/* How many xids of each array to put in the log */
#define MAX_LOGGED_XIDS 1000

static Comparison comparison;

/* Does that hold snapshots that have not been compared yet? */
bool		sc_check_is_postponed = false;

static void
append_xids(StringInfo buf, const char *label, const TransactionId *xids, int count)
{
	appendStringInfo(buf, ", %s (%d)", label, count);
	for (int i = 0; i < Min(count, MAX_LOGGED_XIDS); i++)
		appendStringInfo(buf, " %u", xids[i]);
	if (count > MAX_LOGGED_XIDS)
		appendStringInfoString(buf, " ...");
}

static char *
describe(Snapshot snapshot)
{
	StringInfoData buf;

	initStringInfo(&buf);
	appendStringInfo(&buf, "xmin %u, xmax %u", snapshot->xmin, snapshot->xmax);
	append_xids(&buf, "xids", snapshot->xip, (int) snapshot->xcnt);
	append_xids(&buf, "subxids", snapshot->subxip, snapshot->subxcnt);
	if (snapshot->suboverflowed)
		appendStringInfoString(&buf, ", overflowed");
	if (snapshot->takenDuringRecovery)
		appendStringInfoString(&buf, ", in recovery");
	return buf.data;
}

/*
 * Scan, if that can still give the counterpart of "served".
 */
static bool
scan_at_same_count(Snapshot served, Snapshot scanned)
{
	bool		same;

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	same = TransamVariables->xactCompletionCount == served->snapXactCompletionCount;
	if (same)
		snapcache_core->scan(scanned);
	LWLockRelease(ProcArrayLock);

	return same && scanned->takenDuringRecovery == served->takenDuringRecovery;
}

/*
 * Compare, and suspend the cache if the snapshots differ.
 */
static void
check(void *may_read)
{
	const char *difference;

	SC_INJECTION_POINT("snapcache-comparing", NULL);

	difference = sc_compare(&comparison, *(bool *) may_read);
	sc_count(COUNT_VERIFIED);
	if (difference == NULL)
		return;

	sc_count(COUNT_MISMATCHES);
	sc_suspend();
	ereport(LOG,
			(errcode(ERRCODE_INTERNAL_ERROR),
			 errmsg("snapcache found a snapshot mismatch and is suspended until the server restarts"),
			 errdetail_internal("%s\nCached: %s\nScanned: %s%s",
								difference, describe(&comparison.cached), describe(&comparison.scanned),
								comparison.nparts == 1 ? "" :
								psprintf("\nOne subxid in %u was compared.", comparison.nparts)),
			 errhint("Queries go on with the server's own snapshots. Please report this message to the authors of snapcache.")));
}

/* The caller holds no LWLock. */
static void
finish_check(void)
{
	bool		may_read = sc_side_work_is_possible() && TransactionIdIsValid(MyProc->xmin);

	sc_check_is_postponed = false;
	(void) sc_side_work(check, &may_read);
}

/*
 * Called when sc_verify_is_due().  Returns false if the query must have a
 * snapshot from core instead.
 */
bool
sc_verify(Snapshot served)
{
	SC_INJECTION_POINT("snapcache-verifying", NULL);

	if (sc_check_is_postponed && sc_side_work_is_possible())
		finish_check();

	/* If we can't check this one, the next snapshot is due instead. */
	if (!sc_check_is_postponed && !*sc_suspended &&
		sc_snapshot_allocate_arrays(&comparison.cached) &&
		sc_snapshot_allocate_arrays(&comparison.scanned) &&
		scan_at_same_count(served, &comparison.scanned))
	{
		sc_compare_prepare(&comparison, served);
		sc_verify_done(VERIFY_SNAPSHOT);

		if (!sc_side_work_is_possible())
		{
			sc_check_is_postponed = true;
			return false;
		}
		finish_check();
	}

	return !*sc_suspended;
}

/*
 * Called at each transaction event while a check is postponed.
 *
 * Before a commit it is complete.  After an abort it has to do without
 * pg_subtrans.  It must not wait for a later transaction, in which this one's
 * subxids would no longer be recognized as the reader's own.
 */
void
sc_verify_postponed(void)
{
	finish_check();
}
