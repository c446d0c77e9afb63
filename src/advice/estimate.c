/*-------------------------------------------------------------------------
 *
 * estimate.c
 *	  From the samples to what each remedy would save.
 *
 * docs/internals/advice.md gives the method and its limits.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "advice/estimate.h"
#include "attach.h"
#include "state.h"

/*
 * An estimate is unsteady if two standard errors come to more than this part
 * of it, and to more than half of a worthwhile saving.
 */
#define STEADY_SHARE 0.25

/*
 * The share of the CPU time that is kept out of a saving.  A statement has its
 * own work to do, but one wild sample must not take the saving away.
 */
#define LEAST_LEFT 0.1
#define MOST_LEFT 0.3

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
robust_mean(const SampleTotals *totals, Measure which)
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
standard_error(const SampleTotals *totals, Measure which)
{
	const MeasureTotals *measure = &totals->measures[which];
	double		mean = measure->sum / totals->weight;
	double		squares = measure->sum_squared - 2 * mean * measure->sum_weighted +
		mean * mean * totals->weight_squared;

	return sqrt(Max(squares, 0)) / totals->weight;
}

/*
 * By what factor must a claim be cut to fit into the CPU time that it is a part
 * of?  The gain in throughput depends on what is left, so a claim must not leave
 * less than its own margin of error.
 */
static double
fit_into(double time, double claim, double margin)
{
	double		most = time - Min(Max(margin, LEAST_LEFT * time), MOST_LEFT * time);

	return claim > most ? most / claim : 1;
}

/*
 * The totals must have some samples, statements and CPU time.
 */
void
sc_estimate(const SampleTotals *totals, Estimate *result)
{
	double	   *mean = result->mean;
	double		stock_time = totals->work.cpu_time / totals->work.statements;
	double		saved[NUM_CAUSES];
	double		all_saved = 0;
	double		row_fit = 1;
	double		fit = 1;
	double		overflow;
	double		row_error;
	double		error;

	for (int i = 0; i < NUM_MEASURES; i++)
		mean[i] = robust_mean(totals, i);
	result->scans = totals->work.scans / totals->work.statements;

	saved[CAUSE_SCANS] = result->scans * Max(mean[MEASURE_SCAN_TIME] - mean[MEASURE_COPY_TIME], 0);
	saved[CAUSE_SEARCHES] = mean[MEASURE_SEARCH_TIME];
	saved[CAUSE_SUBTRANS] = mean[MEASURE_LOOKUP_TIME] + mean[MEASURE_READ_TIME];

	/* The measures tend to rise together, so their errors add up. */
	row_error = standard_error(totals, MEASURE_SEARCH_TIME) +
		standard_error(totals, MEASURE_LOOKUP_TIME) +
		standard_error(totals, MEASURE_READ_TIME);
	error = row_error + result->scans * (standard_error(totals, MEASURE_SCAN_TIME) +
										 standard_error(totals, MEASURE_COPY_TIME));

	/*
	 * Without the cache, all this work has been done, and its time is in what
	 * we measured.  That for rows is done while a statement runs.
	 */
	if (snapcache_core == NULL)
	{
		double		for_rows = saved[CAUSE_SEARCHES] + saved[CAUSE_SUBTRANS];

		row_fit = fit_into(Min(mean[MEASURE_RUN_TIME], stock_time), for_rows, 2 * row_error);
		fit = fit_into(stock_time, saved[CAUSE_SCANS] + row_fit * for_rows, 2 * error);
		row_fit *= fit;
	}
	result->limited = row_fit < 1;
	saved[CAUSE_SCANS] *= fit;
	saved[CAUSE_SEARCHES] *= row_fit;
	saved[CAUSE_SUBTRANS] *= row_fit;
	overflow = saved[CAUSE_SUBTRANS];

	if (!sc_strategy->speeds_visibility)
		saved[CAUSE_SEARCHES] = saved[CAUSE_SUBTRANS] = 0;

	result->main_cause = CAUSE_SCANS;
	for (int i = 0; i < NUM_CAUSES; i++)
	{
		all_saved += saved[i];
		if (saved[i] > saved[result->main_cause])
			result->main_cause = i;
	}

	if (snapcache_core != NULL)
		stock_time += all_saved;

	result->unsteady = 2 * error > Max(STEADY_SHARE * Max(all_saved, overflow),
									   WORTHWHILE_SAVING / 2 * stock_time);

	result->saving = all_saved / stock_time;
	result->overflow = overflow / stock_time;
	result->subtrans_reads = row_fit * mean[MEASURE_READ_TIME] / stock_time;
	result->resolvable = Min(row_fit * mean[MEASURE_RESOLVABLE_TIME], overflow) / stock_time;
	for (int i = 0; i < NUM_CAUSES; i++)
		result->by_cause[i] = saved[i] / stock_time;
}
