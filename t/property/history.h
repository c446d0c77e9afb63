/*-------------------------------------------------------------------------
 *
 * history.h
 *	  Random begins, ends, aborts and replays, and the naive set that they make.
 *
 *-------------------------------------------------------------------------
 */
#ifndef HISTORY_H
#define HISTORY_H

#include "common/pg_prng.h"
#include "utils/builtins.h"

#include "simulator.h"

#define MAX_SUBXIDS 320

typedef struct Transaction
{
	TransactionId xid;			/* invalid if the slot is free */
	bool		hidden;
	bool		had_subxids;
	int			stamina;		/* its chance of ending is one in this many */
	int			nreported;		/* subxids that a standby has in pg_subtrans */
	int			nsubxids;
	TransactionId subxids[MAX_SUBXIDS];
} Transaction;

/* The naive set: one slot for each backend, and then the prepared ones */
static Transaction *slots;
static Process *processes;
static pg_prng_state prng;
static FullTransactionId next_xid;
static TransactionId last_overflowed;
static int	burst;				/* the most subxids that are taken at once */

static int
below(int limit)
{
	return (int) pg_prng_uint64_range(&prng, 0, limit - 1);
}

static TransactionId
current_xmax(void)
{
	TransactionId xmax = XidFromFullTransactionId(variables.latestCompletedXid);

	TransactionIdAdvance(xmax);
	return xmax;
}

/* SnapshotHookAPI.known_assigned_xids */
static int
known_xids(TransactionId from, TransactionId to, TransactionId *xids, TransactionId *overflowed)
{
	int			count = 0;

	for (Transaction *t = slots; t < slots + snapcache_max_xids(); t++)
	{
		for (int i = t->nreported - 1; TransactionIdIsValid(t->xid) && i < t->nsubxids; i++)
		{
			TransactionId xid = i < t->nreported ? t->xid : t->subxids[i];

			if (TransactionIdFollowsOrEquals(xid, from) && xid_before(xid, to))
				xids[count++] = xid;
		}
	}
	qsort(xids, count, sizeof(TransactionId), xidLogicalComparator);
	*overflowed = last_overflowed;
	return count;
}

static void
report(XidEvent event, TransactionId xid, int nsubxids, const TransactionId *subxids,
	   TransactionId latest)
{
	if (TransactionIdIsValid(latest) && !xid_before(latest, current_xmax()))
		variables.	latestCompletedXid.value =
			next_xid.value - (uint32) (XidFromFullTransactionId(next_xid) - latest);
	variables.	xactCompletionCount++;

	sc_apply_event(event, xid, nsubxids, subxids);
}

static TransactionId
take_xid(void)
{
	TransactionId xid = XidFromFullTransactionId(next_xid);

	FullTransactionIdAdvance(&next_xid);
	return xid;
}

static void
begin(Transaction *t)
{
	t->xid = take_xid();
	t->hidden = !recovering && below(30) == 0;
	t->stamina = below(8) == 0 ? 1 + below(300) : 1 + below(2);
	t->had_subxids = false;
	t->nreported = t->nsubxids = 0;
	if (recovering)
		return;

	MyProc->xid = t->xid;
	MyProc->statusFlags = t->hidden ? PROC_IN_VACUUM : 0;
	sc_queue_announce(t->xid, false);
}

static void
begin_subxact(Transaction *t)
{
	TransactionId xid = t->subxids[t->nsubxids++] = take_xid();

	t->had_subxids = true;
	if (!recovering)
	{
		if (MyProc->subxidStatus.count < PGPROC_MAX_CACHED_SUBXIDS)
			MyProc->subxids.xids[MyProc->subxidStatus.count++] = xid;
		else
			MyProc->subxidStatus.overflowed = true;
		sc_queue_announce(xid, true);
		FATE(xid).parent = t->xid;
	}
	else if (t->nsubxids - t->nreported == PGPROC_MAX_CACHED_SUBXIDS)
	{
		const TransactionId *moved = &t->subxids[t->nreported];

		while (t->nreported < t->nsubxids)
			FATE(t->subxids[t->nreported++]).parent = t->xid;
		last_overflowed = xid;
		report(XID_EVENT_REPLAY_ASSIGNMENT, InvalidTransactionId,
			   PGPROC_MAX_CACHED_SUBXIDS, moved, InvalidTransactionId);
	}
}

