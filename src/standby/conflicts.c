/*-------------------------------------------------------------------------
 *
 * conflicts.c
 *	  Which queries a removal harms, and waiting for those.
 *
 * This runs in the startup process, in place of ResolveRecoveryConflictWithSnapshot().  It
 * waits for some of the transactions that that would, for no longer, and cancels them in the
 * same way.  What a backend holds for the sake of update chains is no reason to wait:
 * chain_guard.c stops whoever would follow one.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlogrecovery.h"
#include "storage/procarray.h"
#include "storage/standby.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "prune/chain_guard.h"
#include "prune/self_check.h"
#include "standby/conflicts.h"
#include "standby/look.h"

#define FIRST_WAIT_US 200
#define LONGEST_WAIT_US 50000

/* An import is given so long to end, even if replay is late already. */
#define SHORTEST_DOUBT_MS 1000

typedef struct Inquiry
{
	const RemovalNote *note;
	int			ngroups;
	TransactionId horizon;

	/* The rest is of one look. */
	uint64		next_xid;
	uint64		oldest;			/* no xmin is before this */
	uint32		followers;
	Gaps		gaps;
	int			nharmed;
	VirtualTransactionId *harmed;	/* with room for all, and an end mark */
} Inquiry;

static bool
may_see(const Claim *claim, const VersionGroup *group)
{
	if (TransactionIdPrecedes(group->updater, claim->xmin) || group->committed_before <= claim->newer_than)
		return false;
	return claim->kind != CLAIM_RANGE || TransactionIdPrecedes(group->inserter, claim->xmax);
}

/* If so, this adds the gaps that they may meet. */
static bool
are_spared(Inquiry *inquiry, const Claim *claims, int count)
{
	for (const Claim *claim = claims; claim < claims + count; claim++)
	{
		for (int i = 0; i < inquiry->ngroups; i++)
		{
			if (may_see(claim, &inquiry->note->groups[i]))
				return false;
		}
	}

	for (const Claim *claim = claims; claim < claims + count; claim++)
	{
		if (claim->kind != CLAIM_RANGE)
			continue;
		inquiry->gaps.updater = sc_widen_xid(inquiry->next_xid, inquiry->horizon);
		inquiry->gaps.xmax = Max(inquiry->gaps.xmax, sc_widen_xid(inquiry->next_xid, claim->xmax));
	}
	return count > 0;
}

/*
 * One that was passed may since have begun a statement that is not.  What the primary
 * has removed before it heard of that is as harmless as it was.
 */
static void
judge_backend(VirtualTransactionId vxid, const BackendClaims *backend, const PassedClaims *earlier, void *arg)
{
	Inquiry    *inquiry = arg;
	bool		may_follow;

	inquiry->oldest = Min(inquiry->oldest, sc_widen_xid(inquiry->next_xid, backend->holder.xmin));
	if (backend->holder.database != inquiry->note->database || TransactionIdFollows(backend->holder.xmin, inquiry->horizon))
		return;

	/* Only currtid2() follows a chain here, and it publishes that hold first. */
	may_follow = earlier->followers != inquiry->followers && backend->verdict.slot.state.xid_hold != HOLD_NONE;
	if (!are_spared(inquiry, backend->claims, backend->for_snapshots) &&
		(may_follow || !are_spared(inquiry, earlier->claims, earlier->count)))
		inquiry->harmed[inquiry->nharmed++] = vxid;
}

/* Returns true if nobody is harmed, and all who could meet a gap will be warned. */
static bool
inquire(Inquiry *inquiry)
{
	static const Gaps none = {0};
	Conditions	conditions = {.ages = sc_read_xid_clock()};
	XLogRecPtr	moment;
	bool		is_complete;

	inquiry->next_xid = inquiry->oldest = conditions.ages.next;
	inquiry->followers = pg_atomic_read_u32(&sc_backend_events->followers);
	inquiry->gaps = none;
	inquiry->nharmed = 0;
	is_complete = sc_look_at_backends(&conditions, judge_backend, inquiry, &moment);
	SetInvalidVirtualTransactionId(inquiry->harmed[inquiry->nharmed]);

	return is_complete && inquiry->nharmed == 0 &&
		(inquiry->gaps.updater == 0 ||
		 sc_announce_gap(inquiry->note->database, inquiry->note->relid, inquiry->gaps, none, inquiry->followers));
}

static bool
delay_is_over(TimestampTz now)
{
	TimestampTz received;
	bool		from_stream;
	int			delay;

	GetXLogReceiptTime(&received, &from_stream);
	delay = from_stream ? max_standby_streaming_delay : max_standby_archive_delay;
	return delay >= 0 && now >= TimestampTzPlusMilliseconds(received, delay);
}

