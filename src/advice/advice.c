/*-------------------------------------------------------------------------
 *
 * advice.c
 *	  snapcache_advice(): a verdict, who is to blame, and what to do first.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "access/xlog.h"
#include "fmgr.h"
#include "lib/stringinfo.h"

#include "advice/activity.h"
#include "advice/advice.h"
#include "advice/holder_advice.h"
#include "overflow/resolve_limits.h"
#include "overflow/room.h"
#include "settings.h"
#include "state.h"

#define MIN_SAMPLES 30

/* The part of the saving from which subtransaction_buffers is worth a mention */
#define SETTING_SHARE 0.25

/* It comes before resolving if it would save this much of what that would. */
#define SETTING_FIRST_SHARE 0.9

/* The share of samples without row counts that is worth a mention */
#define UNCOUNTED_SHARE 0.1

static const char *const cause_names[NUM_CAUSES] = {
	[CAUSE_SCANS] = "snapshot scans",
	[CAUSE_SEARCHES] = "snapshot searches",
	[CAUSE_SUBTRANS] = "subtransaction overflow",
};

/* What can be done about each cause without snapcache */
static const char *const own_remedies[NUM_CAUSES] = {
	[CAUSE_SCANS] = "use fewer connections, by pooling them",
	[CAUSE_SEARCHES] = "keep transactions shorter",
	[CAUSE_SUBTRANS] = "have applications commit before they have written in more than 64 subtransactions",
};

/* Why a patched server's cache is not at work, or NULL */
static const char *
why_cache_is_off(void)
{
	if (snapcache_core != NULL && *sc_suspended)
		return "Nothing is being saved, because the cache is suspended until the server restarts. The server log has the cause.";
	if (snapcache_core != NULL && !snapcache_enabled)
		return "Nothing is being saved, because snapcache.enabled is off.";
	return NULL;
}

/* Why there can be no verdict, or NULL if there can */
static const char *
obstacle(const SampleTotals *totals, bool just_begun)
{
	if (why_cache_is_off() != NULL)
		return why_cache_is_off();
	if (!snapcache_sample)
		return "No statements are being sampled, because snapcache.sample is off.";
	if (totals->samples >= MIN_SAMPLES && totals->work.statements > 0 && totals->work.cpu_time > 0)
		return NULL;
	if (just_begun)
		return "Sampling has just begun, so ask again after ten seconds or more of the usual load to learn what snapshots cost.";
	return psprintf("Too little load has been seen (%d of %d samples), so ask again after more of the usual load.",
					(int) Min(totals->samples, MIN_SAMPLES), MIN_SAMPLES);
}

static const char *
describe_cause(const Estimate *e)
{
	if (e->main_cause == CAUSE_SCANS)
		return psprintf("scanning all connections for a new snapshot, which takes %.1f microseconds",
						e->mean[MEASURE_SCAN_TIME] * 1e6);
	if (e->main_cause == CAUSE_SEARCHES)
		return psprintf("searching snapshots of %.0f transaction IDs for recently changed rows",
						e->mean[MEASURE_XIDS]);
	return psprintf("looking in pg_subtrans, as %.0f%% of snapshots have overflowed",
					e->mean[MEASURE_OVERFLOWED] * 100);
}

/* A saving that the measured CPU time has cut down is only a bound. */
static const char *
about(const Estimate *e)
{
	return e->limited ? "at most" : "about";
}

