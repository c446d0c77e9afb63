/*-------------------------------------------------------------------------
 *
 * verify.c
 *	  Checking served snapshots against a scan.
 *
 * Two right snapshots for one completion count can differ: in order, in the
 * duplicates that PREPARE causes, in subxids that are past xmax, aborted,
 * unused or the caller's own, and in whether they list subxids at all.  So
 * they are compared by what they mean.  What core's scan can't vouch for is
 * checked against pg_subtrans.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/xact.h"
#include "common/pg_prng.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "cache/entry.h"
#include "cache/verify.h"
#include "counters.h"
#include "subtrans/map.h"
#include "verify_rate.h"
#include "xid_array.h"

/* How many xids to look up in pg_subtrans for one snapshot, at most */
#define SUBTRANS_SAMPLE 128

/* How many xids of each array to put in the log */
#define MAX_LOGGED_XIDS 1000

static SnapshotData scanned;

static bool
ascends_from(TransactionId xmin, const TransactionId *xids, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (xid_before(xids[i], i == 0 ? xmin : xids[i - 1]))
			return false;
	}
	return true;
}

static void
sort_arrays(Snapshot snapshot)
{
	qsort(snapshot->xip, snapshot->xcnt, sizeof(TransactionId), xidLogicalComparator);
	qsort(snapshot->subxip, snapshot->subxcnt, sizeof(TransactionId), xidLogicalComparator);
}

static bool
in_xip(Snapshot snapshot, TransactionId xid)
{
	return xids_find(snapshot->xip, (int) snapshot->xcnt, xid) >= 0;
}

static bool
in_subxip(Snapshot snapshot, TransactionId xid)
{
	return xids_find(snapshot->subxip, snapshot->subxcnt, xid) >= 0;
}

/* Was this subxid only taken from the counter, and given to no subtransaction? */
static bool
is_unused(TransactionId xid)
{
	return !TransactionIdIsValid(SubTransGetParent(xid)) && !TransactionIdDidCommit(xid);
}

/* Does a visibility check come out the same whether or not xid is listed? */
static bool
is_immaterial(Snapshot snapshot, TransactionId xid)
{
	return !xid_before(xid, snapshot->xmax) ||
		(TransactionIdIsValid(MyProc->xid) && TransactionIdIsCurrentTransactionId(xid)) ||
		TransactionIdDidAbort(xid) ||
		is_unused(xid);
}

/* Does b treat as running all that a lists? */
static bool
covers(Snapshot b, Snapshot a)
{
	for (uint32 i = 0; i < a->xcnt; i++)
	{
		if (!in_xip(b, a->xip[i]))
			return false;
	}

	if (b->suboverflowed && !b->takenDuringRecovery)
		return true;

	for (int i = 0; i < a->subxcnt; i++)
	{
		if (!in_subxip(b, a->subxip[i]) &&
			(b->takenDuringRecovery || !is_immaterial(b, a->subxip[i])))
			return false;
	}
	return true;
}

/*
 * Does the map agree with pg_subtrans?  It is enough to go up one level, since
 * the parent is as likely to be checked as the child.
 */
static bool
map_agrees(TransactionId xid)
{
	TransactionId before = sc_map_lookup(xid);
	TransactionId parent;
	TransactionId expected;

	if (!TransactionIdIsValid(before))
		return true;

	/* It may be getting its parent right now. */
	parent = SubTransGetParent(xid);
	if (sc_map_lookup(xid) != before)
		return true;

	if (before != xid && sc_map_rules_out(xid, before))
		return false;

	expected = TransactionIdIsValid(parent) ? sc_map_lookup(parent) : xid;
	return !TransactionIdIsValid(expected) || expected == before;
}

/* If xid is a live child of something that is listed, is it listed too? */
static bool
child_is_listed(Snapshot served, TransactionId xid)
{
	TransactionId parent = SubTransGetParent(xid);

	return !TransactionIdIsValid(parent) ||
		!(in_xip(served, parent) || in_subxip(served, parent)) ||
		in_subxip(served, xid) ||
		is_immaterial(served, xid);
}

/*
 * Check a stretch of xids against pg_subtrans.  It starts after a running xid,
 * where subxids are likeliest, or anywhere.
 */
