/*-------------------------------------------------------------------------
 *
 * compose.c
 *	  Putting a standby's report together.
 *
 * It covers this server's backends and slots, and all standbys below it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "replication/walreceiver.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "standby/compose.h"
#include "standby/look.h"
#include "standby/scans.h"

/* How often the culprits are found anew, which takes a copy of pg_stat_activity */
#define CULPRITS_MS 250

/* Replay can wait so long for a scan without harm. */
#define LASTING_SCAN_MS 100

/* Three for those that find no room, and one for the snapshots to come */
#define SPARE_CLAIMS 4

typedef struct Draft
{
	Report	   *report;
	Conditions	conditions;
	const char *own_name;		/* NULL if the culprits are to stay */
} Draft;

static bool
can_merge(const Claim *a, const Claim *b)
{
	return a->database == b->database && a->kind == b->kind && a->reason == b->reason && a->relid == b->relid &&
		a->is_fed_back == b->is_fed_back && (a->newer_than == 0) == (b->newer_than == 0) &&
		(a->kind != CLAIM_RANGE || a->xmax == b->xmax) && TransactionIdIsValid(a->xmin) == TransactionIdIsValid(b->xmin);
}

static bool
merge_claim(Report *report, const Claim *claim)
{
	for (Claim *other = report->claims; other < report->claims + report->header.nclaims; other++)
	{
		if (!can_merge(other, claim))
			continue;
		other->newer_than = Min(other->newer_than, claim->newer_than);
		if (TransactionIdPrecedes(claim->xmin, other->xmin))
			other->xmin = claim->xmin;
		return true;
	}
	return false;
}

/* "claim" is fed back as far as this server.  Without room, it holds all of every database. */
static void
add_claim(Report *report, Claim claim)
{
	claim.is_fed_back &= hot_standby_feedback;
	claim.may_lock_keys = false;
	if (merge_claim(report, &claim))
		return;

	if (report->header.nclaims >= MAX_REPORT_CLAIMS - SPARE_CLAIMS)
	{
		bool		is_scan = claim.reason == HOLD_STANDBY_SCAN;
		Claim		for_all = {
			.xmin = is_scan ? InvalidTransactionId : claim.xmin,
			.kind = is_scan ? CLAIM_TABLE : CLAIM_LIMIT,
			.reason = is_scan ? HOLD_STANDBY_SCAN : HOLD_TOO_MANY,
			.is_fed_back = hot_standby_feedback,
		};

		if (merge_claim(report, &for_all))
			return;
		claim = for_all;
	}
	report->claims[report->header.nclaims++] = claim;
}

static bool
is_worse(const Culprit *a, const Culprit *b)
{
	if ((a->reason != HOLD_NONE) != (b->reason != HOLD_NONE))
		return a->reason != HOLD_NONE;
	return TransactionIdPrecedes(a->xmin, b->xmin);
}

/* Keep the worst of each database, and of those the worst that there is room for. */
static void
add_culprit(Report *report, const Culprit *culprit)
{
	Culprit    *place = NULL;

	for (Culprit *other = report->culprits; other < report->culprits + report->header.nculprits; other++)
	{
		if (other->database == culprit->database)
		{
			place = other;
			break;
		}
		if (report->header.nculprits == MAX_CULPRITS && (place == NULL || is_worse(place, other)))
			place = other;
	}

	if (place == NULL)
		report->culprits[report->header.nculprits++] = *culprit;
	else if (is_worse(culprit, place))
		*place = *culprit;
}

static void
blame(Draft *draft, const Claim *claim, const Holder *backend, const NameData *slot)
{
	Culprit		culprit = {.database = claim->database,.xmin = claim->xmin,.reason = claim->reason};

	if (draft->own_name == NULL)
		return;
	namestrcpy(&culprit.standby, draft->own_name);
	if (slot != NULL)
		culprit.slot = *slot;
	if (backend != NULL)
	{
		culprit.pid = backend->pid;
		culprit.role = backend->role;
		culprit.xmin = backend->xmin;
	}
	add_culprit(draft->report, &culprit);
}

