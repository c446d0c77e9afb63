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

#include "pruner/survey.h"

/*
 * The oldest xids that a snapshot sees as running, in ascending order.  There is
 * always one that is no passed writer: the last, which may be its xmax.
 */
typedef struct OldestXids
{
	int			count;
	uint64		xids[MAX_PASSED_WRITERS + 1];
} OldestXids;

/* A range in a slot, with the xids of a snapshot that is older than all that it covers */
typedef struct DatedRange
{
	TransactionId xmax;
	OldestXids	older;
} DatedRange;

/* What earlier rounds have shown of a backend */
typedef struct Sighting
{
	uint64		round;			/* the last in which it had an xmin */
	int			pid;
	LocalTransactionId lxid;
	uint32		count;			/* of its slot, in that round */
	bool		inferred;		/* likewise */
	OldestXids	older;			/* of a snapshot older than all of its own */
	OldestXids	floor;			/* or than those that its slot lacks */
	int			nranges;
	DatedRange	ranges[MAX_SLOT_RANGES];
} Sighting;

static uint64 round_number = 0;
static OldestXids this_round;
static OldestXids last_round;	/* empty in the first */
static Sighting **sightings = NULL;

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
limit_after(const OldestXids *oldest, const Survey *survey)
{
	int			writer = 0;

	for (int i = 0; i < oldest->count; i++)
	{
		while (writer < survey->nwriters && survey->writers[writer] < oldest->xids[i])
			writer++;
		if (writer == survey->nwriters || survey->writers[writer] != oldest->xids[i])
			return oldest->xids[i];
	}
	return 0;
}

static inline void
hold_back(Survey *survey, uint64 xid)
{
	survey->limit = Min(survey->limit, xid);
}

static void
choose_writers(Survey *survey, const Conditions *conditions)
{
	survey->nwriters = 0;
	for (int i = 0; i < this_round.count - 1 && this_round.xids[i] < conditions->ages.fairly_old; i++)
	{
		/* What concerns only its own database is asked later. */
		Holder		writer = {.kind = HOLDER_PREPARED,.xid = (TransactionId) this_round.xids[i],.older_writers = i};
		Verdict		verdict;

		sc_judge(&writer, conditions, false, &verdict);
		if (verdict.everywhere != HOLD_NONE)
			break;
		survey->writers[survey->nwriters++] = this_round.xids[i];
	}
	survey->oldest = this_round.xids[0];
	survey->limit = this_round.xids[survey->nwriters];
}

static Sighting *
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
		(*entry)->older = (*entry)->floor = last_round;
		(*entry)->inferred = true;
		(*entry)->nranges = 0;
	}
	(*entry)->round = round_number;
	return *entry;
}

/*
 * Beside an old writer, every snapshot's xmin is that writer's xid, and tells nothing.
 * But a range that was not in the slot before is newer than the floor.
 */
static void
date_ranges(Sighting *seen, const SlotCopy *slot)
{
	DatedRange	before[MAX_SLOT_RANGES];
	int			nbefore = seen->nranges;

	memcpy(before, seen->ranges, nbefore * sizeof(DatedRange));
	seen->nranges = slot->state.nranges;
	for (int i = 0; i < seen->nranges; i++)
	{
		/* The last may have been merged with others, now or then. */
		bool		may_be_any = slot->inferred || i == MAX_SLOT_RANGES - 1 || nbefore == MAX_SLOT_RANGES;
		const OldestXids *older = may_be_any ? &seen->older : &seen->floor;

		for (int j = 0; j < nbefore && older == &seen->floor; j++)
		{
			if (before[j].xmax == slot->state.ranges[i].xmax)
				older = &before[j].older;
		}
		seen->ranges[i].xmax = slot->state.ranges[i].xmax;
		seen->ranges[i].older = *older;
	}
}

static void
update_sighting(Sighting *seen, const SlotCopy *slot)
{
	/* What was inferred of it has gone, and nothing says what it still has. */
	if (seen->inferred && !slot->inferred)
	{
		seen->floor = seen->older;
		seen->nranges = 0;
	}

	date_ranges(seen, slot);

	if (slot->state.hold == HOLD_NONE && slot->settled)
		seen->floor = this_round;
	else if (slot->state.hold == HOLD_NONE && !seen->inferred && slot->count != seen->count)
		seen->floor = last_round;
	seen->inferred = slot->inferred;
	seen->count = slot->count;
}

/* The limit for snapshots with this xmin, if they are newer than these xids */
static uint64
limit_for(uint64 xmin, const OldestXids *older, const SlotState *state, const Survey *survey)
{
	return state->imported || xmin < older->xids[0] ? xmin : Max(xmin, limit_after(older, survey));
}

static void
add_ranges(Survey *survey, const Verdict *verdict, const Sighting *seen, uint64 xmin)
{
	const SlotState *state = &verdict->slot.state;
	PassedRange range = {xmin, sc_widen_xid(xmin, state->unseen_xmax), state->may_lock_keys};

	if (range.xmax >= xmin)
		sc_add_range(survey, &range);

	for (int i = 0; i < state->nranges; i++)
	{
		range.xmin = limit_for(sc_widen_xid(xmin, state->ranges[i].xmin), &seen->ranges[i].older, state, survey);
		range.xmax = sc_widen_xid(xmin, state->ranges[i].xmax);
		if ((verdict->passed & 1 << i) != 0)
			sc_add_range(survey, &range);
		else if (range.xmax >= xmin)
			hold_back(survey, range.xmin);
	}
}