/* Returns false if it has given up, because an import hides who is harmed. */
static bool
wait_for_harmed(Inquiry *inquiry)
{
	TimestampTz start = GetCurrentTimestamp();
	TimestampTz in_doubt_since = start;
	bool		is_logged = false;
	bool		is_resolved;
	long		pause = FIRST_WAIT_US;

	do
	{
		TimestampTz now = GetCurrentTimestamp();

		/*
		 * A backend that is between two of our hooks is given a moment to say
		 * what it has.
		 */
		for (int i = 0; i < inquiry->nharmed && pause > 16 * FIRST_WAIT_US && delay_is_over(now); i++)
			(void) CancelVirtualTransaction(inquiry->harmed[i], PROCSIG_RECOVERY_CONFLICT_SNAPSHOT);

		if (log_recovery_conflict_waits && !is_logged && TimestampDifferenceExceeds(start, now, DeadlockTimeout))
		{
			LogRecoveryConflict(PROCSIG_RECOVERY_CONFLICT_SNAPSHOT, start, now, inquiry->harmed, true);
			is_logged = true;
		}

		CHECK_FOR_INTERRUPTS();
		pgstat_report_wait_start(WAIT_EVENT_RECOVERY_CONFLICT_SNAPSHOT);
		pg_usleep(pause);
		pgstat_report_wait_end();
		pause = Min(2 * pause, LONGEST_WAIT_US);
		is_resolved = inquire(inquiry);
		if (inquiry->nharmed > 0)
			in_doubt_since = GetCurrentTimestamp();
	} while (!is_resolved && (!TimestampDifferenceExceeds(in_doubt_since, GetCurrentTimestamp(), SHORTEST_DOUBT_MS) ||
							  !delay_is_over(GetCurrentTimestamp())));

	if (is_logged)
		LogRecoveryConflict(PROCSIG_RECOVERY_CONFLICT_SNAPSHOT, start, GetCurrentTimestamp(), NULL, false);
	return is_resolved;
}

static void
sample_removal(const Inquiry *inquiry)
{
	const RemovalNote *note = inquiry->note;
	Removal		removal = {
		note->database, note->relid,
		sc_widen_xid(inquiry->next_xid, note->sample_inserter), sc_widen_xid(inquiry->next_xid, note->sample_updater)
	};

	/*
	 * A snapshot that core would not have waited for sees all up to the
	 * horizon.
	 */
	if (TransactionIdFollows(note->sample_updater, inquiry->horizon))
		return;
	sc_sample_removal(&removal, inquiry->oldest);
	sc_end_sample();
}

/*
 * A record's horizon leaves out each version that its own inserter has updated.  Nobody sees
 * such a version, but it may be the next in the chain of one that is seen.  Returns false if
 * there is no room to say so.
 */
bool
sc_announce_unseen_gaps(const RemovalNote *note, TransactionId updater)
{
	static const Gaps none = {0};
	uint64		next_xid = sc_next_wide_xid();
	Gaps		gaps = {.updater = sc_widen_xid(next_xid, updater),.xmax = next_xid};

	if (!sc_enter_table(note->database, note->relid, 0, GetCurrentTimestamp()))
		return false;
	if (VirtualTransactionIdIsValid(*GetConflictingVirtualXIDs(updater, note->database)))
		(void) sc_announce_gap(note->database, note->relid, gaps, none, 0);
	return true;
}

/*
 * For the record that a note is about.  Returns true when it may be replayed, or false
 * if core must see to its conflicts.
 */
bool
sc_resolve_conflicts(const RemovalNote *note, int ngroups, TransactionId horizon)
{
	static VirtualTransactionId *harmed = NULL;
	Inquiry		inquiry = {note, ngroups, horizon};

	if (!sc_enter_table(note->database, note->relid, 0, GetCurrentTimestamp()))
		return false;
	if (!VirtualTransactionIdIsValid(*GetConflictingVirtualXIDs(horizon, note->database)))
		return true;
	if (sc_why_nothing_is_passed() != HOLD_NONE)
		return false;

	if (harmed == NULL)
		harmed = MemoryContextAlloc(TopMemoryContext, (MaxBackends + 1) * sizeof(VirtualTransactionId));
	inquiry.harmed = harmed;
	if (!inquire(&inquiry) && !wait_for_harmed(&inquiry))
		return false;

	sample_removal(&inquiry);
	return true;
}
