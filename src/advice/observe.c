/*-------------------------------------------------------------------------
 *
 * observe.c
 *	  Executor hooks that count statements and pick some to measure.
 *
 * A statement is one run of the executor, at any depth.  Each backend reports
 * its statements, scans and CPU time together, so the three always cover the
 * same work.
 *
 * On a stock server every statement is looked at.  With the cache at work
 * there are no instructions to spare: the scans avoided are in its counters
 * already, and all that most statements do here is count down.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "storage/ipc.h"

#include "advice/observe.h"
#include "counters.h"
#include "settings.h"
#include "state.h"

/* The mean number of statements between samples, with the cache at work */
#define CACHED_INTERVAL 2048

/* A backend that is seldom sampled still reports this often. */
#define REPORT_USECS USECS_PER_SEC

static ExecutorStart_hook_type next_executor_start = NULL;
static ExecutorEnd_hook_type next_executor_end = NULL;

/* The work since the last report.  Generation 0 is before the first one. */
static uint32 generation = 0;
static uint64 statements = 0;
static uint64 scans = 0;
static double reported_cpu_time = 0;
static uint64 reported_hits = 0;
static TimestampTz reported_at = 0;

/* With the cache at work: statements until the next sample */
static int	countdown = 0;

/* The sampled statement.  It may have failed, so only compare the pointer. */
static QueryDesc *sampled_query = NULL;
static double sampled_weight = 0;

static uint64
my_shared_hits(void)
{
	return pg_atomic_read_u64(&sc_counter_slots[MyProcNumber].counts[COUNT_SHARED_HITS]);
}

static void
begin_work(double cpu_time)
{
	statements = countdown;
	scans = 0;
	reported_cpu_time = cpu_time;
	reported_hits = my_shared_hits();
	reported_at = GetCurrentStatementStartTimestamp();
}

static void
report_work(void)
{
	double		now = sc_cpu_time();
	ObservedWork work = {
		.statements = (double) (statements - countdown),
		.scans = (double) (scans + my_shared_hits() - reported_hits),
		.cpu_time = now - reported_cpu_time,
	};

	sc_observe_add_work(generation, &work);
	begin_work(now);
}

static void
report_at_exit(int code, Datum arg)
{
	report_work();
}

/*
 * Start afresh at the first statement, and at the first after a reset.
 */
static inline void
follow_resets(void)
{
	uint32		current = pg_atomic_read_u32(&sc_observe_control->generation);

	if (likely(generation == current))
		return;
	if (generation == 0)
		on_shmem_exit(report_at_exit, 0);
	generation = current;
	begin_work(sc_cpu_time());
}

/*
 * Have the statement count its rows, for observe_end() to measure it.  Those
 * of parallel workers are added to their leader's.
 */
static void
choose(QueryDesc *query, int eflags, double weight)
{
	if ((eflags & EXEC_FLAG_EXPLAIN_ONLY) != 0 || IsParallelWorker())
		return;

	query->instrument_options |= INSTRUMENT_ROWS;
	sampled_query = query;
	sampled_weight = weight;
}

/*
 * Did it take a scan to get from the last statement's snapshot to this one?
 * The end of an xid raises xmax or shortens an array.  Unlike a look at
 * xactCompletionCount, this is not misled by statements that inherit their
 * snapshot from the transaction or from a caller.
 */
static inline bool
snapshot_is_new(Snapshot snapshot)
{
	static TransactionId last_xmax = InvalidTransactionId;
	static uint32 last_count = 0;
	uint32		count = snapshot->xcnt + snapshot->subxcnt;

	if (snapshot->xmax == last_xmax && count == last_count)
		return false;
	last_xmax = snapshot->xmax;
	last_count = count;
	return true;
}

/*
 * ExecutorStart_hook of a server that we only observe
 */
static void
observe_start(QueryDesc *query, int eflags)
{
	uint32		interval = pg_atomic_read_u32(&sc_observe_control->interval);

	follow_resets();
	if (unlikely(GetCurrentStatementStartTimestamp() - reported_at > REPORT_USECS))
		report_work();

	if (likely(!IsParallelWorker()))
	{
		statements++;
		if (query->snapshot != InvalidSnapshot && snapshot_is_new(query->snapshot))
			scans++;
	}

	if (unlikely(query == sampled_query))
		sampled_query = NULL;
	if (unlikely(pg_prng_uint32(&pg_global_prng_state) % interval == 0))
		choose(query, eflags, interval);

	next_executor_start(query, eflags);
}

static pg_noinline void
countdown_expired(QueryDesc *query, int eflags)
{
	bool		first = (generation == 0);

	countdown = 0;
	follow_resets();
	if (!first && snapcache_enabled && !*sc_suspended)
		choose(query, eflags, CACHED_INTERVAL);

	/* Vary the interval, or it could keep step with the application. */
	countdown = CACHED_INTERVAL / 2 +
		(int) (pg_prng_uint32(&pg_global_prng_state) % CACHED_INTERVAL);
	statements += countdown + 1;

	next_executor_start(query, eflags);
}

/*
 * ExecutorStart_hook of a server that uses the cache
 */
static void
count_down_start(QueryDesc *query, int eflags)
{
	if (unlikely(--countdown < 0))
		countdown_expired(query, eflags);
	else
		next_executor_start(query, eflags);
}

static pg_noinline void
measure_and_end(QueryDesc *query)
{
	Snapshot	snapshot = query->snapshot;

	sampled_query = NULL;

	/* With no xmin set, our own snapshot would set one. */
	if (snapshot != InvalidSnapshot && snapshot->snapshot_type == SNAPSHOT_MVCC &&
		TransactionIdIsValid(MyProc->xmin) && IsTransactionState() &&
		query->planstate->instrument != NULL)
	{
		double		sample[NUM_MEASURES] = {0};

		sc_probe_statement(query, sample);
		sc_observe_add_sample(generation, sampled_weight, sample);
		report_work();
	}

	next_executor_end(query);
}

/*
 * ExecutorEnd_hook
 */
static void
observe_end(QueryDesc *query)
{
	if (unlikely(query == sampled_query))
		measure_and_end(query);
	else
		next_executor_end(query);
}

void
sc_observe_install_hooks(void)
{
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = snapcache_core ? count_down_start : observe_start;
	next_executor_end = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorEnd_hook = observe_end;
}
