/*-------------------------------------------------------------------------
 *
 * counters.c
 *	  The counters behind snapcache_stats.
 *
 * Each PGPROC has counters on cache lines of their own, which only ever grow.
 * They pass to the next process that gets the PGPROC, so an exit loses
 * nothing.  A reset records the sums as the new zero, and so never races with
 * an increment.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "counters.h"

#define STATS_TRANCHE "SnapcacheStats"

/* Protected by stats_lock */
typedef struct Baseline
{
	TimestampTz reset_time;
	uint64		counts[NUM_COUNTERS];
} Baseline;

CounterSlot *sc_counter_slots = NULL;

static Baseline *baseline = NULL;
static LWLock *stats_lock = NULL;

static Size
stats_shmem_size(void)
{
	return add_size(mul_size(snapcache_max_procs(), sizeof(CounterSlot)), sizeof(Baseline));
}

void
sc_counters_shmem_request(void)
{
	RequestAddinShmemSpace(stats_shmem_size());
	sc_request_named_lock(STATS_TRANCHE);
}

void
sc_counters_shmem_init(void)
{
	bool		found;

	sc_counter_slots = ShmemInitStruct("snapcache statistics",
									   stats_shmem_size(), &found);
	baseline = (Baseline *) (sc_counter_slots + snapcache_max_procs());
	stats_lock = sc_named_lock(STATS_TRANCHE);

	if (found)
		return;

	for (int slot = 0; slot < snapcache_max_procs(); slot++)
		for (int i = 0; i < NUM_COUNTERS; i++)
			pg_atomic_init_u64(&sc_counter_slots[slot].counts[i], 0);
	memset(baseline, 0, sizeof(Baseline));
	baseline->reset_time = GetCurrentTimestamp();
}

static void
sum_slots(uint64 counts[NUM_COUNTERS])
{
	memset(counts, 0, NUM_COUNTERS * sizeof(uint64));
	for (int slot = 0; slot < snapcache_max_procs(); slot++)
		for (int i = 0; i < NUM_COUNTERS; i++)
			counts[i] += pg_atomic_read_u64(&sc_counter_slots[slot].counts[i]);
}

/*
 * Fetch the counts since the last reset, and return the time of that.
 */
TimestampTz
sc_counters_read(uint64 counts[NUM_COUNTERS])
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

/*
 * Zero the counters, and return the time.
 */
TimestampTz
sc_counters_reset(void)
{
	TimestampTz now = GetCurrentTimestamp();

	LWLockAcquire(stats_lock, LW_EXCLUSIVE);
	sum_slots(baseline->counts);
	baseline->reset_time = now;
	LWLockRelease(stats_lock);

	return now;
}
