/*-------------------------------------------------------------------------
 *
 * sighting.c
 *	  What repeated looks at a backend show of its snapshots.
 *
 * A backend that has no xmin in one look will get only snapshots that are newer than that
 * look's moment.  backend_slot.h says how the same is known of one that has an xmin.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "hold/sighting.h"

void
sc_begin_look(Look *look, uint64 moment)
{
	look->number++;
	look->last_moment = look->moment;
	look->moment = moment;
}

/* Had this transaction an xmin in that look? */
bool
sc_was_sighted(const Sighting *seen, const Look *look, int pid, LocalTransactionId lxid)
{
	return seen->look == look->number && seen->pid == pid && seen->lxid == lxid;
}

static void
sight(Sighting *seen, const Look *look, int pid, LocalTransactionId lxid)
{
	if (seen->look != look->number - 1 || seen->pid != pid || seen->lxid != lxid)
	{
		seen->pid = pid;
		seen->lxid = lxid;
		seen->older = seen->floor = look->last_moment;
		seen->inferred = true;
		seen->nranges = 0;
	}
	seen->look = look->number;
}

/* A range that was not in the slot before is newer than the floor. */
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
		uint64		moment = may_be_any ? seen->older : seen->floor;

		for (int j = 0; j < nbefore; j++)
		{
			if (before[j].xmax == slot->state.ranges[i].xmax)
				moment = Min(moment, before[j].newer_than);
		}
		seen->ranges[i].xmax = slot->state.ranges[i].xmax;
		seen->ranges[i].newer_than = moment;
	}
}

static void
update_sighting(Sighting *seen, const Look *look, const SlotCopy *slot)
{
	/* What was inferred of it has gone, and nothing says what it still has. */
	if (seen->inferred && !slot->inferred)
	{
		seen->floor = seen->older;
		seen->nranges = 0;
	}

	date_ranges(seen, slot);

	if (slot->state.hold == HOLD_NONE && slot->settled)
		seen->floor = look->moment;
	else if (slot->state.hold == HOLD_NONE && !seen->inferred && slot->count != seen->count)
		seen->floor = look->last_moment;
	seen->inferred = slot->inferred;
	seen->count = slot->count;
}

static Claim *
add_claim(BackendClaims *result, ClaimKind kind, TransactionId xmin, uint64 newer_than)
{
	Claim	   *claim = &result->claims[result->count++];

	memset(claim, 0, sizeof(Claim));
	claim->kind = kind;
	claim->database = result->holder.database;
	claim->xmin = xmin;
	claim->newer_than = newer_than;
	return claim;
}

static void
add_range(BackendClaims *result, ClaimKind kind, TransactionId xmin, TransactionId xmax, uint64 newer_than)
{
	Claim	   *claim;

	/*
	 * One that ends before the backend's xmin is left over from an ended
	 * query.
	 */
	if (!TransactionIdIsValid(xmax) || TransactionIdPrecedes(xmax, result->holder.xmin))
		return;

	claim = add_claim(result, kind, xmin, newer_than);
	claim->xmax = xmax;
	claim->may_lock_keys = result->verdict.slot.state.may_lock_keys;
}

static void
claim_snapshots(BackendClaims *result, const Sighting *seen)
{
	const Verdict *verdict = &result->verdict;
	const SlotState *state = &verdict->slot.state;
	TransactionId xmin = result->holder.xmin;
	uint64		latest = state->imported ? seen->imported_after : PG_UINT64_MAX;

	if (verdict->passed == 0)
	{
		add_claim(result, CLAIM_LIMIT, xmin, Min(seen->older, latest))->reason =
			verdict->snapshots_have_lasted ? verdict->snapshots : HOLD_NONE;
		return;
	}

	add_range(result, CLAIM_RANGE, xmin, state->unseen_xmax, Min(seen->older, latest));
	for (int i = 0; i < state->nranges; i++)
		add_range(result, (verdict->passed & 1 << i) != 0 ? CLAIM_RANGE : CLAIM_LIMIT,
				  state->ranges[i].xmin, state->ranges[i].xmax, Min(seen->ranges[i].newer_than, latest));
	(void) add_claim(result, CLAIM_FLOOR, xmin, seen->floor);
}

static void
claim_tables(BackendClaims *result)
{
	const SlotState *state = &result->verdict.slot.state;

	for (const TableHold *hold = state->tables; hold < state->tables + state->ntables; hold++)
	{
		uint64		from = sc_holds_from(&result->verdict, hold);
		Claim	   *claim = from != 0 ? add_claim(result, CLAIM_TABLE, (TransactionId) from, 0) : NULL;

		if (claim == NULL)
			continue;
		claim->relid = hold->relid;
		claim->reason = hold->reason;
	}
}

/*
 * Find out what a backend needs.  In each look this must be called for all that have an
 * xmin, but for those whose snapshots don't matter.  The backend is told if it is passed.
 */
void
sc_claim_backend(PGPROC *proc, LocalTransactionId lxid, const Look *look, const Conditions *conditions,
				 Sighting *seen, BackendClaims *result)
{
	volatile PGPROC *present = proc;
	Holder		holder = {
		.kind = HOLDER_SESSION,
		.xid = present->xid,
		.xmin = present->xmin,
		.database = present->databaseId,
		.role = present->roleId,
		.pid = present->pid,
		.proc = proc,
	};

	result->holder = holder;
	result->count = result->for_snapshots = 0;
	if (!TransactionIdIsValid(holder.xid) && !TransactionIdIsValid(holder.xmin))
		return;

	/* The slot may change meanwhile, so only the second look counts. */
	sc_judge(&result->holder, conditions, false, &result->verdict);
	if (result->verdict.passed != 0)
		sc_judge(&result->holder, conditions, true, &result->verdict);

	if (TransactionIdIsValid(holder.xmin))
	{
		sight(seen, look, holder.pid, lxid);
		update_sighting(seen, look, &result->verdict.slot);
		claim_snapshots(result, seen);
	}
	result->for_snapshots = result->count;

	if (result->verdict.xid != HOLD_NONE)
		(void) add_claim(result, CLAIM_LIMIT, holder.xid, 0);
	claim_tables(result);
}
