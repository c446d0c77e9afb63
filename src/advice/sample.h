/*-------------------------------------------------------------------------
 *
 * sample.h
 *	  Sampling of the load, for snapcache_advice().
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SAMPLE_H
#define SNAPCACHE_SAMPLE_H

#include "executor/execdesc.h"
#include "port/atomics.h"

#include "advice/stopwatch.h"

/* What one process has done since it last reported.  Times are in seconds. */
typedef struct ReportedWork
{
	double		statements;
	double		scans;			/* made on a stock server, else avoided */
	double		cpu_time;
} ReportedWork;

/* What is measured of a sampled statement */
typedef enum Measure
{
	MEASURE_XIDS,				/* xids and subxids in the snapshot */
	MEASURE_OVERFLOWED,			/* 0 or 1 */
	MEASURE_RESOLVED,			/* 1 if it ran resolved, so not overflowed */
	MEASURE_UNRESOLVABLE,		/* 1 if it has too many subxids for that */
	MEASURE_XID_SPAN,			/* xmax - xmin */
	MEASURE_UNCOUNTED,			/* 1 if track_counts is off, else 0 */

	/* These can be far off in a single sample. */
	MEASURE_SCAN_TIME,			/* one scan of the ProcArray */
	MEASURE_RUN_TIME,			/* the CPU time of the statement's own run */
	MEASURE_COPY_TIME,			/* the copy that takes its place */
	MEASURE_SEARCH_TIME,		/* avoidable searching of the snapshot */
	MEASURE_LOOKUPS,			/* xids looked up in pg_subtrans */
	MEASURE_LOOKUP_TIME,		/* that, were all its pages in memory */
	MEASURE_READ_TIME,			/* reading those that are not */
	MEASURE_RESOLVABLE_TIME,	/* what resolving would save of those two */
} Measure;

#define FIRST_NOISY_MEASURE MEASURE_SCAN_TIME
#define NUM_MEASURES (MEASURE_RESOLVABLE_TIME + 1)

#define NUM_EXTREMES 3

/* One measure over all samples.  A term is a sample's value times its weight. */
typedef struct MeasureTotals
{
	double		sum;			/* of the terms */
	double		sum_squared;	/* of their squares */
	double		sum_weighted;	/* of each term times its weight */
	double		highest[NUM_EXTREMES];	/* terms above zero, descending */
	double		lowest[NUM_EXTREMES];	/* terms below, negated, likewise */
} MeasureTotals;

typedef struct SampleTotals
{
	ReportedWork work;
	int64		samples;
	double		weight;			/* statements that the samples stand for */
	double		weight_squared; /* the sum of the squares of the weights */
	MeasureTotals measures[NUM_MEASURES];
} SampleTotals;

/* Read without a lock for every statement, and seldom written */
typedef struct SampleControl
{
	pg_atomic_uint32 running;
	pg_atomic_uint32 generation;	/* advanced by a start or reset; never
									 * zero */
	pg_atomic_uint32 interval;	/* sample one statement in so many */
} SampleControl;

/* sample.c */

/*
 * The sampled statement.  It may have failed, so only compare the pointer.  A
 * later one at the same address is then measured in its place.
 */
extern QueryDesc *sc_sampled_query;

extern int	sc_sample_before_start(QueryDesc *query);
extern void sc_sample_after_start(QueryDesc *query, int eflags, int weight);
extern void sc_sample_before_end(QueryDesc *query);

/* sample_probe.c */
extern bool sc_probe_statement(QueryDesc *query, bool alone, bool resolved,
							   double sample[NUM_MEASURES]);

/* sample_rows.c */
#define MAX_ROW_XIDS 256

typedef struct RowXids
{
	double		checks;			/* times the statement searched its snapshot */
	int			count;
	TransactionId xids[MAX_ROW_XIDS];	/* some of what it searched for */
} RowXids;

extern Relation sc_counting_relation(PlanState *node);
extern struct PgStat_TableStatus *sc_pending_statistics(Relation rel);
extern bool sc_start_counting_rows(PlanState *plan);
extern void sc_sample_rows(PlanState *plan, bool alone, Snapshot snapshot, RowXids *result);

/* sample_scan.c */
extern void sc_scan_privately(Snapshot snapshot, Stopwatch *watch);

/* sample_totals.c */
extern SampleControl *sc_sample_control;

extern void sc_sample_shmem_request(void);
extern void sc_sample_shmem_init(void);
extern void sc_sample_add_work(uint32 generation, const ReportedWork *work);
extern void sc_sample_add_sample(uint32 generation, double weight,
								 const double sample[NUM_MEASURES]);
extern void sc_sample_read(SampleTotals *result);
extern void sc_sample_stop_if_due(void);
extern bool sc_sample_keep_running(void);
extern void sc_sample_reset(void);

static inline bool
sc_sample_is_running(void)
{
	return pg_atomic_read_u32(&sc_sample_control->running) != 0;
}

#endif							/* SNAPCACHE_SAMPLE_H */
