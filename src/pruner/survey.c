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

#include "storage/procarray.h"
#include "storage/sinvaladt.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "hold/sighting.h"
#include "pruner/history.h"
#include "pruner/survey.h"

/* As a wide xid */
#define BEFORE_ALL_XIDS 1

static Look look;
static Sighting **sightings = NULL;

static inline void
hold_back(Survey *survey, uint64 xid)
{
	survey->limit = Min(survey->limit, xid);
}

static void
choose_writers(Survey *survey, const Conditions *conditions, const PastRound *round)
{
	survey->nwriters = 0;
	for (int i = 0; i < round->count - 1 && round->xids[i] < conditions->ages.fairly_old; i++)
	{
		/* What concerns only its own database is asked later. */
		Holder		writer = {.kind = HOLDER_PREPARED,.xid = (TransactionId) round->xids[i],.older_writers = i};
		Verdict		verdict;

		sc_judge(&writer, conditions, false, &verdict);
		if (verdict.everywhere != HOLD_NONE)
			break;
		survey->writers[survey->nwriters++] = round->xids[i];
	}
	survey->oldest = round->xids[0];
	survey->limit = round->xids[survey->nwriters];
}

/* Its snapshots see as ended each xid below "from", but for the writers. */
static void
honor_claim(Survey *survey, const Claim *claim, uint64 from, const PGPROC *proc)
{
	PassedRange range = {from, sc_widen_xid(from, claim->xmax), claim->may_lock_keys};
	PassedHold	hold = {{claim->relid, claim->reason, 0}, proc, from};

	if (claim->kind == CLAIM_RANGE)
		sc_add_range(survey, &range);
	else if (claim->kind != CLAIM_TABLE)
		hold_back(survey, from);
	else if (from < survey->limit)
		sc_add_hold(survey, &hold);
}

static void
survey_backend(Survey *survey, const Conditions *conditions, PGPROC *proc, LocalTransactionId lxid)
{
	Sighting  **seen = &sightings[proc - ProcGlobal->allProcs];
	BackendClaims backend;

	if (*seen == NULL)
		*seen = MemoryContextAllocZero(TopMemoryContext, sizeof(Sighting));
	sc_claim_backend(proc, lxid, &look, conditions, *seen, &backend);
	if (TransactionIdIsValid(backend.holder.xmin))
		survey->oldest = Min(survey->oldest, sc_widen_xid(conditions->ages.next, backend.holder.xmin));

	for (const Claim *claim = backend.claims; claim < backend.claims + backend.count; claim++)
	{
		const PastRound *older = sc_round_by_number(claim->newer_than);
		uint64		from = sc_widen_xid(conditions->ages.next, claim->xmin);

		/*
		 * An xmin that precedes that round's shows an import which no hook
		 * has seen.
		 */
		if (older != NULL && (claim->kind == CLAIM_FLOOR || from >= older->xids[0]))
			from = Max(from, sc_limit_after(older, survey));
		honor_claim(survey, claim, from, proc);
	}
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
hold_back_by_xmin(Survey *survey, const Conditions *conditions, TransactionId xmin)
{
	uint64		wide = sc_widen_xid(conditions->ages.next, xmin);

	if (wide == 0)
		return;
	survey->oldest = Min(survey->oldest, wide);
	hold_back(survey, wide);
}

static void
survey_logical_slots(Survey *survey, const Conditions *conditions)
{
	NameData	name;

	hold_back_by_xmin(survey, conditions, sc_oldest_logical_xmin(&name));
}

/*
 * Without feedback a standby has a claim only on what a writer's xid would keep for it,
 * which is all from "running" on.
 */
static void
survey_report(Survey *survey, const Conditions *conditions, const Standby *standby, uint64 running)
{
	const Report *report = standby->report;
	uint64		feedback = sc_widen_xid(conditions->ages.next, standby->xmin);

	for (const Claim *claim = report->claims; claim < report->claims + report->header.nclaims; claim++)
	{
		uint64		from = sc_widen_xid(conditions->ages.next, claim->xmin);

		if (claim->database == MyDatabaseId && from != 0)
			survey->standby_xmin = Min(survey->standby_xmin, from);
		if ((OidIsValid(claim->database) && claim->database != MyDatabaseId) ||
			(!claim->is_fed_back && survey->nwriters == 0))
			continue;

		if (!claim->is_fed_back)
			from = Max(from, running);
		else if (from == 0)
			from = feedback != 0 ? feedback : running;
		from = Max(from, sc_limit_after(sc_round_by_lsn(claim->newer_than), survey));

		/*
		 * Any removal would make replay wait for a page that the scan has
		 * pinned.
		 */
		if (claim->reason == HOLD_STANDBY_SCAN)
			from = BEFORE_ALL_XIDS;
		honor_claim(survey, claim, from, MyProc);
		survey->awaits_standby = true;
	}
}

static void
survey_standbys(Survey *survey, const Conditions *conditions, uint64 running)
{
	ListCell   *cell;

	foreach(cell, conditions->standbys)
	{
		const Standby *standby = lfirst(cell);

		if (standby->reason != HOLD_NONE)
			hold_back_by_xmin(survey, conditions, standby->xmin);
		else if (TransactionIdIsValid(standby->xmin))
		{
			survey->oldest = Min(survey->oldest, sc_widen_xid(conditions->ages.next, standby->xmin));
			survey->passes_standby = true;
		}
	}

	foreach(cell, conditions->standbys)
	{
		if (((const Standby *) lfirst(cell))->report != NULL)
			survey_report(survey, conditions, lfirst(cell), running);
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
	const PastRound *round;

	if (sightings == NULL)
		sightings = MemoryContextAllocZero(TopMemoryContext, snapcache_max_procs() * sizeof(Sighting *));
	sc_begin_look(&look, look.number + 1);
	survey->nranges = survey->nholds = 0;
	survey->standby_xmin = PG_UINT64_MAX;
	survey->followers = pg_atomic_read_u32(&sc_backend_events->followers);

	/*
	 * These keep the three steps in order, even if the snapshot takes no
	 * lock.  The second pairs with the barrier after sc_slot_unsettle().
	 */
	pg_memory_barrier();
	PushActiveSnapshot(GetTransactionSnapshot());
	pg_memory_barrier();

	*conditions = sc_read_conditions();
	round = sc_record_round(look.number, GetActiveSnapshot(), conditions->ages.next);
	choose_writers(survey, conditions, round);

	/*
	 * A new slot hands its xmin over to its walsender.  So the slots are read
	 * before and after, each time under a lock, which is a barrier.
	 */
	survey_logical_slots(survey, conditions);
	survey_backends(survey, conditions);
	SC_INJECTION_POINT("snapcache-saw-walsenders", NULL);
	survey_logical_slots(survey, conditions);
	survey_standbys(survey, conditions, round->xids[0]);

	/* pairs with the atomic addition before an import */
	pg_memory_barrier();
	return pg_atomic_read_u32(&sc_backend_events->imports_begun) == imports;
}