static void
abort_subxact(Transaction *t)
{
	int			end = t->nsubxids;
	int			kept = below(2) == 0 ? end - 1 : below(end);

	for (int i = kept; i < end; i++)
		FATE(t->subxids[i]).aborted = true;
	t->nsubxids = kept;
	t->nreported = Min(t->nreported, kept);
	if (!recovering)
		MyProc->subxidStatus.count = Min(MyProc->subxidStatus.count, kept);

	for (int repeats = 1 + below(2); repeats > 0; repeats--)
		report(recovering ? XID_EVENT_REPLAY_END : XID_EVENT_SUBXACT_ABORT, t->subxids[kept],
			   end - kept - 1, &t->subxids[kept + 1], t->subxids[end - 1]);
	sc_queue_subxact_callback(SUBXACT_EVENT_ABORT_SUB, 0, 0, NULL);
}

static void
clear_proc(void)
{
	MyProc->xid = InvalidTransactionId;
	MyProc->subxidStatus = (XidCacheStatus)
	{
		0
	};
	sc_queue_after_transaction();
}

static void
end(Transaction *t)
{
	TransactionId xid = t->xid;
	TransactionId latest = t->nsubxids > 0 ? t->subxids[t->nsubxids - 1] : xid;
	bool		commit = below(4) != 0;

	for (int i = -1; i < t->nsubxids; i++)
	{
		Fate	   *fate = &FATE(i < 0 ? xid : t->subxids[i]);

		fate->committed = commit;
		fate->aborted = !commit;
	}
	t->xid = InvalidTransactionId;

	if (recovering)
		report(XID_EVENT_REPLAY_END, xid, t->nsubxids, t->subxids, latest);
	else
		report(XID_EVENT_END, xid, 0, NULL, latest);
	if (MyProc->xid == xid)
		clear_proc();
}

static void
prepare(Transaction *t)
{
	Transaction *prepared = &slots[nbackends + below(nprepared)];

	if (t->hidden || TransactionIdIsValid(prepared->xid))
		return;
	*prepared = *t;
	t->xid = MyProc->xid = InvalidTransactionId;
	report(XID_EVENT_PREPARE, InvalidTransactionId, 0, NULL, InvalidTransactionId);
	clear_proc();
}

/* Let one slot do one thing, unless it is the given backend's. */
static void
take_step(int spared)
{
	int			slot = below(snapcache_max_xids());
	Transaction *t = &slots[slot];
	bool		is_prepared = slot >= nbackends;
	int			choice = below(10);

	if (slot == spared)
		return;

	/* The process after the backends replays, and ends prepared transactions. */
	switch_to(&processes[recovering || is_prepared ? nbackends : slot]);

	if (!TransactionIdIsValid(t->xid))
	{
		if (recovering || !is_prepared)
			begin(t);
	}
	else if (choice < 5 || (is_prepared && !recovering))
	{
		if (below(t->stamina) == 0)
			end(t);
	}
	else if (choice < 8)
	{
		for (int n = below(burst + 1); n > 0 && t->nsubxids < MAX_SUBXIDS; n--)
			begin_subxact(t);
	}
	else if (choice < 9 && t->nsubxids > 0)
		abort_subxact(t);
	else if (!recovering)
		prepare(t);
	else if (below(20) == 0)
	{
		/* The primary has crashed, and this one is pruned with no outcome. */
		t->xid = InvalidTransactionId;
		report(XID_EVENT_REPLAY_RESET, InvalidTransactionId, 0, NULL, InvalidTransactionId);
	}
}

/* The transactions in the prepared slots survive, in no order. */
static void
promote(void)
{
	switch_to(&processes[nbackends]);
	variables.	latestCompletedXid = next_xid;

	FullTransactionIdRetreat(&variables.latestCompletedXid);
	report(XID_EVENT_RECOVERY_END, InvalidTransactionId, 0, NULL, InvalidTransactionId);

	for (Transaction *t = slots; t < slots + snapcache_max_xids(); t++)
	{
		if (t < slots + nbackends)
			t->xid = InvalidTransactionId;
		if (!TransactionIdIsValid(t->xid))
			continue;
		for (int i = 0; i < t->nsubxids; i++)
			FATE(t->subxids[i]).parent = t->xid;
		report(XID_EVENT_RECOVERED, t->xid,
			   t->nsubxids > PGPROC_MAX_CACHED_SUBXIDS ? -1 : t->nsubxids,
			   t->subxids, InvalidTransactionId);
	}
	recovering = false;

	if (below(2) == 0)
		sc_apply_after_recovery();
	else
		report(XID_EVENT_REPLAY_RESET, InvalidTransactionId, 0, NULL, InvalidTransactionId);
}

#endif							/* HISTORY_H */
