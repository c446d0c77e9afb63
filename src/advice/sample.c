/*-------------------------------------------------------------------------
 *
 * sample.c
 *	  Counting statements, and picking some to measure.
 *
 * A statement is one run of the executor, at any depth and in any process, so
 * a parallel worker accounts for its own part of a plan.  Each process reports
 * its statements, scans and CPU time together, so the three always cover the
 * same work.
 *
 * None of this is done unless sc_sample_is_running().  On a stock server every
 * statement is then looked at.  With the cache at work the scans avoided are in
 * its counters already, and most statements only count down.
 *
 * A sampled statement runs exactly as any other.  We write to nothing of its
 * own, since other extensions act on what they find there.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "storage/ipc.h"

#include "advice/sample.h"
#include "counters.h"
#include "prng.h"
#include "settings.h"
#include "state.h"

/* A backend that is seldom sampled still reports this often. */
#define REPORT_USECS USECS_PER_SEC

/* Statements to pass over before the next sample, and what that stands for */
static int	countdown = 0;
static int	next_weight = 0;

/* What statements_started() will be when the countdown reaches zero */
static uint64 countdown_end = 0;

/* The work since the last report.  Generation 0 is before the first one. */
static uint32 generation = 0;
static uint64 scans = 0;
static uint64 reported_statements = 0;
static double reported_cpu_time = 0;
static uint64 reported_hits = 0;
static TimestampTz reported_at = 0;

QueryDesc  *sc_sampled_query = NULL;

/* More about that one */
static int	sampled_weight = 0;
static uint64 sampled_number = 0;
static uint64 resolved_before_sampled = 0;
static double cpu_time_before_sampled = 0;

static inline uint64
statements_started(void)
{
	return countdown_end - countdown;
}

/*
 * Choose the next statement to sample.  The gaps vary, or they could keep step
 * with the application.  The first may be short, for short connections.
 */
static void
start_countdown(bool first)
{
	uint64		started = statements_started();
	int			mean = (int) pg_atomic_read_u32(&sc_sample_control->interval);

	if (first)
		countdown = (int) pg_prng_uint64_range(sc_prng(), 0, mean - 1);
	else
		countdown = (int) pg_prng_uint64_range(sc_prng(), mean - mean / 2, mean + mean / 2) - 1;
	countdown_end = started + countdown;
	next_weight = mean;
}

static uint64
my_count(SnapcacheCounter counter)
{
	return pg_atomic_read_u64(&sc_counter_slots[MyProcNumber].counts[counter]);
}

static void
begin_work(double cpu_time)
{
	scans = 0;
	reported_statements = statements_started();
	reported_cpu_time = cpu_time;
	reported_hits = my_count(COUNT_SHARED_HITS);
	reported_at = GetCurrentStatementStartTimestamp();
}

static void
report_work(void)
{
	double		now = sc_cpu_time();
	ReportedWork work = {
		.statements = (double) (statements_started() - reported_statements),
		.scans = (double) (scans + my_count(COUNT_SHARED_HITS) - reported_hits),
		.cpu_time = now - reported_cpu_time,
	};

	sc_sample_add_work(generation, &work);
	begin_work(now);
}

static void
report_at_exit(int code, Datum arg)
{
	report_work();
}

static inline bool
was_reset(void)
{
	return generation != pg_atomic_read_u32(&sc_sample_control->generation);
}

/*
 * Start afresh at the first statement, and at the first after a reset or pause.
 */
static void
follow_reset(void)
{
	if (generation == 0)
		on_shmem_exit(report_at_exit, 0);
	generation = pg_atomic_read_u32(&sc_sample_control->generation);
	begin_work(sc_cpu_time());
	start_countdown(true);
}

/*
 * Did it take a scan to get from the last statement's snapshot to this one?
 * The end of an xid raises xmax or shortens an array.  Unlike a look at
 * xactCompletionCount, this is not misled by statements that inherit their
 * snapshot from the transaction or from a caller.  But one that inherits it
 * resolved has more subxids than its caller had.
 */
static inline bool
snapshot_is_new(Snapshot snapshot)
{
	static TransactionId last_xmax = InvalidTransactionId;
	static uint32 last_xcnt = 0;
	static int32 last_subxcnt = 0;
	static bool last_overflowed = false;
	bool		is_new = snapshot->xmax != last_xmax || snapshot->xcnt != last_xcnt ||
		(snapshot->subxcnt != last_subxcnt && snapshot->suboverflowed == last_overflowed);

	last_xmax = snapshot->xmax;
	last_xcnt = snapshot->xcnt;
	last_subxcnt = snapshot->subxcnt;
	last_overflowed = snapshot->suboverflowed;
	return is_new;
}

static bool
may_sample(void)
{
	return snapcache_sample && sc_sample_is_running() &&
		(snapcache_core == NULL || (snapcache_enabled && !*sc_suspended));
}

/*
 * Count a statement that is about to start.  Returns 0, or the weight to pass to
 * sc_sample_after_start().
 */
int
sc_sample_before_start(QueryDesc *query)
{
	int			weight;

	if (was_reset())
		follow_reset();

	if (snapcache_core == NULL)
	{
		if (GetCurrentStatementStartTimestamp() - reported_at > REPORT_USECS)
			report_work();
		if (query->snapshot != InvalidSnapshot && snapshot_is_new(query->snapshot))
			scans++;
	}

	if (--countdown >= 0)
		return 0;

	/* This spares the other statements a look at the clock. */
	sc_sample_stop_if_due();

	weight = next_weight;
	start_countdown(false);
	return weight;
}

void
sc_sample_after_start(QueryDesc *query, int eflags, int weight)
{
	if (may_sample() && (eflags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
	{
		sc_sampled_query = sc_start_counting_rows(query->planstate) ? query : NULL;
		sampled_weight = weight;
		sampled_number = statements_started();
		resolved_before_sampled = my_count(COUNT_RESOLVED);
		cpu_time_before_sampled = sc_cpu_time();
	}
}

/* Measure sc_sampled_query, which is about to be ended. */
void
sc_sample_before_end(QueryDesc *query)
{
	Snapshot	snapshot = query->snapshot;

	sc_sampled_query = NULL;

	/* With no xmin set, our own snapshot would set one. */
	if (may_sample() &&
		snapshot != InvalidSnapshot && snapshot->snapshot_type == SNAPSHOT_MVCC &&
		TransactionIdIsValid(MyProc->xmin) && IsTransactionState())
	{
		double		run_time = sc_cpu_time() - cpu_time_before_sampled;
		double		sample[NUM_MEASURES] = {0};

		if (sc_probe_statement(query, statements_started() == sampled_number,
							   my_count(COUNT_RESOLVED) != resolved_before_sampled, sample))
		{
			SC_INJECTION_POINT("snapcache-sampled", sample);
			sample[MEASURE_RUN_TIME] = run_time;
			sc_sample_add_sample(generation, sampled_weight, sample);
		}
		report_work();
	}
}