static void
add_verdict(StringInfo text, const Estimate *e)
{
	const char *saves = snapcache_core ? "The cache is saving" :
		"A server rebuilt with snapcache's patches would save";

	if (e->saving < WORTHWHILE_SAVING)
		appendStringInfo(text, "%s only about %.1f%% of the backends' CPU time, because %s.",
						 saves, e->saving * 100,
						 e->overflow < WORTHWHILE_SAVING ? "snapshots cost this load little" :
						 "snapcache.strategy is rebuild");
	else
		appendStringInfo(text, "%s %s %.0f%% of the backends' CPU time, mostly by not %s.",
						 saves, about(e), e->saving * 100, describe_cause(e));

	if (e->mean[MEASURE_RESOLVED] > 0)
		appendStringInfoString(text, " That is on top of what snapcache.resolve_overflow is saving.");
	if (!SC_HAS_PATCHES && e->saving >= WORTHWHILE_SAVING)
		appendStringInfoString(text, " But there are no patches for PostgreSQL " PG_MAJORVERSION ".");

	if (e->unsteady)
		appendStringInfoString(text, " This estimate is unsteady, so ask again after more of the usual load.");
	if (e->mean[MEASURE_UNCOUNTED] >= UNCOUNTED_SHARE)
		appendStringInfoString(text, " The cost of reading recently changed rows is left out, because track_counts is off.");
}

/* Who has overflowed, or where to look.  Returns whether anybody is known. */
static bool
add_culprit(StringInfo text, const Estimate *e)
{
	bool		seen = e->mean[MEASURE_OVERFLOWED] + e->mean[MEASURE_RESOLVED] > 0;
	char	   *open = sc_describe_culprit();
	char	   *ended = seen || open != NULL ? sc_describe_overflow_counts() : NULL;

	if (open != NULL)
		appendStringInfo(text, " %s", open);
	else if (seen && RecoveryInProgress())
		appendStringInfoString(text, " The transactions that overflow run on the primary: see snapcache_activity and snapcache_overflows there.");
	else if (seen && ended == NULL)
		appendStringInfoString(text, " No overflowed transaction is open now; the server log names those that outlasted snapcache.log_overflow_min_duration.");

	if (ended != NULL)
		appendStringInfo(text, " %s", ended);

	return open != NULL || ended != NULL;
}

/* What raising subtransaction_buffers would save, if that is much.  Returns it. */
static double
add_buffers(StringInfo text, const Estimate *e)
{
	double		needed = e->mean[MEASURE_XID_SPAN] * sizeof(TransactionId);
	double		most = (double) SC_ROOM_MAX_USEFUL_PAGES * BLCKSZ;

	if (needed <= (double) sc_room_pages() * BLCKSZ || needed > most ||
		e->subtrans_reads < SETTING_SHARE * Max(e->saving, e->overflow))
		return 0;

	/* The span is a mean, and grows for as long as a transaction is open. */
	appendStringInfo(text, " With no patch, raising %s to %.0fMB would save %s %.0f%%.",
					 SC_ROOM_SETTING, ceil(Min(2 * needed, most) / (1024 * 1024)),
					 about(e), e->subtrans_reads * 100);
	return e->subtrans_reads;
}

/* Likewise for switching on snapcache.resolve_overflow, or why that is no help */
static double
add_resolving(StringInfo text, const Estimate *e)
{
	if (!snapcache_enabled || *sc_suspended)
		return 0;

	if (e->resolvable < WORTHWHILE_SAVING &&
		e->mean[MEASURE_UNRESOLVABLE] > e->mean[MEASURE_OVERFLOWED] / 2)
		appendStringInfo(text, " There are too many subtransactions for snapcache.resolve_overflow, which lists at most %d.",
						 SC_RESOLVE_LIMIT);
	else if (snapcache_resolve_overflow)
		appendStringInfoString(text, " Although snapcache.resolve_overflow is on, snapshots have stayed overflowed since the last reset: their statements would gain little, or are counted as unresolved in snapcache_stats.");
	else if (RecoveryInProgress())
		appendStringInfo(text, " With no patch, snapcache.resolve_overflow would save up to %.0f%%, if the primary has at most %d subtransactions open.",
						 e->resolvable * 100, SC_RESOLVE_LIMIT);
	else if (e->resolvable < WORTHWHILE_SAVING)
		appendStringInfoString(text, " These statements would gain little from snapcache.resolve_overflow.");
	else
		appendStringInfo(text, " With no patch, snapcache.resolve_overflow would save %s %.0f%%.",
						 about(e), e->resolvable * 100);

	return snapcache_resolve_overflow ? 0 : e->resolvable;
}

