/*-------------------------------------------------------------------------
 *
 * survey.c
 *	  Finding out who can be passed, and how far.
 *
 * A worker does this once in each round.  It takes a snapshot first, and then looks
 * at everybody who has an xmin.  Whoever has none by then will get only snapshots
 * that are newer than the worker's.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "replication/walsender.h"
#include "storage/procarray.h"
#include "storage/sinvaladt.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "pruner/survey.h"
#include "hold/backend_slot.h"
#include "settings.h"

/*
 * A transaction that could get the error of chain_guard.c is passed when it is
 * snapcache.debug_prune_min_age old.  Others need only this part of that time.
 */
#define EARLY_FRACTION 10

/* That time is divided into so many steps, each of which records an xmax. */
#define AGE_STEPS 40

/*
 * The oldest xids that a snapshot sees as running, in ascending order.  There is
 * always one that is no passed writer: the last, which may be its xmax.
 */
typedef struct OldestXids
{
	int			count;
	uint64		xids[MAX_PASSED_WRITERS + 1];
} OldestXids;

/* What earlier rounds have shown of a backend */
typedef struct Sighting
{
	uint64		round;			/* the last in which it had an xmin */
	int			pid;
	LocalTransactionId lxid;
	OldestXids	older;			/* of a snapshot older than all of its own */
} Sighting;

typedef struct PastXmax
{
	TimestampTz time;
	uint64		xmax;
} PastXmax;

static uint64 round_number = 0;
static OldestXids last_round;	/* empty in the first */
static Sighting **sightings = NULL;

/* The newest first */
static PastXmax past[AGE_STEPS + 2];

static void
record_xmax(TimestampTz now, uint64 xmax)
{
	if (now >= past[0].time &&
		!TimestampDifferenceExceeds(past[0].time, now, snapcache_prune_min_age / AGE_STEPS))
		return;

	memmove(past + 1, past, sizeof(past) - sizeof(PastXmax));
	past[0].time = now;
	past[0].xmax = xmax;
}

/* An xid or an xmax that is below the result is at least so old. */
static uint64
xmax_before(TimestampTz now, int milliseconds)
{
	for (int i = 0; i < lengthof(past); i++)
	{
		if (TimestampDifferenceExceeds(past[i].time, now, milliseconds))
			return past[i].xmax;
	}
	return 0;
}

static void
add_if_oldest(OldestXids *oldest, uint64 xid)
{
	int			place = oldest->count;

	if (oldest->count < lengthof(oldest->xids))
		oldest->count++;
	for (; place > 0 && oldest->xids[place - 1] > xid; place--)
	{
		if (place < oldest->count)
			oldest->xids[place] = oldest->xids[place - 1];
	}
	if (place < oldest->count)
		oldest->xids[place] = xid;
}

/* The limit for any snapshot that is newer than the one with these xids */
static uint64
limit_after(const OldestXids *oldest, const PruneHorizon *horizon)
{
	int			writer = 0;

	for (int i = 0; i < oldest->count; i++)
	{
		while (writer < horizon->nwriters && horizon->writers[writer] < oldest->xids[i])
			writer++;
		if (writer == horizon->nwriters || horizon->writers[writer] != oldest->xids[i])
			return oldest->xids[i];
	}
	return 0;
}

static void
hold_back(Survey *survey, uint64 xid, HoldReason reason, int pid)
{
	if (xid < survey->horizon.limit)
	{
		survey->horizon.limit = xid;
		survey->holders.all.reason = reason;
		survey->holders.all.pid = pid;
	}
}

static void
choose_writers(Survey *survey, const OldestXids *running, uint64 old)
{
	PruneHorizon *horizon = &survey->horizon;
	int			nold = 0;

	while (nold < running->count - 1 && running->xids[nold] < old)
		nold++;

	if (nold > 0 && sc_has_physical_standby())
	{
		nold = 0;
		survey->holders.all.reason = HOLD_WRITER_AND_STANDBY;
	}
	else
		survey->holders.all.reason = HOLD_MANY_WRITERS;

	memcpy(horizon->writers, running->xids, nold * sizeof(uint64));
	horizon->nwriters = nold;
	horizon->oldest = running->xids[0];
	horizon->limit = running->xids[nold];
}

