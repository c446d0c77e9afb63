/*-------------------------------------------------------------------------
 *
 * observe_probe.c
 *	  Time what a stock server does for a statement and the cache does not.
 *
 * The work is done once more, on a snapshot that no query uses.  The caller's
 * xmin is set, so taking that snapshot holds nothing back.
 *
 * Short steps are timed by the wall clock, twice, so that losing the CPU in
 * the middle of one does not count.  Those that may sleep get the CPU clock.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <time.h>

#include "access/heapam.h"
#include "portability/instr_time.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "advice/observe.h"
#include "settings.h"
#include "state.h"

/* A scan with cold CPU caches takes at most so many times a repeated one. */
#define MAX_COLD_FACTOR 4

/* Reading through so many xids stands in for the cache's binary search. */
#define BISECTION_XIDS 32

/* So many searches are enough to time one. */
#define TIMED_SEARCHES 32

/* GetSnapshotData() allocates the arrays, once. */
static SnapshotData probe = {.snapshot_type = SNAPSHOT_MVCC};

/* The xids of the last sample that needed pg_subtrans */
static RowXids earlier_rows;

double
sc_cpu_time(void)
{
	struct timespec now = {0};

	(void) clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

static double
seconds_since(instr_time start)
{
	instr_time	now;

	INSTR_TIME_SET_CURRENT(now);
	INSTR_TIME_SUBTRACT(now, start);
	return INSTR_TIME_GET_DOUBLE(now);
}

static double
time_scan(void)
{
	TransactionId save_recent_xmin = RecentXmin;
	instr_time	start;
	double		elapsed;

	Assert(TransactionIdIsValid(MyProc->xmin));

	probe.snapXactCompletionCount = 0;
	INSTR_TIME_SET_CURRENT(start);
	GetSnapshotData(&probe);
	elapsed = seconds_since(start);
	RecentXmin = save_recent_xmin;

	return elapsed;
}

/* Overwrites the probe's arrays, which have room for any snapshot's. */
static double
time_copy(Snapshot snapshot)
{
	instr_time	start;

	INSTR_TIME_SET_CURRENT(start);
	if (snapshot->xcnt > 0)
		memcpy(probe.xip, snapshot->xip, snapshot->xcnt * sizeof(TransactionId));
	if (snapshot->subxcnt > 0 && snapshot->subxip != NULL)
		memcpy(probe.subxip, snapshot->subxip,
			   Min(snapshot->subxcnt, snapcache_max_subxids()) * sizeof(TransactionId));
	return seconds_since(start);
}

static void
check_xids(const TransactionId *xids, int count, Snapshot snapshot)
{
	for (int i = 0; i < count; i++)
		(void) XidInMVCCSnapshot(xids[i], snapshot);
}

/* The time of one check against a snapshot that has not overflowed */
static double
time_search(const RowXids *rows, Snapshot snapshot)
{
	int			count = Min(rows->count, TIMED_SEARCHES);
	double		elapsed[2];

	for (int i = 0; i < 2; i++)
	{
		instr_time	start;

		INSTR_TIME_SET_CURRENT(start);
		check_xids(rows->xids, count, snapshot);
		elapsed[i] = seconds_since(start);
	}

	return Min(elapsed[0], elapsed[1]) / count;
}

/* The same for one that has, less the cost of reading the CPU clock */
static double
time_lookup(const RowXids *rows, Snapshot snapshot)
{
	double		times[3];

	(void) sc_cpu_time();		/* the first call is slower */
	times[0] = sc_cpu_time();
	times[1] = sc_cpu_time();
	check_xids(rows->xids, rows->count, snapshot);
	times[2] = sc_cpu_time();

	return ((times[2] - times[1]) - (times[1] - times[0])) / rows->count;
}

/*
 * The time that one check spends on reading pages of pg_subtrans.  The
 * statement has just brought in the pages that its own xids are on, so try
 * those of an earlier one: they are as likely to be gone as the next one's.
 */
static double
time_subtrans_read(const RowXids *rows, Snapshot snapshot)
{
	double		result = 0;

	if (earlier_rows.count > 0)
	{
		result = time_lookup(&earlier_rows, snapshot);
		result -= time_lookup(&earlier_rows, snapshot);
	}
	earlier_rows = *rows;

	return result;
}

static void
probe_visibility(PlanState *plan, Snapshot snapshot, double sample[NUM_MEASURES])
{
	SnapshotData reduced = *snapshot;
	RowXids		rows;
	double		search_time;

	sc_sample_rows(plan, snapshot, &rows);
	if (rows.count == 0)
		return;

	/* Take away what the cache does, step by step: first pg_subtrans. */
	reduced.suboverflowed = false;
	if (snapshot->suboverflowed && !snapshot->takenDuringRecovery)
		reduced.subxcnt = 0;
	search_time = time_search(&rows, &reduced);

	if (snapshot->suboverflowed)
	{
		sample[MEASURE_LOOKUPS] = rows.checks;
		sample[MEASURE_LOOKUP_TIME] = rows.checks * (time_lookup(&rows, snapshot) - search_time);
		sample[MEASURE_READ_TIME] = rows.checks * time_subtrans_read(&rows, snapshot);
	}

	if (reduced.xcnt + reduced.subxcnt > BISECTION_XIDS)
	{
		reduced.xcnt = Min(reduced.xcnt, BISECTION_XIDS);
		reduced.subxcnt = Min(reduced.subxcnt, BISECTION_XIDS - (int) reduced.xcnt);
		sample[MEASURE_SEARCH_TIME] = rows.checks * (search_time - time_search(&rows, &reduced));
	}
}

static void
probe_stock_path(QueryDesc *query, double sample[NUM_MEASURES])
{
	/* The cache's snapshots aren't the ones that a stock server would have. */
	Snapshot	snapshot = snapcache_core ? &probe : query->snapshot;
	double		first = time_scan();
	double		second = time_scan();

	sample[MEASURE_SCAN_TIME] = Min(first, MAX_COLD_FACTOR * second);
	sample[MEASURE_XIDS] = snapshot->xcnt + snapshot->subxcnt;
	sample[MEASURE_OVERFLOWED] = snapshot->suboverflowed;
	sample[MEASURE_XID_SPAN] = snapshot->xmax - snapshot->xmin;

	/* The rebuild strategy saves scans and nothing else. */
	if (snapcache_strategy == STRATEGY_INCREMENTAL)
		probe_visibility(query->planstate, snapshot, sample);

	first = time_copy(query->snapshot);
	second = time_copy(query->snapshot);
	sample[MEASURE_COPY_TIME] = Min(first, second);
}

/*
 * Fill in the measures of a statement that has run and is about to be ended.
 */
void
sc_probe_statement(QueryDesc *query, double sample[NUM_MEASURES])
{
	bool		save_enabled = snapcache_enabled;

	snapcache_enabled = false;
	PG_TRY();
	{
		probe_stock_path(query, sample);
	}
	PG_FINALLY();
	{
		snapcache_enabled = save_enabled;
	}
	PG_END_TRY();
}
