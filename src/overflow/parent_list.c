/*-------------------------------------------------------------------------
 *
 * parent_list.c
 *	  Listing a snapshot's subxids, from what pg_subtrans says.
 *
 * A subxid that is missing from a complete snapshot reads as aborted, and its
 * rows are then marked dead.  So the list must have every subxid below xmax whose
 * top-level xid the snapshot lists, unless it has aborted.  It may also have xids
 * that had not committed when the snapshot was taken.
 *
 * The difficulty is that an xid without a parent may still get one.  A primary
 * records the parent just after assigning the child.  A standby records it when it
 * replays an assignment record, and lists the child in its snapshots until then.
 * Such an xid is "pending", and is looked at again for each new snapshot.
 *
 * Nothing tells where the caller's snapshot came from.  It may have been imported,
 * restored in a parallel worker, or built by logical decoding; it may lack running
 * xids, have subxids in xip, or be ahead of the server.  So the list never takes
 * its word.  The snapshot only chooses which xids are read, among those that the
 * server has passed; see is_ahead_of_server().  What is recorded about an xid, and
 * what is pruned, comes from pg_subtrans, pg_xact and the ProcArray.
 *
 * This is side work: it does I/O, and any read can raise an error.  The list is
 * valid before each of them.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/clog.h"
#include "access/subtrans.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "port/atomics.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "overflow/parent_list.h"
#include "snapshot_fields.h"
#include "state.h"
#include "wide_xid.h"
#include "xid_array.h"

/* With more than this to read, wait for nobody but leave it to one backend. */
#define LONG_EXTENSION 64

/* The least growth between prunings, which older snapshots do not survive */
#define PRUNE_SLACK 64

/* See drop_aborted() */
#define PROBE_DISTANCE 64

/* How far the range may begin before xmin, lest 32 bits fail to order it */
#define MAX_LAG (1 << 20)

typedef struct XidSetEntry
{
	TransactionId xid;
	char		status;
} XidSetEntry;

#define SH_PREFIX xid_set
#define SH_ELEMENT_TYPE XidSetEntry
#define SH_KEY_TYPE TransactionId
#define SH_KEY xid
#define SH_HASH_KEY(set, xid) murmurhash32(xid)
#define SH_EQUAL(set, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* What one call knows */
typedef struct Request
{
	Snapshot	snapshot;		/* the caller's */
	xid_set_hash *running;		/* the xids that it lists */
	uint64		xmin;
	uint64		xmax;
	int			effort;			/* the most xids to add to the range */
	bool		changed;		/* is the list worth sharing? */
	bool		have_present;	/* has "present" been taken? */
	TransactionId *backend_xids;	/* see may_get_parent() */
	int			nbackend_xids;
	TransactionId oldest_backend_xid;
} Request;

static ParentList list;

/*
 * The descendants of running xids that one pass over the list has found so far.
 * Like the list, they are in ascending order.
 */
static TransactionId family[MAX_PARENT_ENTRIES];

static SnapshotData present = {SNAPSHOT_MVCC};

/* What is running now.  The result is good until the next call. */
Snapshot
sc_take_present_snapshot(void)
{
	if (!sc_snapshot_allocate_arrays(&present))
		ereport(ERROR,
				(errcode(ERRCODE_OUT_OF_MEMORY),
				 errmsg("out of memory")));

	/* No reuse: a promotion advances xmax without moving the count. */
	sc_snapshot_forbid_reuse(&present);
	return GetSnapshotData(&present);
}

static Snapshot
present_snapshot(Request *request)
{
	if (!request->have_present)
		(void) sc_take_present_snapshot();
	request->have_present = true;
	return &present;
}

static xid_set_hash *
running_set(Snapshot snapshot)
{
	int			count;
	const TransactionId *xids = sc_running_xids(snapshot, &count);
	xid_set_hash *set = xid_set_create(CurrentMemoryContext, 2 * count, NULL);
	bool		found;

	for (int i = 0; i < count; i++)
		(void) xid_set_insert(set, xids[i], &found);
	return set;
}

