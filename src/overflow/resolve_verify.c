/*-------------------------------------------------------------------------
 *
 * resolve_verify.c
 *	  Checking a resolved snapshot against pg_subtrans.
 *
 * Core is asked about the same xids with the overflowed snapshot and with the
 * resolved one.  The work grows neither with the age of the oldest transaction
 * nor with the depth of savepoints.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/clog.h"
#include "access/subtrans.h"
#include "utils/snapmgr.h"

#include "counters.h"
#include "overflow/resolve_verify.h"
#include "prng.h"
#include "side_work.h"
#include "snapshot_fields.h"
#include "verify_rate.h"
#include "xid_array.h"

/* How many consecutive xids to ask about */
#define STRETCH 256

/* How many parents to follow for them all */
#define MAX_STEPS 4096

typedef struct Pair
{
	Snapshot	original;
	SnapshotData resolved;
	int			steps;
} Pair;

static XidStatus
status_of(TransactionId xid)
{
	XLogRecPtr	lsn;

	return TransactionIdGetStatus(xid, &lsn);
}

/* As SubTransGetTopmostTransaction(), but invalid once the steps are used up */
static TransactionId
top_of(Pair *pair, TransactionId xid)
{
	while (!xid_before(xid, TransactionXmin))
	{
		TransactionId parent;

		if (pair->steps++ >= MAX_STEPS)
			return InvalidTransactionId;
		parent = SubTransGetParent(xid);
		if (!TransactionIdIsValid(parent))
			break;
		xid = parent;
	}
	return xid;
}

/* Has this subxid committed, or can it still? */
static bool
may_commit(TransactionId xid, TransactionId top)
{
	/* An abort marks a parent before its children. */
	for (TransactionId up = xid; TransactionIdIsValid(up) && !xid_before(up, TransactionXmin);
		 up = SubTransGetParent(up))
	{
		if (status_of(up) == TRANSACTION_STATUS_ABORTED)
			return false;
	}
	return XidInMVCCSnapshot(top, sc_take_present_snapshot()) ||
		status_of(xid) == TRANSACTION_STATUS_COMMITTED;
}

/* Do we find that a row with this xid could look different to the two? */
static bool
differs(Pair *pair, TransactionId xid)
{
	bool		listed = XidInMVCCSnapshot(xid, &pair->resolved);
	TransactionId top = top_of(pair, xid);

	if (!TransactionIdIsValid(top) || listed == XidInMVCCSnapshot(top, pair->original))
		return false;
	if (!listed)
		return may_commit(xid, top);

	/* It may have been waiting for its parent, which it has once committed. */
	if (status_of(xid) != TRANSACTION_STATUS_COMMITTED)
		return false;
	top = top_of(pair, xid);
	return TransactionIdIsValid(top) && !XidInMVCCSnapshot(top, pair->original);
}

/* Start at a running xid, after which subxids are likeliest, or anywhere. */
static TransactionId
choose_start(Snapshot snapshot)
{
	uint32		range = snapshot->xmax - snapshot->xmin;
	uint64		nlisted = (uint64) snapshot->xcnt + snapshot->subxcnt;
	uint64		pick = pg_prng_uint64_range(sc_prng(), 0, 2 * nlisted);

	if (range <= STRETCH)
		return snapshot->xmin;
	if (pick < snapshot->xcnt)
		return snapshot->xip[pick];
	if (pick < nlisted)
		return snapshot->subxip[pick - snapshot->xcnt];
	return snapshot->xmin + pg_prng_uint32(sc_prng()) % range;
}

/* Runs as side work */
static void
check(void *arg)
{
	Pair	   *pair = arg;
	Snapshot	resolved = &pair->resolved;
	TransactionId xid = choose_start(resolved);

	for (int i = 0; i < STRETCH && xid_before(xid, resolved->xmax); i++, xid++)
	{
		if (!TransactionIdIsNormal(xid) || !differs(pair, xid))
			continue;

		*sc_suspended = true;
		sc_count(COUNT_MISMATCHES);
		ereport(LOG,
				(errcode(ERRCODE_INTERNAL_ERROR),
				 errmsg("snapcache found a snapshot mismatch and is suspended until the server restarts"),
				 errdetail_internal("A resolved snapshot %s xid %u, whose top-level xid is %u. It has xmin %u, xmax %u, %u xids and %d subxids%s.",
									XidInMVCCSnapshot(xid, resolved) ? "wrongly lists" : "lacks",
									xid, SubTransGetTopmostTransaction(xid),
									resolved->xmin, resolved->xmax, resolved->xcnt, resolved->subxcnt,
									resolved->takenDuringRecovery ? ", in recovery" : ""),
				 errhint("Queries go on with the server's own snapshots. Please report this message to the authors of snapcache.")));
		break;
	}
	sc_count(COUNT_VERIFIED);
}

/*
 * Called when sc_verify_is_due(), before the resolution is used.  A mismatch
 * sets *sc_suspended.  A check that can't be completed is dropped.
 */
void
sc_verify_resolution(Snapshot snapshot, const Resolution *resolution)
{
	Pair		pair = {snapshot, *snapshot};

	sc_snapshot_resolve(&pair.resolved, resolution->subxip, resolution->subxcnt);

	sc_verify_done(VERIFY_SNAPSHOT);
	(void) sc_side_work(check, &pair);
}
