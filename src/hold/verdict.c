/*-------------------------------------------------------------------------
 *
 * verdict.c
 *	  Whether pruning gets past a holder, and why not.
 *
 * sc_judge() alone decides that.  The worker prunes by its answer, and the launcher,
 * the views and the advice repeat it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "replication/slot.h"
#include "storage/standby.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "hold/verdict.h"
#include "settings.h"
#include "xid_array.h"

/* A backend is unsettled at the start of each statement.  This is too long. */
#define MIN_STALL_MS 500

/* These make it useless to list a table. */
HoldReason
sc_why_server_cannot_prune(void)
{
	/* Our call of core's function must fit both the headers and the server. */
	if (sc_server_minor() < SC_OLDEST_PRUNING_MINOR)
		return HOLD_OLD_MINOR;
	if (!SC_BUILT_FOR_PRUNING)
		return HOLD_OLD_HEADERS;
	return sc_vacuum_defer_cleanup_age() > 0 ? HOLD_DEFER_CLEANUP : HOLD_NONE;
}

HoldReason
sc_why_nothing_is_passed(void)
{
	HoldReason	reason = sc_why_server_cannot_prune();

	if (pg_atomic_read_u32(&sc_backend_events->mismatches) != 0)
		return HOLD_SUSPENDED;

	/* What a session has SET does not reach the worker. */
	if (reason == HOLD_NONE && strcmp(GetConfigOptionResetString("snapcache.enabled"), "off") == 0)
		return HOLD_DISABLED;
	return reason;
}

/* One has an xmin only until its first snapshot is in use.  This also names it. */
TransactionId
sc_oldest_logical_xmin(NameData *name)
{
	TransactionId oldest = InvalidTransactionId;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		if (!slot->in_use || SlotIsPhysical(slot))
			continue;

		SpinLockAcquire(&slot->mutex);
		if (TransactionIdIsValid(slot->effective_xmin) && !sc_slot_is_invalidated(slot) &&
			(!TransactionIdIsValid(oldest) || xid_before(slot->effective_xmin, oldest)))
		{
			oldest = slot->effective_xmin;
			*name = slot->data.name;
		}
		SpinLockRelease(&slot->mutex);
	}
	LWLockRelease(ReplicationSlotControlLock);

	return oldest;
}

/*
 * A new logical slot logs the running xids, and sets its own xmin only when that record
 * has been flushed.  One that is not in use yet will begin after the caller's snapshot.
 */
static bool
any_slot_is_new(void)
{
	bool		is_new = false;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots && !is_new; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		if (!slot->in_use || SlotIsPhysical(slot))
			continue;

		SpinLockAcquire(&slot->mutex);
		is_new = XLogRecPtrIsInvalid(slot->data.confirmed_flush) && !TransactionIdIsValid(slot->effective_catalog_xmin);
		SpinLockRelease(&slot->mutex);
	}
	LWLockRelease(ReplicationSlotControlLock);

	return is_new;
}

/*
 * Who relies on a writer's xid to keep all later versions?  On a standby each snapshot has
 * that xid for its xmin, so that each removal conflicts unless snapcache is there.
 */
static HoldReason
why_writers_stay(List *standbys)
{
	ListCell   *cell;

	foreach(cell, standbys)
	{
		const Standby *standby = lfirst(cell);

		if (standby->reason != HOLD_NONE)
			return standby->reason == HOLD_NO_REPORT ? HOLD_WRITER_AND_STANDBY : HOLD_WRITER_AND_INACTIVE_SLOT;
		if (standby->report != NULL && standby->report->header.writers != HOLD_NONE)
			return standby->report->header.writers;
	}
	return any_slot_is_new() ? HOLD_WRITER_AND_NEW_SLOT : HOLD_NONE;
}

/* A worker calls this after it has taken its snapshot. */
Conditions
sc_read_conditions(void)
{
	Conditions	conditions = {.ages = sc_read_xid_clock(),.server = sc_why_nothing_is_passed()};

	conditions.standbys = sc_find_standbys(conditions.ages.now);
	conditions.writers = why_writers_stay(conditions.standbys);
	return conditions;
}

static inline bool
is_old(TransactionId xid, const XidAges *ages)
{
	return TransactionIdIsValid(xid) && sc_widen_xid(ages->next, xid) < ages->old;
}

/* Returns the first reason for which a range that has lasted is not passed. */
static HoldReason
judge_ranges(Verdict *verdict, const XidAges *ages)
{
	const SlotState *state = &verdict->slot.state;
	uint64		xmin = verdict->since;
	uint64		oldest = PG_UINT64_MAX;
	HoldReason	reason = HOLD_NONE;

	for (int i = 0; i < state->nranges; i++)
	{
		uint64		xmax = sc_widen_xid(xmin, state->ranges[i].xmax);

		/* One that ends before the xmin is left over from an ended query. */
		if (xmax < xmin)
			continue;

		/*
		 * A transaction that could get the error of chain_guard.c must be
		 * older.
		 */
		if (xmax < (state->may_lock_keys ? ages->old : ages->fairly_old) && state->ranges[i].hold == HOLD_NONE)
			verdict->passed |= 1 << i;
		if (xmax < ages->old)
			verdict->lasting |= 1 << i;

		if (reason == HOLD_NONE && xmax < ages->old && state->ranges[i].hold != HOLD_NONE)
		{
			reason = state->ranges[i].hold;
			oldest = xmax;
		}
		else if (reason == HOLD_NONE)
			oldest = Min(oldest, xmax);
	}
	if (oldest != PG_UINT64_MAX)
		verdict->since = oldest;
	return reason;
}