static void
survey_snapshots(Survey *survey, const Conditions *conditions, Verdict *verdict, Sighting *seen)
{
	uint64		xmin = sc_widen_xid(conditions->ages.next, verdict->holder->xmin);

	survey->oldest = Min(survey->oldest, xmin);

	/* The slot may change meanwhile, so only the second look counts. */
	if (verdict->passed != 0)
		sc_judge(verdict->holder, conditions, true, verdict);
	update_sighting(seen, &verdict->slot);

	if (verdict->passed != 0)
	{
		add_ranges(survey, verdict, seen, xmin);
		hold_back(survey, Max(xmin, limit_after(&seen->floor, survey)));
	}
	else
		hold_back(survey, limit_for(xmin, &seen->older, &verdict->slot.state, survey));
}

static void
add_holds(Survey *survey, const Verdict *verdict)
{
	for (int i = 0; i < verdict->slot.state.ntables; i++)
	{
		const TableHold *tables = &verdict->slot.state.tables[i];
		PassedHold	hold = {*tables, verdict->holder->proc, sc_holds_from(verdict, tables)};

		if (hold.xmin != 0 && hold.xmin < survey->limit)
			sc_add_hold(survey, &hold);
	}
}

static void
survey_backend(Survey *survey, const Conditions *conditions, PGPROC *proc, LocalTransactionId lxid)
{
	Holder		holder = {
		.kind = HOLDER_SESSION,
		.xid = ((volatile PGPROC *) proc)->xid,
		.xmin = ((volatile PGPROC *) proc)->xmin,
		.proc = proc,
	};
	Verdict		verdict;

	if (!TransactionIdIsValid(holder.xid) && !TransactionIdIsValid(holder.xmin))
		return;

	sc_judge(&holder, conditions, false, &verdict);
	if (TransactionIdIsValid(holder.xmin))
		survey_snapshots(survey, conditions, &verdict, sight(proc, lxid));
	if (verdict.xid != HOLD_NONE)
		hold_back(survey, sc_widen_xid(conditions->ages.next, holder.xid));
	add_holds(survey, &verdict);
}

static void
survey_backends(Survey *survey, const Conditions *conditions)
{
	int			count;
	VirtualTransactionId *running = GetCurrentVirtualXIDs(InvalidTransactionId, survey->nwriters == 0, false,
														  PROC_IN_VACUUM | PROC_IN_LOGICAL_DECODING, &count);

	SC_INJECTION_POINT("snapcache-listed", NULL);
	for (int i = 0; i < count; i++)
	{
		PGPROC	   *proc = sc_vxid_proc(running[i]);

		if (proc != NULL)
			survey_backend(survey, conditions, proc, running[i].localTransactionId);
	}
	pfree(running);
}

static void
hold_back_by_xmin(Survey *survey, TransactionId xmin)
{
	uint64		wide = sc_widen_xid(survey->limit, xmin);

	if (wide == 0)
		return;
	survey->oldest = Min(survey->oldest, wide);
	hold_back(survey, wide);
}

static void
survey_slots(Survey *survey)
{
	TransactionId xmin;

	ProcArrayGetReplicationSlotXmin(&xmin, NULL);
	hold_back_by_xmin(survey, xmin);
}

/* A walsender's feedback stands for snapshots elsewhere. */
static void
survey_standbys(Survey *survey)
{
	for (int i = MaxBackends - max_wal_senders; i < MaxBackends; i++)
	{
		volatile PGPROC *proc = &ProcGlobal->allProcs[i];

		if (proc->procLatch.owner_pid != 0 &&
			(!OidIsValid(proc->databaseId) || (proc->statusFlags & PROC_AFFECTS_ALL_HORIZONS) != 0))
			hold_back_by_xmin(survey, proc->xmin);
	}
}

/*
 * Fill in both arguments, in a READ COMMITTED transaction that has no snapshot yet.
 * This leaves one pushed.  Returns false if the survey must not be used.
 */
bool
sc_survey(Survey *survey, Conditions *conditions)
{
	uint32		imports = pg_atomic_read_u32(&sc_backend_events->imports_ended);
	Snapshot	snapshot;

	if (sightings == NULL)
		sightings = MemoryContextAllocZero(TopMemoryContext, snapcache_max_procs() * sizeof(Sighting *));
	round_number++;
	survey->nranges = survey->nholds = 0;
	survey->followers = pg_atomic_read_u32(&sc_backend_events->followers);

	/*
	 * These keep the three steps in order, even if the snapshot takes no
	 * lock.  The second pairs with the barrier after sc_slot_unsettle().
	 */
	pg_memory_barrier();
	PushActiveSnapshot(GetTransactionSnapshot());
	pg_memory_barrier();

	*conditions = sc_read_conditions();
	snapshot = GetActiveSnapshot();
	last_round = this_round;
	this_round.count = 0;
	add_if_oldest(&this_round, sc_widen_xid(conditions->ages.next, snapshot->xmax));
	for (uint32 i = 0; i < snapshot->xcnt; i++)
		add_if_oldest(&this_round, sc_widen_xid(conditions->ages.next, snapshot->xip[i]));

	choose_writers(survey, conditions);

	/*
	 * A new slot hands its xmin over to its walsender, and feedback can go
	 * the other way.  So the slots are read before and after, each time under
	 * ProcArrayLock, which is a barrier.
	 */
	survey_slots(survey);
	survey_backends(survey, conditions);
	survey_standbys(survey);
	SC_INJECTION_POINT("snapcache-saw-walsenders", NULL);
	survey_slots(survey);

	/* pairs with the atomic addition before an import */
	pg_memory_barrier();
	return pg_atomic_read_u32(&sc_backend_events->imports_begun) == imports;
}