static inline bool
has_xid(xid_set_hash *set, TransactionId xid)
{
	return xid_set_lookup(set, xid) != NULL;
}

/* Is it running, or among the first "nfamily" of the family? */
static inline bool
is_in_family(xid_set_hash *running, int nfamily, TransactionId xid)
{
	return has_xid(running, xid) || xids_find(family, nfamily, xid) >= 0;
}

/* This takes as long as max_connections is high, so it is the last resort. */
static void
collect_backend_xids(Request *request)
{
	if (request->backend_xids != NULL)
		return;

	request->backend_xids = palloc(MaxBackends * sizeof(TransactionId));
	request->oldest_backend_xid = request->snapshot->xmax;
	for (int i = 0; i < MaxBackends; i++)
	{
		TransactionId xid = *(volatile TransactionId *) &ProcGlobal->allProcs[i].xid;

		if (!TransactionIdIsValid(xid))
			continue;
		request->backend_xids[request->nbackend_xids++] = xid;
		if (xid_before(xid, request->oldest_backend_xid))
			request->oldest_backend_xid = xid;
	}
}

static bool
is_among(const TransactionId *xids, int count, TransactionId xid)
{
	for (int i = 0; i < count; i++)
	{
		if (xids[i] == xid)
			return true;
	}
	return false;
}

/* On a primary: is this our top-level xid, or one that snapshots list now? */
static bool
is_running_top(Request *request, TransactionId xid)
{
	Snapshot	now;

	if (xid == MyProc->xid)
		return true;

	now = present_snapshot(request);
	return is_among(now->xip, (int) now->xcnt, xid);
}

/*
 * Can this unfinished xid be a subxid whose parent is not recorded yet?  If
 * not, the next read of pg_subtrans is final.
 *
 * On a primary that takes a backend with an older top-level xid, which rules
 * out the xids that a crash has left unfinished.  A backend's own top-level xid
 * gets here if snapshots omit it, as they do a lazy VACUUM's.
 */
static bool
may_get_parent(Request *request, TransactionId xid)
{
	if (list.in_recovery)
	{
		Snapshot	now = present_snapshot(request);

		return !now->takenDuringRecovery || xids_find(now->subxip, now->subxcnt, xid) >= 0;
	}

	if (is_running_top(request, xid))
		return false;

	collect_backend_xids(request);
	return !xid_before(xid, request->oldest_backend_xid) &&
		!is_among(request->backend_xids, request->nbackend_xids, xid);
}

/*
 * The order matters.  Were pg_subtrans read first, a subxid could get its
 * parent and commit between the two reads, and would pass for top-level.
 */
static TransactionId
read_parent(TransactionId xid)
{
	XLogRecPtr	lsn;
	XidStatus	status = TransactionIdGetStatus(xid, &lsn);
	TransactionId parent;

	if (status == TRANSACTION_STATUS_ABORTED)
		return PARENT_NONE;

	parent = SubTransGetParent(xid);
	if (!TransactionIdIsValid(parent))
	{
		SC_INJECTION_POINT("snapcache-no-parent", NULL);
		return status == TRANSACTION_STATUS_COMMITTED ? PARENT_NONE : PARENT_PENDING;
	}
	if (!TransactionIdIsNormal(parent) || !xid_before(parent, xid))
		elog(ERROR, "pg_subtrans has parent %u for xid %u", parent, xid);
	return parent;
}

