/*-------------------------------------------------------------------------
 *
 * verify_compare.c
 *	  Comparing a cached snapshot with a scan.
 *
 * Two right snapshots for one completion count can differ: in order, in the
 * duplicates that PREPARE causes, in subxids that are past xmax, aborted,
 * unused or the caller's own, and in whether they list subxids at all.  So
 * they are compared by what they mean.  What core's scan can't vouch for is
 * checked against pg_subtrans.
 *
 * Beyond one pass over the arrays, the work does not grow with the number of
 * subxids.  Where there are many, a random part of them is compared.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/xact.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "cache/subtrans_map.h"
#include "cache/verify_compare.h"
#include "prng.h"
#include "snapshot_fields.h"
#include "state.h"
#include "xid_array.h"

/* About how many subxids to compare, at most */
#define MAX_COMPARED_SUBXIDS 8192

/* How many consecutive xids to check against pg_subtrans */
#define SUBTRANS_SAMPLE 128

/* How many xids to look up in all, at most */
#define MAX_READS (4 * SUBTRANS_SAMPLE)

/* On a primary, an overflowed snapshot's subxids are not used. */
static bool
relies_on_subxip(Snapshot snapshot)
{
	return !snapshot->suboverflowed || snapshot->takenDuringRecovery;
}

static inline bool
in_part(const Comparison *cmp, TransactionId xid)
{
	/* Multiplying spreads xids that are a fixed distance apart. */
	return (((xid * 0x9E3779B1) >> 16) & (cmp->nparts - 1)) == cmp->part;
}

/* This sets both counts.  The snapshots may be the same one. */
static void
copy_part(const Comparison *cmp, Snapshot to, Snapshot from)
{
	int			count = 0;

	for (int i = 0; i < from->subxcnt; i++)
	{
		if (in_part(cmp, from->subxip[i]))
			to->subxip[count++] = from->subxip[i];
	}
	sc_snapshot_set_counts(to, from->xcnt, count);
}

static bool
is_in_order(TransactionId xmin, const TransactionId *xids, int count, bool sorted)
{
	for (int i = 0; i < count; i++)
	{
		if (xid_before(xids[i], sorted && i > 0 ? xids[i - 1] : xmin))
			return false;
	}
	return true;
}

/*
 * Copy what is needed of the served snapshot, after the scan has been made.
 * This can't fail, and may be done under any lock.
 */
void
sc_compare_prepare(Comparison *cmp, Snapshot served)
{
	Snapshot	cached = &cmp->cached;
	bool		sorted = SnapshotIsSorted(served);
	int			nsubxids = 0;

	if (relies_on_subxip(served))
		nsubxids = Max(served->subxcnt, cmp->scanned.subxcnt);
	cmp->nparts = pg_nextpower2_32(nsubxids / MAX_COMPARED_SUBXIDS + 1);
	cmp->part = pg_prng_uint32(sc_prng()) % cmp->nparts;

	cmp->in_order = is_in_order(served->xmin, served->xip, (int) served->xcnt, sorted) &&
		is_in_order(served->xmin, served->subxip, served->subxcnt, sorted);

	sc_snapshot_set_bounds(cached, served->xmin, served->xmax,
						   served->suboverflowed, served->takenDuringRecovery);
	memcpy(cached->xip, served->xip, served->xcnt * sizeof(TransactionId));
	copy_part(cmp, cached, served);
	if (cmp->nparts > 1)
		copy_part(cmp, &cmp->scanned, &cmp->scanned);
}