/* On a server without the cache: the lesser remedies, and which to try first */
static void
add_steps(StringInfo text, const Estimate *e, bool has_culprit)
{
	bool		overflow_hurts = (e->overflow >= WORTHWHILE_SAVING);
	double		buffers = overflow_hurts ? add_buffers(text, e) : 0;
	double		resolving = overflow_hurts ? add_resolving(text, e) : 0;
	const char *step;

	/* Once resolved, an overflow costs the search of a longer list. */
	bool		resolved_hurts = (e->mean[MEASURE_RESOLVED] > 0 && e->main_cause == CAUSE_SEARCHES);

	if (!overflow_hurts && e->saving < WORTHWHILE_SAVING)
		return;

	/* A setting comes before a change to an application. */
	if (buffers >= WORTHWHILE_SAVING && buffers >= SETTING_FIRST_SHARE * resolving)
		step = "raise " SC_ROOM_SETTING ", and restart";
	else if (resolving >= WORTHWHILE_SAVING)
		step = "set snapcache.resolve_overflow to on, and reload";
	else if (has_culprit && (overflow_hurts || resolved_hurts))
		step = "have that application commit before it has written in more than 64 subtransactions";
	else if (e->saving < WORTHWHILE_SAVING)
		step = own_remedies[CAUSE_SUBTRANS];
	else if (!SC_HAS_PATCHES)
		step = own_remedies[e->main_cause];
	else if (*find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS) != NULL)
		step = "let snapcache use this server's hooks, as the server log explains at each start";
	else
		step = "run a server that was built with the patches that come with snapcache";

	appendStringInfo(text, " The cheapest step is to %s.", step);
}

/*
 * Is the cache worth having under this load?
 */
void
sc_advise(Advice *advice)
{
	SampleTotals totals;
	Estimate	e = {0};
	const char *missing;
	StringInfoData text;
	char	   *holder = sc_advise_on_holders();
	bool		just_begun = sc_sample_keep_running();

	sc_sample_read(&totals);
	missing = obstacle(&totals, just_begun);

	if (missing == NULL)
		sc_estimate(&totals, &e);

	/* Beside a table that is slowed, "snapshots cost little" would mislead. */
	initStringInfo(&text);
	if (holder == NULL || why_cache_is_off() != NULL || Max(e.saving, e.overflow) >= WORTHWHILE_SAVING)
	{
		bool		has_culprit;

		if (missing != NULL)
			appendStringInfoString(&text, missing);
		else
			add_verdict(&text, &e);
		if (missing == NULL && just_begun)
			appendStringInfoString(&text, " Sampling had stopped and has just begun again, so this is about earlier load; snapcache_reset() discards that.");
		has_culprit = add_culprit(&text, &e);
		if (snapcache_core == NULL && (holder == NULL || e.overflow >= WORTHWHILE_SAVING))
			add_steps(&text, &e, has_culprit);
	}
	else if (missing != NULL && just_begun)
		appendStringInfoString(&text, missing);
	if (holder != NULL)
		appendStringInfo(&text, "%s%s", text.len > 0 ? " " : "", holder);

	advice->reason = text.data;

	advice->known = (missing == NULL);
	advice->worthwhile = e.saving >= WORTHWHILE_SAVING;
	advice->saving = e.saving;
	advice->main_cause = advice->worthwhile ? cause_names[e.main_cause] : "none";
	advice->statements = (int64) totals.work.statements;
	advice->samples = totals.samples;
	advice->scans = e.scans;
	advice->scan_microseconds = e.mean[MEASURE_SCAN_TIME] * 1e6;
	advice->snapshot_xids = e.mean[MEASURE_XIDS];
	advice->overflowed_share = e.mean[MEASURE_OVERFLOWED];
	advice->subtrans_lookups = e.mean[MEASURE_LOOKUPS];
	memcpy(advice->by_cause, e.by_cause, sizeof(e.by_cause));
}
