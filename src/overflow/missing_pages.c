/*-------------------------------------------------------------------------
 *
 * missing_pages.c
 *	  Makes the pages of pg_subtrans that replay skipped, before a promotion.
 *
 * A hot standby extends pg_subtrans as far as latestObservedXid.  But records of
 * checkpoints, running transactions, multixacts and prepared transactions can take
 * nextXid further, past xids that have written no WAL.  GetNewTransactionId() makes
 * a page only for its first xid, so after a promotion nobody makes those pages, and
 * whoever needs one fails with "could not access status of transaction".  If that
 * is RecoverPreparedTransactions(), the server stops.
 *
 * This is core's fault, and it lasts until a later page is written out.  A larger
 * cache puts that off, which makes it ours.
 *
 * The startup process makes the pages when it has replayed its last record.  Until
 * then no row has one of their xids.  Only afterwards does xmax move up to nextXid,
 * do prepared transactions record their parents, and can anybody take an xid.  So
 * no other process has anything to test or to wait for.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/twophase.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "storage/procarray.h"

#include "overflow/missing_pages.h"
#include "state.h"

static void (*prev_cleanup) (void) = NULL;

/*
 * Only procarray.c knows latestObservedXid, so we let it observe the last xid.  It
 * then zeroes just the pages that it would have for the next record of replay, and
 * none if there is no gap.
 *
 * Replay observes an xid before it records its parent, with one exception.  A
 * shutdown checkpoint records those of prepared subxids that wrote no WAL.  No row
 * has such an xid, and RecoverPreparedTransactions() records its parent again.
 */
static void
extend_subtrans(void)
{
	HotStandbyState state = standbyState;
	TransactionId last;

	/* This takes nextXid past their subxids, as StartupXLOG() is about to. */
	(void) PrescanPreparedTransactions(NULL, NULL);

	last = ReadNextTransactionId();
	TransactionIdRetreat(last);

	/*
	 * In a later state the xids would also go into KnownAssignedXids, which
	 * may have no room for them.  The variable is local to this process, and
	 * an error would end that.
	 */
	standbyState = STANDBY_INITIALIZED;
	RecordKnownAssignedTransactionIds(last);
	standbyState = state;
}

/*
 * rm_cleanup: not called if there was no record to replay, but then nextXid is
 * still where StartupSUBTRANS() found it.
 */
static void
end_of_replay(void)
{
	if (prev_cleanup != NULL)
		prev_cleanup();

	/* Without hot standby, StartupSUBTRANS() is yet to come. */
	if (standbyState != STANDBY_DISABLED)
		extend_subtrans();
}

/*
 * Core has no hook for the end of replay, but calls each resource manager then.
 * One of our own would take up an ID that must be unique among all extensions, and
 * for no record.  So we chain onto the entry of the one for hot standby.
 *
 * The patches make the pages themselves.
 */
void
sc_missing_pages_attach(void)
{
	if (snapcache_core != NULL)
		return;

	prev_cleanup = RmgrTable[RM_STANDBY_ID].rm_cleanup;
	RmgrTable[RM_STANDBY_ID].rm_cleanup = end_of_replay;
}