/* The parent for the entry of an xid between the caller's xmin and xmax */
static TransactionId
find_parent(Request *request, TransactionId xid)
{
	TransactionId parent;
	bool		may_get_one;

	if (has_xid(request->running, xid))
	{
		/* This claims nothing: a snapshot that needs the parent will read it. */
		if (list.in_recovery)
			return PARENT_PENDING;

		/* A snapshot that stems from a logical slot has subxids in xip. */
		if (is_running_top(request, xid))
			return PARENT_NONE;
	}

	parent = read_parent(xid);
	if (parent != PARENT_PENDING)
		return parent;

	may_get_one = may_get_parent(request, xid);
	parent = read_parent(xid);
	return (parent == PARENT_PENDING && !may_get_one) ? PARENT_NONE : parent;
}

static bool
is_in_range(Snapshot snapshot, TransactionId xid)
{
	return !xid_before(xid, snapshot->xmin) && xid_before(xid, snapshot->xmax);
}

static void
look_again(Request *request)
{
	for (ParentEntry *entry = list.entries; entry < list.entries + list.count; entry++)
	{
		if (entry->parent == PARENT_PENDING && is_in_range(request->snapshot, entry->xid))
		{
			entry->parent = find_parent(request, entry->xid);
			request->changed |= entry->parent != PARENT_PENDING;
		}
	}
}

/* Drop the entries of transactions that have ended. */
static ResolveOutcome
prune(Request *request)
{
	Snapshot	now = present_snapshot(request);
	xid_set_hash *running;
	int			nrunning;
	int			npending = 0;
	int			kept = 0;

	(void) sc_running_xids(now, &nrunning);
	if (now->takenDuringRecovery != list.in_recovery)
		return RESOLVE_TOO_OLD;
	if (nrunning > SC_RESOLVE_MAX_RUNNING)
		return RESOLVE_TOO_MANY;

	/* A snapshot omits the xids from its xmax on, but none of those is here. */
	Assert(list.upto <= sc_widen_xid(request->xmax, now->xmax));

	/* It also omits MyProc->xid. */
	running = running_set(now);
	for (int i = 0; i < list.count; i++)
	{
		ParentEntry entry = list.entries[i];

		if (entry.parent == PARENT_NONE)
			continue;
		if (entry.parent == PARENT_PENDING ? xid_before(entry.xid, now->xmin) :
			entry.parent != MyProc->xid && !is_in_family(running, kept, entry.parent))
		{
			list.pruned_at = sc_widen_xid(request->xmax, now->xmax);
			continue;
		}
		npending += entry.parent == PARENT_PENDING;
		family[kept] = entry.xid;
		list.entries[kept++] = entry;
	}
	xid_set_destroy(running);

	request->changed |= kept < list.count;
	list.count = kept;
	list.from = Max(list.from, sc_widen_xid(request->xmax, now->xmin));
	list.upto = Max(list.upto, list.from);

	/* Read no further until one of these transactions has ended. */
	if (kept - npending > SC_RESOLVE_LIMIT || npending >= SC_RESOLVE_MAX_RUNNING)
	{
		list.prune_count = kept;
		return RESOLVE_TOO_MANY;
	}
	list.prune_count = Min(2 * kept + nrunning + PRUNE_SLACK, MAX_PARENT_ENTRIES);
	return request->xmin < list.from ? RESOLVE_TOO_OLD : RESOLVE_DONE;
}

/* Take the range some way towards the caller's xmax. */
static ResolveOutcome
extend(Request *request)
{
	uint64		goal = Min(request->xmax, list.upto + request->effort);

	while (list.upto < goal)
	{
		ParentEntry entry = {(TransactionId) list.upto, PARENT_NONE};

		if (list.count >= list.prune_count)
		{
			ResolveOutcome outcome = prune(request);

			if (outcome != RESOLVE_DONE)
				return outcome;
		}

		if (TransactionIdIsNormal(entry.xid))
			entry.parent = find_parent(request, entry.xid);
		if (entry.parent != PARENT_NONE)
			list.entries[list.count++] = entry;
		list.upto++;
		request->changed = true;
	}

	return list.upto < request->xmax ? RESOLVE_CATCHING_UP : RESOLVE_DONE;
}