static void
take_backend(VirtualTransactionId vxid, const BackendClaims *backend, const PassedClaims *earlier, void *arg)
{
	Draft	   *draft = arg;
	TimestampTz lasting = draft->conditions.ages.now - LASTING_SCAN_MS * INT64CONST(1000);
	PGPROC	   *leader = backend->holder.proc->lockGroupLeader;
	Oid			relids[MAX_SCANNED_TABLES];
	int			nscans = sc_read_lasting_scans(backend->holder.proc, lasting, relids);
	Claim		scan = {.database = backend->holder.database,.xmin = backend->holder.xmin,.kind = CLAIM_TABLE,.reason = HOLD_STANDBY_SCAN};

	for (int i = 0; i < backend->count + nscans; i++)
	{
		Claim		claim = i < backend->count ? backend->claims[i] : scan;

		if (i >= backend->count)
			claim.relid = relids[i - backend->count];
		if (claim.kind == CLAIM_RANGE && earlier->is_relied_on)
			claim.kind = CLAIM_LIMIT;
		claim.is_fed_back = true;
		add_claim(draft->report, claim);

		/*
		 * We can't tell whether that table is one that the primary would
		 * prune.
		 */
		if (claim.kind == CLAIM_TABLE)
			claim.reason = HOLD_NONE;
		if (leader == NULL || leader == backend->holder.proc)
			blame(draft, &claim, &backend->holder, NULL);
	}
}

static void
hold_by_xmin(Draft *draft, TransactionId xmin, HoldReason reason, const NameData *slot)
{
	Claim		claim = {.xmin = xmin,.kind = CLAIM_LIMIT,.reason = reason,.is_fed_back = true};

	if (!TransactionIdIsValid(xmin))
		return;
	add_claim(draft->report, claim);
	blame(draft, &claim, NULL, slot);
}

static void
take_logical_slots(Draft *draft)
{
	NameData	name;

	hold_by_xmin(draft, sc_oldest_logical_xmin(&name), HOLD_SLOT, &name);
}

static void
take_standby(Draft *draft, const Standby *standby)
{
	const Report *below = standby->report;
	Claim		passed_slot = {.xmin = standby->xmin};

	if (standby->reason != HOLD_NONE)
		hold_by_xmin(draft, standby->xmin, standby->reason, &standby->slot);
	else if (below == NULL && TransactionIdIsValid(standby->xmin))
		blame(draft, &passed_slot, NULL, &standby->slot);
	if (below == NULL)
		return;

	for (int i = 0; i < below->header.nclaims; i++)
		add_claim(draft->report, below->claims[i]);
	for (int i = 0; i < below->header.nculprits && draft->own_name != NULL; i++)
		add_culprit(draft->report, &below->culprits[i]);
}

static void
describe_culprits(Report *report, const char *own_name)
{
	for (int i = 1; report->header.nculprits > 0 && i <= pgstat_fetch_stat_numbackends(); i++)
	{
		const PgBackendStatus *status = &sc_local_beentry(i)->backendStatus;

		for (Culprit *culprit = report->culprits; culprit < report->culprits + report->header.nculprits; culprit++)
		{
			if (culprit->pid != status->st_procpid || culprit->since != 0 ||
				strncmp(NameStr(culprit->standby), own_name, NAMEDATALEN - 1) != 0)
				continue;
			culprit->since = status->st_xact_start_timestamp;
			namestrcpy(&culprit->application, status->st_appname);
			strlcpy(culprit->query, status->st_activity_raw, sizeof(culprit->query));
		}
	}
	pgstat_clear_backend_activity_snapshot();
}

static bool
culprits_are_due(TimestampTz now)
{
	static TimestampTz last = 0;

	if (now >= last && !TimestampDifferenceExceeds(last, now, CULPRITS_MS))
		return false;
	last = now;
	return true;
}

/*
 * Bring the last report up to date, but for its slot and ticket.  Returns false if it
 * must not be sent.
 */
bool
sc_compose_report(Report *report, const char *own_name, bool is_behind)
{
	Draft		draft = {report, sc_read_conditions()};
	Claim		future = {.kind = CLAIM_FLOOR,.reason = is_behind ? HOLD_STANDBY_BEHIND : HOLD_NONE,.is_fed_back = hot_standby_feedback};
	bool		is_complete;
	ListCell   *cell;

	report->header.nclaims = 0;
	report->header.writers = draft.conditions.writers;
	if (culprits_are_due(draft.conditions.ages.now))
	{
		draft.own_name = own_name;
		report->header.nculprits = 0;
	}
	if (!EnableHotStandby)
		return true;

	/* As in sc_survey() */
	take_logical_slots(&draft);
	is_complete = sc_look_at_backends(&draft.conditions, take_backend, &draft, &future.newer_than);
	take_logical_slots(&draft);

	foreach(cell, draft.conditions.standbys)
		take_standby(&draft, lfirst(cell));
	if (draft.own_name != NULL)
		describe_culprits(report, own_name);

	report->claims[report->header.nclaims++] = future;
	if (is_behind)
		blame(&draft, &future, NULL, NULL);

	/*
	 * Whoever delays a standby that has no feedback does not want the primary
	 * to wait for it.
	 */
	if (is_behind && !hot_standby_feedback)
		report->header.nclaims = 0;
	return is_complete;
}