/* Returns the xids of a snapshot that is older than all of this backend's. */
static const OldestXids *
sight(PGPROC *proc, LocalTransactionId lxid)
{
	Sighting  **entry = &sightings[proc - ProcGlobal->allProcs];
	int			pid = proc->pid;

	if (*entry == NULL)
		*entry = MemoryContextAllocZero(TopMemoryContext, sizeof(Sighting));

	if ((*entry)->round != round_number - 1 || (*entry)->pid != pid || (*entry)->lxid != lxid)
	{
		(*entry)->pid = pid;
		(*entry)->lxid = lxid;
		(*entry)->older = last_round;
	}
	(*entry)->round = round_number;
	return &(*entry)->older;
}

/*
 * Has it a snapshot that is old enough?  A range that ends before the backend's
 * xmin is left over from a statement that has ended.
 */
static bool
is_old(const ReaderState *state, uint64 xmin, uint64 old)
{
	for (int i = 0; i < state->nranges; i++)
	{
		uint64		xmax = sc_xid_near(xmin, state->ranges[i].xmax);

		if (xmax >= xmin && xmax < old)
			return true;
	}
	return false;
}

static void
add_ranges(Survey *survey, const ReaderState *state, uint64 xmin)
{
	for (int i = 0; i < state->nranges; i++)
	{
		PassedRange range = {
			.xmin = sc_xid_near(xmin, state->ranges[i].xmin),
			.xmax = sc_xid_near(xmin, state->ranges[i].xmax),
			.followed = state->ranges[i].followed,
			.may_lock_keys = state->may_lock_keys,
		};

		sc_horizon_add_range(&survey->horizon, &range);
		if (range.followed != 0)
			survey->holders.cursor_owner = state->pid;
		survey->holders.followed |= range.followed;
	}
	if (state->may_lock_keys)
		survey->holders.key_locker = state->pid;
}

/* What one round works from */
typedef struct Round
{
	uint64		xmax;
	uint64		highest_limit;
	uint64		old;			/* see xmax_before() */
	uint64		fairly_old;
} Round;

static void
survey_backend(Survey *survey, const Round *round, PGPROC *proc, LocalTransactionId lxid)
{
	uint64		xmin = sc_xid_near(round->xmax, ((volatile PGPROC *) proc)->xmin);
	const OldestXids *older;
	ReaderState state;
	HoldReason	hold;

	if (xmin == 0)
		return;
	older = sight(proc, lxid);
	survey->horizon.oldest = Min(survey->horizon.oldest, xmin);

	hold = sc_slot_inspect(proc, &state);
	if (hold == HOLD_NONE && !is_old(&state, xmin, state.may_lock_keys ? round->old : round->fairly_old))
		hold = HOLD_YOUNG;
	if (hold == HOLD_NONE)
		hold = sc_slot_pass(proc, round->highest_limit, &state);

	if (hold == HOLD_NONE)
		add_ranges(survey, &state, xmin);
	else if (state.imported || older->count == 0 || xmin < older->xids[0])
		hold_back(survey, xmin, hold, proc->pid);
	else
		hold_back(survey, Max(xmin, limit_after(older, &survey->horizon)), hold, proc->pid);
}

static void
survey_backends(Survey *survey, const Round *round)
{
	int			count;
	VirtualTransactionId *holders = GetCurrentVirtualXIDs(InvalidTransactionId, true, false,
														  PROC_IN_VACUUM | PROC_IN_LOGICAL_DECODING, &count);

	SC_INJECTION_POINT("snapcache-listed", NULL);
	for (int i = 0; i < count; i++)
	{
		PGPROC	   *proc = sc_vxid_proc(holders[i]);

		if (proc != NULL)
			survey_backend(survey, round, proc, holders[i].localTransactionId);
	}
	pfree(holders);
}