/* Begin the range at a later xid, which it has reached. */
static void
cut_off_before(uint64 from)
{
	int			old = 0;

	while (old < list.count &&
		   (TransactionId) (list.entries[old].xid - list.from) < from - list.from)
		old++;
	list.count -= old;
	memmove(list.entries, list.entries + old, list.count * sizeof(ParentEntry));
	list.from = from;
}

/* Fetch the shared list, or begin a new one.  Can it serve this snapshot? */
static bool
choose_list(Request *request)
{
	bool		in_recovery = request->snapshot->takenDuringRecovery;

	sc_parents_fetch(&list);
	if (in_recovery && !list.in_recovery && list.upto != 0)
		return false;

	if (list.upto < request->xmin || list.in_recovery != in_recovery)
	{
		list.in_recovery = in_recovery;
		list.from = list.upto = request->xmin;
		list.pruned_at = 0;
		list.prune_count = PRUNE_SLACK;
		list.count = 0;
	}
	else if (list.from + MAX_LAG < request->xmin)
		cut_off_before(request->xmin);

	return list.from <= request->xmin;
}

/* Make the list cover the snapshot, with nothing pending that need not be. */
static ResolveOutcome
update_list(Request *request)
{
	ResolveOutcome outcome = RESOLVE_TOO_OLD;
	bool		my_turn = false;

	if (!choose_list(request))
		return RESOLVE_TOO_OLD;
	if (list.upto + LONG_EXTENSION < request->xmax)
	{
		my_turn = sc_parents_take_turn();
		if (!my_turn)
			return RESOLVE_CATCHING_UP;
	}

	if (!my_turn || choose_list(request))
	{
		look_again(request);
		outcome = extend(request);
		if (request->changed)
			sc_parents_share(&list);
	}

	if (my_turn)
		sc_parents_end_turn();
	return outcome;
}

/*
 * May subxids have been pruned that the snapshot sees as running?  Not if it is
 * newer than the one that pruned them.  Otherwise it comes down to whether one
 * of its transactions has committed since.
 *
 * The xmax of a logical slot's snapshot can make it seem newer than it is.  But
 * such a snapshot misses nothing, as it has all of its running subxids in xip.
 *
 * A commit can wait long for a synchronous standby before it ends.  There is no
 * such wait in recovery, towards whose end TransactionIdIsInProgress() is unsafe.
 */
static bool
misses_pruned_subxids(Request *request)
{
	int			count;
	const TransactionId *xids = sc_running_xids(request->snapshot, &count);
	XLogRecPtr	lsn;

	if (request->xmax > list.pruned_at)
		return false;

	for (int i = 0; i < count; i++)
	{
		if (TransactionIdGetStatus(xids[i], &lsn) == TRANSACTION_STATUS_COMMITTED &&
			(list.in_recovery || !TransactionIdIsInProgress(xids[i])))
			return true;
	}
	return false;
}

static bool
has_aborted(Request *request, const ParentEntry *entry)
{
	XLogRecPtr	lsn;

	return entry->parent != PARENT_NONE && is_in_range(request->snapshot, entry->xid) &&
		TransactionIdGetStatus(entry->xid, &lsn) == TRANSACTION_STATUS_ABORTED;
}

/*
 * The list is too long.  If a few probes show that subxids have been rolled
 * back since we read them, drop all such, for the next attempt.
 */
static void
drop_aborted(Request *request)
{
	int			probe = list.count - 1;

	while (probe >= 0 && !has_aborted(request, &list.entries[probe]))
		probe -= PROBE_DISTANCE;
	if (probe < 0)
		return;

	for (int i = 0; i < list.count; i++)
	{
		if (has_aborted(request, &list.entries[i]))
			list.entries[i].parent = PARENT_NONE;
	}
	sc_parents_share(&list);
}