static void
judge_snapshots(Verdict *verdict, const XidAges *ages)
{
	const SlotState *state = &verdict->slot.state;
	bool		is_stalled = TimestampDifferenceExceeds(verdict->slot.stalled_since, ages->now,
														Max(snapcache_prune_min_age, MIN_STALL_MS));
	bool		xmin_is_old = verdict->since < ages->old;

	verdict->snapshots = judge_ranges(verdict, ages);
	verdict->snapshots_have_lasted = verdict->lasting != 0 || (is_stalled && xmin_is_old);

	if (state->hold != HOLD_NONE)
		verdict->snapshots = state->hold;
	else if (verdict->snapshots == HOLD_NONE && is_stalled)
		verdict->snapshots = HOLD_UNSETTLED;
	else if (verdict->passed != 0 && sc_widen_xid(ages->next, state->unseen_xmax) > ages->fairly_old)
		verdict->snapshots = HOLD_C_FUNCTION;
}

/*
 * Judge a holder.  Only with "to_pass" is the backend told, so that versions may be
 * removed around its snapshots.
 */
void
sc_judge(const Holder *holder, const Conditions *conditions, bool to_pass, Verdict *verdict)
{
	const XidAges *ages = &conditions->ages;

	memset(verdict, 0, sizeof(Verdict));
	verdict->holder = holder;
	verdict->standbys = conditions->standbys;
	verdict->next = ages->next;
	verdict->since = sc_widen_xid(ages->next, holder->xmin);

	if (holder->kind != HOLDER_SESSION && holder->kind != HOLDER_PREPARED)
	{
		verdict->standby = sc_standby_of(conditions->standbys, holder->pid, &holder->slot);
		verdict->everywhere = holder->catalogs_only ? HOLD_CATALOGS :
			verdict->standby != NULL ? verdict->standby->reason :
			holder->kind == HOLDER_STANDBY ? HOLD_NO_REPORT : HOLD_SLOT;
		verdict->xid_has_lasted = is_old(holder->xmin, ages);
	}
	else if (TransactionIdIsValid(holder->xid))
	{
		verdict->everywhere = conditions->writers != HOLD_NONE ? conditions->writers :
			holder->older_writers >= MAX_PASSED_WRITERS ? HOLD_MANY_WRITERS : HOLD_NONE;
		verdict->xid_has_lasted = is_old(holder->xid, ages);
	}

	if (holder->kind == HOLDER_SESSION)
	{
		sc_read_slot(holder->proc, ages->now, to_pass, &verdict->slot);
		if (TransactionIdIsValid(holder->xid))
			verdict->xid = verdict->slot.state.xid_hold;
		if (TransactionIdIsValid(holder->xmin))
			judge_snapshots(verdict, ages);
	}

	if (conditions->server != HOLD_NONE)
		verdict->everywhere = verdict->snapshots = conditions->server;
	if (verdict->snapshots != HOLD_NONE)
		verdict->passed = 0;
}

/*
 * The xid from which one of a slot's tables is held, as it is on a stock server.
 * Returns 0 if that adds nothing, because its snapshots are not passed.
 */
uint64
sc_holds_from(const Verdict *verdict, const TableHold *hold)
{
	uint64		xid = hold->reason == HOLD_READS_CTID ? sc_widen_xid(verdict->next, verdict->holder->xid) : 0;
	uint64		xmin = verdict->passed != 0 ? sc_widen_xid(verdict->next, verdict->holder->xmin) : 0;

	if (hold->range == WHOLE_TRANSACTION)
		return xid != 0 && xmin != 0 ? Min(xid, xmin) : Max(xid, xmin);
	if ((verdict->passed & 1 << hold->range) == 0)
		return 0;
	return sc_widen_xid(verdict->next, verdict->slot.state.ranges[hold->range].xmin);
}

/* Leaves out what snapshots hold that have not lasted. */
static HoldReason
why_table_is_held(const Verdict *verdict, const TableTraits *table, bool by_xid)
{
	const SlotState *state = &verdict->slot.state;

	for (const TableHold *hold = state->tables; table != NULL && hold < state->tables + state->ntables; hold++)
	{
		if ((by_xid ? hold->reason == HOLD_READS_CTID :
			 hold->range == WHOLE_TRANSACTION || (verdict->lasting & 1 << hold->range) != 0) &&
			sc_holds_from(verdict, hold) != 0 && sc_holds_table(hold, verdict->holder->proc, table))
			return hold->reason;
	}
	return HOLD_NONE;
}

