/*-------------------------------------------------------------------------
 *
 * advice.c
 *	  snapcache_advice(): from the samples to a verdict.
 *
 * docs/advice.md gives the method and its limits.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "advice/advice.h"
#include "advice/observe.h"
#include "settings.h"
#include "state.h"

#define MIN_SAMPLES 30

/* A smaller saving is hard to tell from the noise of a benchmark. */
#define WORTHWHILE_SAVING 0.05

/* The part of the saving from which a setting is worth a mention */
#define SETTING_SHARE 0.25

/*
 * An estimate is unsteady if two standard errors come to more than this part
 * of it, and to more than half of a worthwhile saving.
 */
#define STEADY_SHARE 0.25

/* The share of samples without row counts that is worth a mention */
#define UNCOUNTED_SHARE 0.1

static const char *const cause_names[NUM_CAUSES] = {
	[CAUSE_SCANS] = "snapshot scans",
	[CAUSE_SEARCHES] = "snapshot searches",
	[CAUSE_SUBTRANS] = "subtransaction overflow",
};

typedef struct Estimate
{
	double		mean[NUM_MEASURES]; /* per statement */
	double		scans;			/* per statement */
	/* These are shares of the CPU time that a stock server takes. */
	double		saving;
	double		by_cause[NUM_CAUSES];
	double		subtrans_reads; /* part of by_cause[CAUSE_SUBTRANS] */
	Cause		main_cause;
	bool		unsteady;
} Estimate;

/* By how much do the extremes exceed the least of them? */
static double
excess(const double extremes[NUM_EXTREMES])
{
	double		result = 0;

	for (int i = 0; i < NUM_EXTREMES - 1; i++)
		result += extremes[i] - extremes[NUM_EXTREMES - 1];
	return result;
}

/*
 * A measure's mean per statement.  A few dear statements may rightly make up
 * most of it, but only if they recur: the most extreme samples count for no
 * more than the next one.
 */
static double
robust_mean(const ObservedTotals *totals, Measure which)
{
	const MeasureTotals *measure = &totals->measures[which];
	double		sum = measure->sum;

	if (which >= FIRST_NOISY_MEASURE)
		sum += excess(measure->lowest) - excess(measure->highest);

	/* Some measures are differences, which noise can take below zero. */
	return Max(sum / totals->weight, 0);
}

/* Of the plain mean, since the extremes may have been right after all */
static double
standard_error(const ObservedTotals *totals, Measure which)
{
	const MeasureTotals *measure = &totals->measures[which];
	double		mean = measure->sum / totals->weight;
	double		squares = measure->sum_squared - 2 * mean * measure->sum_weighted +
		mean * mean * totals->weight_squared;

	return sqrt(Max(squares, 0)) / totals->weight;
}

static void
estimate(const ObservedTotals *totals, Estimate *result)
{
	double	   *mean = result->mean;
	double		stock_time = totals->work.cpu_time / totals->work.statements;
	double		saved[NUM_CAUSES];
	double		all_saved = 0;
	double		error;

	for (int i = 0; i < NUM_MEASURES; i++)
		mean[i] = robust_mean(totals, i);
	result->scans = totals->work.scans / totals->work.statements;

	saved[CAUSE_SCANS] = result->scans * Max(mean[MEASURE_SCAN_TIME] - mean[MEASURE_COPY_TIME], 0);
	saved[CAUSE_SEARCHES] = mean[MEASURE_SEARCH_TIME];
	saved[CAUSE_SUBTRANS] = mean[MEASURE_LOOKUP_TIME] + mean[MEASURE_READ_TIME];

	result->main_cause = CAUSE_SCANS;
	for (int i = 0; i < NUM_CAUSES; i++)
	{
		all_saved += saved[i];
		if (saved[i] > saved[result->main_cause])
			result->main_cause = i;
	}

	if (snapcache_core != NULL)
		stock_time += all_saved;

	/* The measures tend to rise together, so their errors add up. */
	error = result->scans * (standard_error(totals, MEASURE_SCAN_TIME) +
							 standard_error(totals, MEASURE_COPY_TIME)) +
		standard_error(totals, MEASURE_SEARCH_TIME) +
		standard_error(totals, MEASURE_LOOKUP_TIME) +
		standard_error(totals, MEASURE_READ_TIME);
	result->unsteady = 2 * error > Max(STEADY_SHARE * all_saved,
									   WORTHWHILE_SAVING / 2 * stock_time);

	/* Samples that claim more time than was used are not typical. */
	if (all_saved > stock_time)
	{
		result->unsteady = true;
		stock_time = all_saved;
	}

	result->saving = all_saved / stock_time;
	result->subtrans_reads = mean[MEASURE_READ_TIME] / stock_time;
	for (int i = 0; i < NUM_CAUSES; i++)
		result->by_cause[i] = saved[i] / stock_time;
}

