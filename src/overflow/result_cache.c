/*-------------------------------------------------------------------------
 *
 * result_cache.c
 *	  A backend's memory of the snapshots that it has resolved.
 *
 * Most statements have the same snapshot as the one before.  A cursor or a
 * REPEATABLE READ transaction comes back to an old one, which the parent list
 * may no longer serve.  So a few results are remembered, in a fixed space.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "overflow/result_cache.h"
#include "side_work.h"
#include "wide_xid.h"

#define NUM_RESOLUTIONS 8

/*
 * How many statements to pass over after a failure that is likely to repeat.
 * The number doubles each time that it does, since an attempt can cost more
 * than several short statements.
 */
#define MIN_BACKOFF 64
#define MAX_BACKOFF 1024

typedef struct Attempt
{
	Snapshot	snapshot;
	int			effort;
	Resolution *resolution;
} Attempt;

static Resolution resolutions[NUM_RESOLUTIONS];

/* The backoff ends early when the oldest transaction does. */
static int	backoff = 0;
static int	backoff_length = 0; /* 0 unless the last attempt began a backoff */
static TransactionId backoff_xmin;
static ResolveOutcome backoff_outcome;

static Resolution *
recall(Snapshot snapshot)
{
	uint64		xmax = sc_widen_xid(sc_next_wide_xid(), snapshot->xmax);
	int			count;
	const TransactionId *xids = sc_running_xids(snapshot, &count);

	for (Resolution *r = resolutions; r < resolutions + NUM_RESOLUTIONS; r++)
	{
		if (r->xmax == xmax && r->xmin == snapshot->xmin && r->nrunning == count &&
			r->in_recovery == snapshot->takenDuringRecovery &&
			(count == 0 || memcmp(r->running, xids, count * sizeof(TransactionId)) == 0))
			return r;
	}
	return NULL;
}

/* One that may be overwritten, or NULL */
static Resolution *
choose_victim(void)
{
	Resolution *victim = NULL;

	for (Resolution *r = resolutions; r < resolutions + NUM_RESOLUTIONS; r++)
	{
		if (r->pins > 0)
			continue;
		victim = r;
		if (!r->kept)
			break;
	}
	return victim;
}

/* Runs as side work */
static void
resolve(void *arg)
{
	Snapshot	snapshot = ((Attempt *) arg)->snapshot;
	Resolution *r = ((Attempt *) arg)->resolution;
	const TransactionId *xids = sc_running_xids(snapshot, &r->nrunning);

	r->xmax = 0;
	if (r->running == NULL)
	{
		r->running = MemoryContextAlloc(TopMemoryContext, sizeof(TransactionId) *
										(2 * SC_RESOLVE_MAX_RUNNING + SC_RESOLVE_LIMIT));
		r->subxip = r->running + SC_RESOLVE_MAX_RUNNING;
	}

	r->outcome = sc_list_subxids(snapshot, ((Attempt *) arg)->effort, r->subxip, &r->subxcnt);
	if (r->outcome != RESOLVE_DONE && r->outcome != RESOLVE_TOO_OLD)
		return;

	r->xmax = sc_widen_xid(sc_next_wide_xid(), snapshot->xmax);
	r->xmin = snapshot->xmin;
	r->in_recovery = snapshot->takenDuringRecovery;
	if (r->nrunning > 0)
		memcpy(r->running, xids, r->nrunning * sizeof(TransactionId));
}

static void
set_backoff(Snapshot snapshot, ResolveOutcome outcome)
{
	if (outcome != RESOLVE_TOO_MANY && outcome != RESOLVE_FAILED)
		backoff_length = 0;
	else if (backoff_length == 0 || backoff_xmin != snapshot->xmin)
		backoff_length = MIN_BACKOFF;
	else
		backoff_length = Min(2 * backoff_length, MAX_BACKOFF);

	backoff = backoff_length;
	backoff_xmin = snapshot->xmin;
	backoff_outcome = outcome;
}

static void
stop_keeping(void *resolution)
{
	((Resolution *) resolution)->kept = false;
}

/*
 * Resolve an overflowed snapshot.  If that is done, *result is good until the
 * next call, or for as long as it is pinned.
 *
 * At most "effort" new xids are read for it.
 *
 * If the snapshot will come back, pass the memory context that lasts as long.
 */
ResolveOutcome
sc_find_resolution(Snapshot snapshot, int effort, MemoryContext keeper, Resolution **result)
{
	Resolution *r = recall(snapshot);

	if (r == NULL)
	{
		Attempt		attempt = {snapshot, effort};
		ResolveOutcome outcome;
		int			nrunning;

		if (backoff > 0 && backoff_xmin == snapshot->xmin)
		{
			backoff--;
			return backoff_outcome;
		}

		(void) sc_running_xids(snapshot, &nrunning);
		r = attempt.resolution = choose_victim();
		if (r == NULL || nrunning > SC_RESOLVE_MAX_RUNNING)
			return RESOLVE_TOO_MANY;

		outcome = sc_side_work(resolve, &attempt) ? r->outcome : RESOLVE_FAILED;
		set_backoff(snapshot, outcome);
		if (outcome != RESOLVE_DONE && outcome != RESOLVE_TOO_OLD)
			return outcome;
	}

	if (keeper != NULL && !r->kept)
	{
		r->kept = true;
		r->callback.func = stop_keeping;
		r->callback.arg = r;
		MemoryContextRegisterResetCallback(keeper, &r->callback);
	}

	*result = r;
	return r->outcome;
}
