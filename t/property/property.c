/*-------------------------------------------------------------------------
 *
 * property.c
 *	  Compare the cache's structures with a naive set, under a random history.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"

#include "history.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(test_running_set);

/* More than reader_fill.c remembers */
#define STATIC_SNAPSHOTS 5

#define HELD_COPIES 40

#define check(condition) \
	do { \
		if (!(condition)) \
			elog(ERROR, "at count " UINT64_FORMAT ": %s", variables.xactCompletionCount, #condition); \
	} while (0)

/* A copy that core would have made, and what it must go on saying */
typedef struct Held
{
	Snapshot	copy;
	SnapshotData original;
} Held;

static SnapshotData *statics;
static SnapshotData expected;
static bool may_overflow;
static Held held[HELD_COPIES];

/* What has been seen, so that the caller can tell that the test had teeth */
static struct
{
	int			complete;
	int			overflowed;
	int			refused;
	int			shared;
	int			running;
	int			ended;
} tally;

static void
allocate_arrays(Snapshot snapshot, int nsubxids)
{
	snapshot->xip = palloc(snapcache_max_xids() * sizeof(TransactionId));
	snapshot->subxip = palloc(nsubxids * sizeof(TransactionId));
}

static bool
same_xids(const TransactionId *a, const TransactionId *b, int count)
{
	return count == 0 || memcmp(a, b, count * sizeof(TransactionId)) == 0;
}

/* Work out a backend's snapshot from the naive set. */
static void
expect(int reader)
{
	TransactionId overflowed;

	expected.xmin = expected.xmax = current_xmax();
	expected.xcnt = expected.subxcnt = 0;
	may_overflow = false;

	if (recovering)
	{
		expected.subxcnt = known_xids(InvalidTransactionId, expected.xmax, expected.subxip, &overflowed);
		if (expected.subxcnt > 0)
			expected.xmin = expected.subxip[0];
		expected.suboverflowed = TransactionIdPrecedesOrEquals(expected.xmin, overflowed);
		return;
	}

	for (Transaction *t = slots; t < slots + snapcache_max_xids(); t++)
	{
		bool		own = t == &slots[reader];

		if (!TransactionIdIsValid(t->xid) || !xid_before(t->xid, expected.xmax) || (t->hidden && !own))
			continue;
		if (xid_before(t->xid, expected.xmin))
			expected.xmin = t->xid;
		may_overflow |= t->had_subxids;
		if (own)
			continue;
		expected.xip[expected.xcnt++] = t->xid;
		for (int i = 0; i < t->nsubxids && xid_before(t->subxids[i], expected.xmax); i++)
			expected.subxip[expected.subxcnt++] = t->subxids[i];
	}
	qsort(expected.xip, expected.xcnt, sizeof(TransactionId), xidLogicalComparator);
	qsort(expected.subxip, expected.subxcnt, sizeof(TransactionId), xidLogicalComparator);
}

static void
compare(Snapshot snapshot)
{
	int			next = 0;

	check(snapshot->xmin == expected.xmin && snapshot->xmax == expected.xmax);
	check(snapshot->takenDuringRecovery == recovering && SnapshotIsSorted(snapshot));
	check(snapshot->xcnt == expected.xcnt && same_xids(snapshot->xip, expected.xip, (int) expected.xcnt));
	check(recovering ? snapshot->suboverflowed == expected.suboverflowed :
		  may_overflow || !snapshot->suboverflowed);

	if (snapshot->suboverflowed)
		tally.		overflowed++;

	else
		tally.		complete++;

	if (snapshot->suboverflowed && !recovering)
		return;

	/* The reader's own subxids may stay if its PGPROC had no room for them. */
	for (int i = 0; i < snapshot->subxcnt; i++)
	{
		if (next < expected.subxcnt && snapshot->subxip[i] == expected.subxip[next])
			next++;
		else
			check(MyProc->subxidStatus.overflowed && FATE(snapshot->subxip[i]).parent == MyProc->xid &&
				  !FATE(snapshot->subxip[i]).aborted);
	}
	check(next == expected.subxcnt);
}

/* Let go of a copy, which must be as it was, and perhaps take another. */
static void
replace_copy(Held *slot, Snapshot source)
{
	Snapshot	copy = source != NULL ? sc_share_snapshot(source) : NULL;
	Snapshot	original = &slot->original;

	if (copy != NULL)
		check(same_xids(copy->xip, source->xip, (int) source->xcnt) &&
			  same_xids(copy->subxip, source->subxip, source->subxcnt));

	if (slot->copy != NULL)
	{
		check(same_xids(slot->copy->xip, original->xip, (int) original->xcnt));
		check(same_xids(slot->copy->subxip, original->subxip, original->subxcnt));
		sc_unshare_snapshot(slot->copy);
		pfree(slot->copy);
	}

	slot->copy = copy;
	if (copy == NULL)
		return;
	tally.		shared++;

	copy->copied = true;
	original->xcnt = copy->xcnt;
	original->subxcnt = copy->subxcnt;
	for (uint32 i = 0; i < copy->xcnt; i++)
		original->xip[i] = copy->xip[i];
	for (int i = 0; i < copy->subxcnt; i++)
		original->subxip[i] = copy->subxip[i];
}

/* A few backends read often, and the others seldom. */
static void
check_snapshot(void)
{
	int			reader = below(4) == 0 ? below(nbackends) : below(2);
	Snapshot	own = &statics[reader * STATIC_SNAPSHOTS];
	Snapshot	snapshot = &own[below(1 + below(STATIC_SNAPSHOTS))];
	int			stall = below(4) == 0 ? below(60) : 0;
	uint64		version = sc_shared_version();
	SharedContents seen;

	check(version == variables.xactCompletionCount);
	sc_shared_read(&seen);
	expect(reader);

	/*
	 * Others go on between the reading of the shared snapshot and that of the
	 * lists.
	 */
	for (int i = 0; i < stall; i++)
		take_step(reader);
	switch_to(&processes[reader]);

	/* Core's scan, or an import, has used the arrays. */
	if (below(20) == 0)
	{
		snapshot->xip[0] = snapshot->subxip[0] = InvalidTransactionId;
		if (below(2) == 0)
			SnapshotSetSorted(snapshot, false);
		else
			snapshot->snapXactCompletionCount = 0;
	}

	if (!sc_fill_snapshot(snapshot, &seen, version))
	{
		check(stall > 0);
		tally.		refused++;

		return;
	}
	compare(snapshot);

	replace_copy(&held[below(HELD_COPIES)],
				 below(4) == 0 ? held[below(HELD_COPIES)].copy :
				 below(4) == 0 ? &own[below(STATIC_SNAPSHOTS)] : snapshot);
}

static void
check_progress(void)
{
	const Transaction *pick = &slots[below(snapcache_max_xids())];
	uint32		used = XidFromFullTransactionId(next_xid) - first_xid;
	TransactionId xid = first_xid + used - below((int) Min(used, 1000) + 1);
	bool		running;
	bool		hidden_subxids = false;
	Progress	progress;

	if (TransactionIdIsValid(pick->xid) && below(2) == 0)
		xid = pick->nsubxids > 0 && below(2) == 0 ? pick->subxids[below(pick->nsubxids)] : pick->xid;
	if (!TransactionIdIsNormal(xid))
		return;

	running = !xid_before(xid, current_xmax());
	for (Transaction *t = slots; t < slots + snapcache_max_xids(); t++)
	{
		if (!TransactionIdIsValid(t->xid))
			continue;
		running |= t->xid == xid || xids_find(t->subxids, t->nsubxids, xid) >= 0;
		hidden_subxids |= t->hidden;
	}

	progress = sc_progress_of(xid);
	if (progress == PROGRESS_UNKNOWN)
		check(hidden_subxids || sc_map_span == 0 || !(running || FATE(xid).committed || FATE(xid).aborted));
	else
		check((progress == PROGRESS_RUNNING) == running);
	tally.		running += progress == PROGRESS_RUNNING;
	tally.		ended += progress == PROGRESS_ENDED;
}

static void
set_up(int seed, int steps)
{
	static const SnapshotHookAPI api = {.known_assigned_xids = known_xids};
	static const int bursts[] = {0, 1, 3, 12, 100};

	pg_prng_seed(&prng, seed);
	burst = bursts[seed % (int) lengthof(bursts)];
	nbackends = 3 + below(burst > 3 ? 20 : 200);
	nprepared = 1 + below(nbackends);
	sc_map_span = below(4) == 0 ? 0 : PG_INT32_MAX;

	/* Xids wrap around at some point of the run. */
	first_xid = MaxTransactionId - below(steps * (1 + burst / 2) / 4);
	next_xid = variables.latestCompletedXid = FullTransactionIdFromEpochAndXid(1, first_xid);

	FullTransactionIdRetreat(&variables.latestCompletedXid);
	variables.	xactCompletionCount = 1;

	recovering = true;
	snapcache_core = &api;

	fates = MemoryContextAllocExtended(CurrentMemoryContext, (Size) steps * 4 * (burst + 1) * sizeof(Fate),
									   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	slots = palloc0(snapcache_max_xids() * sizeof(Transaction));
	processes = palloc0((nbackends + 1) * sizeof(Process));
	statics = palloc0(sizeof(SnapshotData) * nbackends * STATIC_SNAPSHOTS);
	for (int i = 0; i < nbackends * STATIC_SNAPSHOTS; i++)
		allocate_arrays(&statics[i], snapcache_max_subxids());
	for (int i = 0; i < HELD_COPIES; i++)
		allocate_arrays(&held[i].original, snapcache_max_subxids());
	allocate_arrays(&expected, snapcache_max_xids() * MAX_SUBXIDS);

	switch_to(&processes[nbackends]);
	sc_shared_shmem_init();
	sc_lists_shmem_init();
	sc_queue_shmem_init();
	sc_hidden_shmem_init();
	report(XID_EVENT_REPLAY_RESET, InvalidTransactionId, 0, NULL, InvalidTransactionId);
}

/*
 * test_running_set(seed, steps), once in a session: a third of the steps as a
 * standby, and the rest as a primary.
 */
Datum
test_running_set(PG_FUNCTION_ARGS)
{
	int			steps = PG_GETARG_INT32(1);

	set_up(PG_GETARG_INT32(0), steps);
	for (int step = 0; step < steps; step++)
	{
		CHECK_FOR_INTERRUPTS();
		if (step == steps / 3)
			promote();
		else
			take_step(-1);
		check_progress();
		if (below(3) == 0)
			check_snapshot();
	}
	for (int i = 0; i < HELD_COPIES; i++)
		replace_copy(&held[i], NULL);

	PG_RETURN_TEXT_P(cstring_to_text(psprintf("complete %d overflowed %d refused %d shared %d running %d ended %d wrapped %u",
											  tally.complete, tally.overflowed, tally.refused, tally.shared,
											  tally.running, tally.ended,
											  EpochFromFullTransactionId(next_xid) - 1)));
}