static void
sort_xids(TransactionId *xids, size_t count)
{
	qsort(xids, count, sizeof(TransactionId), xidLogicalComparator);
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

/* May xid be looked up?  If not, it gets the benefit of the doubt. */
static bool
may_look_up(Comparison *cmp, TransactionId xid)
{
	return !xid_before(xid, TransactionXmin) && cmp->reads_left-- > 0;
}

/* Was this subxid only taken from the counter, and given to no subtransaction? */
static bool
is_unused(TransactionId xid)
{
	return !TransactionIdIsValid(SubTransGetParent(xid)) && !TransactionIdDidCommit(xid);
}

/* Does a visibility check come out the same whether or not xid is listed? */
static bool
is_immaterial(Comparison *cmp, TransactionId xid)
{
	return !xid_before(xid, cmp->cached.xmax) ||
		(TransactionIdIsValid(MyProc->xid) && TransactionIdIsCurrentTransactionId(xid)) ||
		!may_look_up(cmp, xid) ||
		TransactionIdDidAbort(xid) ||
		is_unused(xid);
}

/* Does b treat as running all that a lists? */
static bool
covers(Comparison *cmp, Snapshot b, Snapshot a)
{
	for (uint32 i = 0; i < a->xcnt; i++)
	{
		if (!in_xip(b, a->xip[i]))
			return false;
	}

	if (!relies_on_subxip(b))
		return true;

	for (int i = 0; i < a->subxcnt; i++)
	{
		if (!in_subxip(b, a->subxip[i]) &&
			(b->takenDuringRecovery || !is_immaterial(cmp, a->subxip[i])))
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
child_is_listed(Comparison *cmp, TransactionId xid)
{
	Snapshot	cached = &cmp->cached;
	TransactionId parent;

	if (!in_part(cmp, xid) || in_subxip(cached, xid))
		return true;

	parent = SubTransGetParent(xid);
	return !TransactionIdIsValid(parent) ||
		!(in_xip(cached, parent) || in_subxip(cached, parent)) ||
		is_immaterial(cmp, xid);
}

/*
 * Check a stretch of xids against pg_subtrans.  It starts after a running xid,
 * where subxids are likeliest, or anywhere.
 */
static bool
subtrans_agrees(Comparison *cmp)
{
	Snapshot	cached = &cmp->cached;
	uint32		range = cached->xmax - cached->xmin;
	uint64		nlisted = (uint64) cached->xcnt + cached->subxcnt;
	TransactionId xid = cached->xmin;

	if (range > SUBTRANS_SAMPLE)
	{
		uint64		pick = pg_prng_uint64_range(sc_prng(), 0, 2 * nlisted);

		if (pick < cached->xcnt)
			xid = cached->xip[pick];
		else if (pick < nlisted)
			xid = cached->subxip[pick - cached->xcnt];
		else
			xid += pg_prng_uint32(sc_prng()) % range;
	}

	for (int i = 0; i < SUBTRANS_SAMPLE && xid_before(xid, cached->xmax); i++, xid++)
	{
		if (TransactionIdIsNormal(xid) && may_look_up(cmp, xid) &&
			!(cached->suboverflowed ? map_agrees(xid) : child_is_listed(cmp, xid)))
			return false;
	}
	return true;
}

/*
 * Say how the snapshots differ in meaning, or return NULL.  Only if may_read,
 * which takes an xmin, does this do I/O, and only then can it raise an error.
 */
const char *
sc_compare(Comparison *cmp, bool may_read)
{
	Snapshot	cached = &cmp->cached;
	Snapshot	scanned = &cmp->scanned;

	cmp->reads_left = may_read ? MAX_READS : 0;

	if (cached->xmin != scanned->xmin || cached->xmax != scanned->xmax)
		return "The bounds differ.";
	if (!cmp->in_order)
		return "The cached snapshot is out of order.";
	if (cached->takenDuringRecovery && cached->suboverflowed != scanned->suboverflowed)
		return "The overflow flags differ.";

	sort_xids(cached->xip, cached->xcnt);
	sort_xids(scanned->xip, scanned->xcnt);
	if (relies_on_subxip(cached))
	{
		sort_xids(cached->subxip, cached->subxcnt);
		sort_xids(scanned->subxip, scanned->subxcnt);
	}

	if (!covers(cmp, cached, scanned))
		return "The cached snapshot lacks a running transaction.";
	if (!covers(cmp, scanned, cached))
		return "The cached snapshot lists a transaction that is not running.";
	if ((cached->suboverflowed ? sc_map_span > 0 : scanned->suboverflowed) &&
		!subtrans_agrees(cmp))
		return "The cached subtransactions disagree with pg_subtrans.";

	return NULL;
}
