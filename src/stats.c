/*-------------------------------------------------------------------------
 *
 * stats.c
 *	  Counters, and the SQL functions that read and reset them.
 *
 * Each PGPROC has counters on cache lines of their own, which only ever grow.
 * They pass to the next process that gets the PGPROC, so an exit loses
 * nothing.  A reset records the sums as the new zero, and so never races with
 * an increment.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "entry.h"
#include "observe.h"
#include "stats.h"

#define STATS_TRANCHE "SnapcacheStats"
#define STATS_COLUMNS 17

/* Protected by stats_lock */
typedef struct Baseline
{
	TimestampTz reset_time;
	uint64		counts[NUM_COUNTERS];
} Baseline;

CounterSlot *sc_counter_slots = NULL;

static Baseline *baseline = NULL;
static LWLock *stats_lock = NULL;

PG_FUNCTION_INFO_V1(snapcache_stats);
PG_FUNCTION_INFO_V1(snapcache_reset);

static int
slot_count(void)
{
	return MaxBackends + NUM_AUXILIARY_PROCS;
}

static Size
stats_shmem_size(void)
{
	return add_size(mul_size(slot_count(), sizeof(CounterSlot)), sizeof(Baseline));
}

void
sc_stats_shmem_request(void)
{
	RequestAddinShmemSpace(stats_shmem_size());
	RequestNamedLWLockTranche(STATS_TRANCHE, 1);
}

void
sc_stats_shmem_init(void)
{
	bool		found;

	sc_counter_slots = ShmemInitStruct("snapcache statistics",
									   stats_shmem_size(), &found);
	baseline = (Baseline *) (sc_counter_slots + slot_count());
	stats_lock = &GetNamedLWLockTranche(STATS_TRANCHE)->lock;

	if (found)
		return;

	for (int slot = 0; slot < slot_count(); slot++)
		for (int i = 0; i < NUM_COUNTERS; i++)
			pg_atomic_init_u64(&sc_counter_slots[slot].counts[i], 0);
	memset(baseline, 0, sizeof(Baseline));
	baseline->reset_time = GetCurrentTimestamp();
}

static void
sum_slots(uint64 counts[NUM_COUNTERS])
{
	memset(counts, 0, NUM_COUNTERS * sizeof(uint64));
	for (int slot = 0; slot < slot_count(); slot++)
		for (int i = 0; i < NUM_COUNTERS; i++)
			counts[i] += pg_atomic_read_u64(&sc_counter_slots[slot].counts[i]);
}

/*
 * Fetch the counts since the last reset, and return the time of that.
 */
TimestampTz
sc_stats_read(uint64 counts[NUM_COUNTERS])
{
	TimestampTz reset_time;

	LWLockAcquire(stats_lock, LW_SHARED);
	sum_slots(counts);
	for (int i = 0; i < NUM_COUNTERS; i++)
		counts[i] -= baseline->counts[i];
	reset_time = baseline->reset_time;
	LWLockRelease(stats_lock);

	return reset_time;
}

static const char *
state_name(void)
{
	if (snapcache_core == NULL)
		return "observing";
	if (*sc_suspended)
		return "suspended";
	return snapcache_enabled ? "active" : "disabled";
}

/*
 * SQL function: the state and the counters
 */
Datum
snapcache_stats(PG_FUNCTION_ARGS)
{
	uint64		counts[NUM_COUNTERS];
	uint64		hits;
	uint64		served;
	TimestampTz reset_time;
	TupleDesc	tupdesc;
	Datum		values[STATS_COLUMNS];
	bool		nulls[STATS_COLUMNS] = {0};
	int			n = 0;

	snapcache_require_preload();
	if (get_call_result_type(fcinfo, NULL, &tupdesc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	reset_time = sc_stats_read(counts);
	hits = counts[COUNT_LOCAL_HITS] + counts[COUNT_SHARED_HITS];
	served = hits + counts[COUNT_MISSES];

	values[n++] = CStringGetTextDatum(state_name());
	values[n++] = UInt64GetDatum(hits);
	values[n++] = UInt64GetDatum(counts[COUNT_LOCAL_HITS]);
	values[n++] = UInt64GetDatum(counts[COUNT_SHARED_HITS]);
	values[n++] = UInt64GetDatum(counts[COUNT_MISSES]);
	values[n++] = UInt64GetDatum(counts[COUNT_WAITS]);
	values[n++] = UInt64GetDatum(counts[COUNT_INVALIDATIONS]);
	values[n++] = UInt64GetDatum(counts[COUNT_VERIFIED]);
	values[n++] = UInt64GetDatum(counts[COUNT_MISMATCHES]);
	nulls[n] = (served == 0);
	values[n++] = Float8GetDatum((double) hits / (double) Max(served, 1));
	values[n++] = TimestampTzGetDatum(reset_time);
	values[n++] = CStringGetTextDatum(snapcache_strategy == STRATEGY_REBUILD ?
									  "rebuild" : "incremental");
	values[n++] = UInt64GetDatum(counts[COUNT_FALLBACKS_LOCKED]);
	values[n++] = UInt64GetDatum(counts[COUNT_FALLBACKS_PROMOTION]);
	values[n++] = UInt64GetDatum(counts[COUNT_FALLBACKS_UNLISTED]);
	values[n++] = UInt64GetDatum(counts[COUNT_FALLBACKS_SUBTRANS]);
	values[n++] = UInt64GetDatum(counts[COUNT_SUBTRANS_MAP_HITS]);
	Assert(n == STATS_COLUMNS);

	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(tupdesc, values, nulls)));
}

/*
 * SQL function: zero the counters
 */
Datum
snapcache_reset(PG_FUNCTION_ARGS)
{
	TimestampTz now = GetCurrentTimestamp();

	snapcache_require_preload();

	LWLockAcquire(stats_lock, LW_EXCLUSIVE);
	sum_slots(baseline->counts);
	baseline->reset_time = now;
	LWLockRelease(stats_lock);

	sc_observe_reset();

	PG_RETURN_TIMESTAMPTZ(now);
}