/*
 * Write the snapshot's new subxip, in ascending order.  In recovery that is
 * merged with the old one, which has every pending xid that matters.
 */
static bool
write_subxip(Request *request, TransactionId *subxip, int *subxcnt)
{
	Snapshot	snapshot = request->snapshot;
	int			nfamily = 0;
	int			nold = list.in_recovery ? snapshot->subxcnt : 0;
	int			old = 0;
	int			count = 0;

	/* A parallel worker, or an importer, has no room for more. */
	int			room = Min(SC_RESOLVE_LIMIT, GetMaxSnapshotSubxidCount() - nold);

	for (int i = 0; i < list.count; i++)
	{
		ParentEntry entry = list.entries[i];

		if (!is_in_range(snapshot, entry.xid) || has_xid(request->running, entry.xid))
			continue;
		if (entry.parent == PARENT_PENDING ? list.in_recovery :
			!is_in_family(request->running, nfamily, entry.parent))
			continue;
		if (room-- == 0)
			return false;

		family[nfamily++] = entry.xid;
		while (old < nold && xid_before(snapshot->subxip[old], entry.xid))
			subxip[count++] = snapshot->subxip[old++];
		subxip[count++] = entry.xid;
	}
	while (old < nold)
		subxip[count++] = snapshot->subxip[old++];

	*subxcnt = count;
	return true;
}

/*
 * Is the snapshot's xmax one that the server's own snapshots have yet to reach?
 *
 * Logical decoding takes a transaction for ended once it has read the commit
 * record, which can be long before it leaves the ProcArray.  The list must not
 * grow to such an xmax: prune() would take a running transaction beyond the
 * server's xmax for ended.
 *
 * No xmin is ahead: GetSnapshotData() asserts that of TransactionXmin.
 */
static bool
is_ahead_of_server(Snapshot snapshot)
{
	/* It only advances, and a torn read cannot spoil the low half. */
	TransactionId xmax = (TransactionId) *(volatile uint64 *) &TransamVariables->latestCompletedXid.value;

	/*
	 * Pairs with the release of ProcArrayLock after that was set, so that we
	 * find the earlier xids in their PGPROCs.
	 */
	pg_read_barrier();
	TransactionIdAdvance(xmax);
	return xid_before(xmax, snapshot->xmax);
}

/*
 * Find the subxip that makes an overflowed snapshot complete.  The snapshot
 * lists at most SC_RESOLVE_MAX_RUNNING xids, and the array has room for
 * SC_RESOLVE_LIMIT more.
 */
ResolveOutcome
sc_list_subxids(Snapshot snapshot, int effort, TransactionId *subxip, int *subxcnt)
{
	uint64		next = sc_next_wide_xid();
	Request		request = {
		.snapshot = snapshot,
		.xmin = sc_widen_xid(next, snapshot->xmin),
		.xmax = sc_widen_xid(next, snapshot->xmax),
		.effort = effort,
	};
	ResolveOutcome outcome;

	/* Our xmin is what keeps pg_subtrans from being truncated. */
	if (snapshot->takenDuringRecovery != RecoveryInProgress() ||
		!TransactionIdIsValid(MyProc->xmin) || xid_before(snapshot->xmin, TransactionXmin))
		return RESOLVE_TOO_OLD;
	if (is_ahead_of_server(snapshot))
		return RESOLVE_AHEAD;

	request.running = running_set(snapshot);
	outcome = update_list(&request);
	if (request.backend_xids != NULL)
		pfree(request.backend_xids);

	if (outcome == RESOLVE_DONE && misses_pruned_subxids(&request))
		outcome = RESOLVE_TOO_OLD;
	if (outcome == RESOLVE_DONE && !write_subxip(&request, subxip, subxcnt))
		outcome = RESOLVE_TOO_MANY;
	if (outcome == RESOLVE_TOO_MANY)
		drop_aborted(&request);

	xid_set_destroy(request.running);
	return outcome;
}