static void
hold_back_by_xmin(Survey *survey, const Round *round, TransactionId xmin, HoldReason reason, int pid)
{
	if (!TransactionIdIsNormal(xmin))
		return;
	survey->horizon.oldest = Min(survey->horizon.oldest, sc_xid_near(round->xmax, xmin));
	hold_back(survey, sc_xid_near(round->xmax, xmin), reason, pid);
}

static void
survey_slots(Survey *survey, const Round *round)
{
	TransactionId xmin;

	ProcArrayGetReplicationSlotXmin(&xmin, NULL);
	hold_back_by_xmin(survey, round, xmin, HOLD_SLOT, 0);
}

/*
 * These stand for snapshots elsewhere, or from logical decoding.  A new slot hands
 * its xmin over to its walsender, and feedback can go the other way.  So the slots
 * are read before and after, each time under ProcArrayLock, which is a barrier.
 */
static void
survey_replication(Survey *survey, const Round *round)
{
	survey_slots(survey, round);
	for (int i = MaxBackends - max_wal_senders; i < MaxBackends; i++)
	{
		volatile PGPROC *proc = &ProcGlobal->allProcs[i];

		if (proc->procLatch.owner_pid != 0 &&
			(!OidIsValid(proc->databaseId) || proc->databaseId == MyDatabaseId ||
			 (proc->statusFlags & PROC_AFFECTS_ALL_HORIZONS) != 0))
			hold_back_by_xmin(survey, round, proc->xmin, HOLD_WALSENDER, proc->pid);
	}
	SC_INJECTION_POINT("snapcache-saw-walsenders", NULL);
	survey_slots(survey, round);
}

/*
 * Compute a horizon, in a READ COMMITTED transaction that has no snapshot yet.
 * This leaves one pushed.  Returns false if the horizon must not be used.
 */
bool
sc_survey(Survey *survey, bool may_pass)
{
	uint32		imports = pg_atomic_read_u32(&sc_reader_events->imports_ended);
	OldestXids	running = {0};
	Snapshot	snapshot;
	TimestampTz now;
	Round		round;

	if (sightings == NULL)
		sightings = MemoryContextAllocZero(TopMemoryContext, snapcache_max_procs() * sizeof(Sighting *));
	round_number++;
	memset(&survey->holders, 0, sizeof(Holders));
	survey->horizon.nranges = 0;
	survey->followers = pg_atomic_read_u32(&sc_reader_events->followers);

	/*
	 * These keep the three steps in order, even if the snapshot takes no
	 * lock.
	 */
	pg_memory_barrier();
	PushActiveSnapshot(GetTransactionSnapshot());
	pg_memory_barrier();

	snapshot = GetActiveSnapshot();
	round.xmax = sc_xid_near(U64FromFullTransactionId(ReadNextFullTransactionId()), snapshot->xmax);
	add_if_oldest(&running, round.xmax);
	for (uint32 i = 0; i < snapshot->xcnt; i++)
		add_if_oldest(&running, sc_xid_near(round.xmax, snapshot->xip[i]));

	now = GetCurrentTimestamp();
	record_xmax(now, round.xmax);
	round.old = xmax_before(now, snapcache_prune_min_age);
	round.fairly_old = xmax_before(now, snapcache_prune_min_age / EARLY_FRACTION);
	if (!may_pass)
		round.old = round.fairly_old = 0;
	choose_writers(survey, &running, round.fairly_old);
	round.highest_limit = survey->horizon.limit;

	survey_backends(survey, &round);
	survey_replication(survey, &round);
	last_round = running;

	/*
	 * Somebody always has the oldest snapshot.  That is no news while it is
	 * young.
	 */
	if (survey->horizon.limit >= round.old)
		memset(&survey->holders.all, 0, sizeof(Holder));

	/* pairs with the atomic addition before an import */
	pg_memory_barrier();
	return pg_atomic_read_u32(&sc_reader_events->imports_begun) == imports;
}
