/*-------------------------------------------------------------------------
 *
 * history.c
 *	  The snapshots of a worker's past rounds.
 *
 * They say which xids a snapshot sees as ended if it is newer than a round or, on a standby,
 * than a position in the WAL.  An earlier round can always stand in for a later one, so fewer
 * are kept the older they are.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/timestamp.h"

#include "pruner/history.h"
#include "wal_end.h"

#define MAX_PAST_ROUNDS 256

/* How long commits may stay unflushed, and so unsent, while a standby holds for them */
#define FLUSH_DELAY_MS 10

/* The oldest comes first. */
static PastRound rounds[MAX_PAST_ROUNDS];
static int	nrounds = 0;

static void
add_if_oldest(PastRound *round, uint64 xid)
{
	int			place = round->count;

	if (round->count < lengthof(round->xids))
		round->count++;
	for (; place > 0 && round->xids[place - 1] > xid; place--)
	{
		if (place < round->count)
			round->xids[place] = round->xids[place - 1];
	}
	if (place < round->count)
		round->xids[place] = xid;
}

/* Drop each that is nearer to the one before it than an eighth of its age. */
static void
thin_out(uint64 present)
{
	int			kept = 1;

	for (int i = 1; i < nrounds; i++)
	{
		if (rounds[i].number - rounds[kept - 1].number >= (present - rounds[i].number) / 8)
			rounds[kept++] = rounds[i];
	}
	nrounds = Min(kept, MAX_PAST_ROUNDS - 1);
}

/* Call this after the round has taken its snapshot. */
const PastRound *
sc_record_round(uint64 number, Snapshot snapshot, uint64 next_xid)
{
	PastRound	round = {.number = number};
	const PastRound *last = &rounds[Max(nrounds - 1, 0)];

	add_if_oldest(&round, sc_widen_xid(next_xid, snapshot->xmax));
	for (uint32 i = 0; i < snapshot->xcnt; i++)
		add_if_oldest(&round, sc_widen_xid(next_xid, snapshot->xip[i]));
	if (last->count == round.count && memcmp(last->xids, round.xids, sizeof(round.xids)) == 0)
		return last;

	if (nrounds == MAX_PAST_ROUNDS)
		thin_out(number);
	round.lsn = sc_end_of_wal();
	rounds[nrounds] = round;
	return &rounds[nrounds++];
}

/* The latest that is not after this one, or NULL */
const PastRound *
sc_round_by_number(uint64 number)
{
	for (int i = nrounds - 1; i >= 0; i--)
	{
		if (rounds[i].number <= number)
			return &rounds[i];
	}
	return NULL;
}

/* Likewise */
const PastRound *
sc_round_by_lsn(XLogRecPtr lsn)
{
	for (int i = nrounds - 1; i >= 0; i--)
	{
		if (rounds[i].lsn <= lsn)
			return &rounds[i];
	}
	return NULL;
}

/* The limit for any snapshot that is newer than a round's, or 0 without one */
uint64
sc_limit_after(const PastRound *round, const Survey *survey)
{
	int			writer = 0;

	for (int i = 0; round != NULL && i < round->count; i++)
	{
		while (writer < survey->nwriters && survey->writers[writer] < round->xids[i])
			writer++;
		if (writer == survey->nwriters || survey->writers[writer] != round->xids[i])
			return round->xids[i];
	}
	return 0;
}

/*
 * The earliest known position that comes after the commits of all updaters up to this
 * one.  That must precede the cutoff of a page.
 */
XLogRecPtr
sc_committed_before(uint64 updater, const Survey *survey)
{
	XLogRecPtr	lsn = PG_UINT64_MAX;

	for (int i = nrounds - 1; i >= 0 && updater < sc_limit_after(&rounds[i], survey); i--)
		lsn = rounds[i].lsn;
	return lsn;
}

/* With synchronous_commit off, or when all is quiet, nobody else would for a while. */
void
sc_flush_for_standbys(TimestampTz now)
{
	static XLogRecPtr awaited = InvalidXLogRecPtr;
	static TimestampTz since = 0;

	if (GetFlushRecPtr(NULL) < awaited)
	{
		if (now >= since && !TimestampDifferenceExceeds(since, now, FLUSH_DELAY_MS))
			return;
		XLogFlush(rounds[nrounds - 1].lsn);
	}
	awaited = rounds[nrounds - 1].lsn;
	since = now;
}