/* Why there can be no verdict, or NULL if there can */
static const char *
obstacle(const ObservedTotals *totals)
{
	if (snapcache_core != NULL && *sc_suspended)
		return "Nothing is being saved, because the cache is suspended until the server restarts. The server log has the cause.";
	if (snapcache_core != NULL && !snapcache_enabled)
		return "Nothing is being saved, because snapcache.enabled is off.";
	if (!snapcache_sample)
		return "No statements are being sampled, because snapcache.sample is off.";
	if (totals->samples < MIN_SAMPLES || totals->work.statements <= 0 ||
		totals->work.cpu_time <= 0)
		return psprintf("Too little load has been seen (%d of %d samples), so ask again after more of the usual load.",
						(int) Min(totals->samples, MIN_SAMPLES), MIN_SAMPLES);
	return NULL;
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

/* A clause about subtransaction_buffers, if raising it would do much */
static const char *
describe_setting(const Estimate *e)
{
	double		needed = e->mean[MEASURE_XID_SPAN] * sizeof(TransactionId);

	if (snapcache_core != NULL || needed <= (double) sc_subtrans_buffers() * BLCKSZ ||
		e->subtrans_reads < SETTING_SHARE * e->saving)
		return "";

	/* The span is a mean, and grows for as long as a transaction is open. */
	return psprintf("; raising subtransaction_buffers to %.0fMB would save about %.0f%% with no patch",
					Min(ceil(2 * needed / (1024 * 1024)), 1024), e->subtrans_reads * 100);
}

static const char *
describe(const Estimate *e)
{
	const char *verb = snapcache_core ? "is saving" : "would save";

	if (e->saving < WORTHWHILE_SAVING)
		return psprintf("The cache %s only about %.1f%% of the backends' CPU time, because snapshots cost this load little.",
						verb, e->saving * 100);
	return psprintf("The cache %s about %.0f%% of the backends' CPU time, mostly by not %s%s.",
					verb, e->saving * 100, describe_cause(e), describe_setting(e));
}

/* Sentences to follow the verdict, if it is in doubt */
static const char *
describe_doubts(const Estimate *e)
{
	return psprintf("%s%s",
					e->unsteady ?
					" This estimate is unsteady, so ask again after more of the usual load." : "",
					e->mean[MEASURE_UNCOUNTED] >= UNCOUNTED_SHARE ?
					" It leaves out the cost of reading recently changed rows, because track_counts is off." : "");
}

/*
 * Is the cache worth having under this load?
 */
void
sc_advise(Advice *advice)
{
	ObservedTotals totals;
	Estimate	e = {0};

	sc_observe_read(&totals);
	advice->reason = obstacle(&totals);
	advice->known = (advice->reason == NULL);
	if (advice->known)
	{
		estimate(&totals, &e);
		advice->reason = psprintf("%s%s", describe(&e), describe_doubts(&e));
	}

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