static bool
subtrans_agrees(Snapshot served)
{
	uint32		range = served->xmax - served->xmin;
	uint64		nlisted = (uint64) served->xcnt + served->subxcnt;
	TransactionId xid = served->xmin;

	if (range > SUBTRANS_SAMPLE)
	{
		uint64		pick = pg_prng_uint64_range(&pg_global_prng_state, 0, 2 * nlisted);

		if (pick < served->xcnt)
			xid = served->xip[pick];
		else if (pick < nlisted)
			xid = served->subxip[pick - served->xcnt];
		else
			xid += pg_prng_uint32(&pg_global_prng_state) % range;
	}

	for (int i = 0; i < SUBTRANS_SAMPLE && xid_before(xid, served->xmax); i++, xid++)
	{
		if (TransactionIdIsNormal(xid) &&
			!(served->suboverflowed ? map_agrees(xid) : child_is_listed(served, xid)))
			return false;
	}
	return true;
}

/* Say how the snapshots differ in meaning, or return NULL. */
static const char *
find_difference(Snapshot served, Snapshot scan)
{
	if (served->xmin != scan->xmin || served->xmax != scan->xmax)
		return "The bounds differ.";

	if (!SnapshotIsSorted(served))
		sort_arrays(served);
	if (!ascends_from(served->xmin, served->xip, (int) served->xcnt) ||
		!ascends_from(served->xmin, served->subxip, served->subxcnt))
		return "The cached snapshot is out of order.";
	sort_arrays(scan);

	if (served->takenDuringRecovery && served->suboverflowed != scan->suboverflowed)
		return "The overflow flags differ.";
	if (!covers(served, scan))
		return "The cached snapshot lacks a running transaction.";
	if (!covers(scan, served))
		return "The cached snapshot lists a transaction that is not running.";
	if ((served->suboverflowed ? sc_map_span > 0 : scan->suboverflowed) &&
		!subtrans_agrees(served))
		return "The cached subtransactions disagree with pg_subtrans.";

	return NULL;
}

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
 * Scan into "scanned" if that can still give the counterpart of "served".
 */
static bool
scan_at_same_count(Snapshot served)
{
	bool		same;

	/* Being short of memory is no reason to fail the caller's query. */
	if (scanned.xip == NULL)
	{
		scanned.xip = MemoryContextAllocExtended(TopMemoryContext,
												 (snapcache_max_xids() + snapcache_max_subxids()) * sizeof(TransactionId),
												 MCXT_ALLOC_NO_OOM);
		if (scanned.xip == NULL)
			return false;
		scanned.subxip = scanned.xip + snapcache_max_xids();
	}

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	same = TransamVariables->xactCompletionCount == served->snapXactCompletionCount;
	if (same)
		snapcache_core->scan(&scanned);
	LWLockRelease(ProcArrayLock);

	return same && scanned.takenDuringRecovery == served->takenDuringRecovery;
}

/*
 * Called when sc_verify_is_due().  Returns false, with the cache suspended, if
 * the snapshot is wrong.
 */
bool
sc_verify(Snapshot served)
{
	uint64		count = served->snapXactCompletionCount;
	const char *difference;

	SC_INJECTION_POINT("snapcache-verifying", NULL);

	/* If a commit got in first, the next snapshot is due instead. */
	if (!scan_at_same_count(served))
		return true;

	sc_verify_done();
	sc_count(COUNT_VERIFIED);

	/* Nobody may reuse the snapshot if it is wrong, or if we raise an error. */
	served->snapXactCompletionCount = 0;
	difference = find_difference(served, &scanned);
	if (difference == NULL)
	{
		served->snapXactCompletionCount = count;
		return true;
	}

	sc_count(COUNT_MISMATCHES);
	sc_entry_suspend();
	ereport(LOG,
			(errcode(ERRCODE_INTERNAL_ERROR),
			 errmsg("snapcache found a snapshot mismatch and is suspended until the server restarts"),
			 errdetail_internal("%s\nCached: %s\nScanned: %s",
								difference, describe(served), describe(&scanned)),
			 errhint("Queries go on with the server's own snapshots. Please report this message to the authors of snapcache.")));
	return false;
}