/* The oldest of a standby's claims that is in the way, or NULL */
static const Claim *
find_obstructing_claim(const Standby *standby, bool is_fed_back, Oid database, const TableTraits *table)
{
	const Report *report = standby != NULL ? standby->report : NULL;
	const Claim *oldest = NULL;

	for (int i = 0; report != NULL && i < report->header.nclaims; i++)
	{
		const Claim *claim = &report->claims[i];
		TableHold	hold = {claim->relid, claim->reason, 0};

		if (claim->reason == HOLD_NONE || claim->is_fed_back != is_fed_back ||
			(OidIsValid(claim->database) && claim->database != database) ||
			(claim->kind == CLAIM_TABLE && (table == NULL || !sc_holds_table(&hold, NULL, table))))
			continue;
		if (oldest == NULL || TransactionIdPrecedes(claim->xmin, oldest->xmin))
			oldest = claim;
	}
	return oldest;
}

/* A query on a standby without feedback is spared only for a writer's sake. */
static bool
writer_shields_query(const Verdict *verdict, Oid database, const TableTraits *table)
{
	ListCell   *cell;

	foreach(cell, TransactionIdIsValid(verdict->holder->xid) ? verdict->standbys : NIL)
	{
		if (find_obstructing_claim(lfirst(cell), false, database, table) != NULL)
			return true;
	}
	return false;
}

static HoldReason
why_xid_stays(const Verdict *verdict, Oid database, const TableTraits *table)
{
	const Claim *claim = find_obstructing_claim(verdict->standby, true, database, table);

	if (verdict->everywhere != HOLD_NONE)
		return verdict->everywhere;
	if (claim != NULL)
		return claim->reason;
	if (writer_shields_query(verdict, database, table))
		return HOLD_WRITER_AND_QUERY;
	if (verdict->holder->database != database)
		return HOLD_NONE;
	return verdict->xid != HOLD_NONE ? verdict->xid : why_table_is_held(verdict, table, true);
}

static HoldReason
why_snapshots_stay(const Verdict *verdict, Oid database, const TableTraits *table)
{
	if (verdict->holder->database != database || !TransactionIdIsValid(verdict->holder->xmin))
		return HOLD_NONE;
	return verdict->snapshots != HOLD_NONE ? verdict->snapshots : why_table_is_held(verdict, table, false);
}

/* In a table of this database or, without one, in most of them */
HoldReason
sc_why_not_passed(const Verdict *verdict, Oid database, const TableTraits *table)
{
	HoldReason	reason = verdict->everywhere == HOLD_NONE ? why_snapshots_stay(verdict, database, table) : HOLD_NONE;

	return reason != HOLD_NONE ? reason : why_xid_stays(verdict, database, table);
}

/* The Verdicts on those Holders that have held tables for a while */
List *
sc_judge_lasting(List *holders, const Conditions *conditions)
{
	List	   *verdicts = NIL;
	ListCell   *cell;

	foreach(cell, holders)
	{
		const Holder *holder = lfirst(cell);
		Verdict		verdict;

		if (holder->catalogs_only ||
			!(is_old(holder->xid, &conditions->ages) || is_old(holder->xmin, &conditions->ages)))
			continue;

		sc_judge(holder, conditions, false, &verdict);
		if (verdict.xid_has_lasted || verdict.snapshots_have_lasted)
			verdicts = lappend(verdicts, memcpy(palloc(sizeof(Verdict)), &verdict, sizeof(Verdict)));
	}
	return verdicts;
}

static void
consider(Obstacle *obstacle, const Verdict *verdict, HoldReason reason, uint64 limit)
{
	if (reason != HOLD_NONE && limit < obstacle->limit)
	{
		obstacle->holder = verdict->holder;
		obstacle->reason = reason;
		obstacle->limit = limit;
	}
}

/* Among the result of sc_judge_lasting(); the rest is as for sc_why_not_passed(). */
Obstacle
sc_find_obstacle(List *verdicts, const Conditions *conditions, Oid database, const TableTraits *table)
{
	Obstacle	obstacle = {.limit = PG_UINT64_MAX};
	ListCell   *cell;

	foreach(cell, verdicts)
	{
		const Verdict *verdict = lfirst(cell);
		const Claim *claim = find_obstructing_claim(verdict->standby, true, database, table);
		TransactionId xid = claim != NULL ? claim->xmin : verdict->holder->xid;

		if (verdict->snapshots_have_lasted)
			consider(&obstacle, verdict, why_snapshots_stay(verdict, database, table), verdict->since);
		if (verdict->xid_has_lasted)
			consider(&obstacle, verdict, why_xid_stays(verdict, database, table),
					 TransactionIdIsValid(xid) ? sc_widen_xid(conditions->ages.next, xid) : verdict->since);
	}
	return obstacle;
}
