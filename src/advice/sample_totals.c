/*-------------------------------------------------------------------------
 *
 * sample_totals.c
 *	  The sums, in shared memory, of what all backends have observed.
 *
 * The sampler is off until somebody asks for it, and stops an hour after the last
 * did.  The sums stay until a reset.  Each start begins a new generation, so that
 * no backend reports the CPU time of a pause, whose statements it did not count.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

#include "advice/sample.h"
#include "settings.h"
#include "state.h"

/*
 * Sampling starts out dense, so that a light load gets an answer soon, and
 * thins out by one step for every STATEMENTS_PER_STEP statements seen.  It ends
 * up thinner with the cache at work, when nobody is waiting for the answer.
 */
#define FIRST_INTERVAL		4
#define LAST_INTERVAL		(snapcache_core ? 2048 : 512)
#define STATEMENTS_PER_STEP 32

typedef struct SampleShmem
{
	union
	{
		SampleControl control;
		char		control_pad[PG_CACHE_LINE_SIZE];
	};
	slock_t		mutex;			/* protects the rest, and writes to control */
	TimestampTz asked_at;
	SampleTotals totals;
} SampleShmem;

SampleControl *sc_sample_control = NULL;

static SampleShmem *shared = NULL;

void
sc_sample_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(SampleShmem));
}

void
sc_sample_shmem_init(void)
{
	bool		found;

	shared = ShmemInitStruct("snapcache samples", sizeof(SampleShmem), &found);
	sc_sample_control = &shared->control;

	if (found)
		return;

	pg_atomic_init_u32(&shared->control.running, false);
	pg_atomic_init_u32(&shared->control.generation, 1);
	pg_atomic_init_u32(&shared->control.interval, FIRST_INTERVAL);
	SpinLockInit(&shared->mutex);
	shared->asked_at = 0;
	memset(&shared->totals, 0, sizeof(SampleTotals));
}

/* Caller holds the mutex. */
static inline bool
is_current(uint32 generation)
{
	return sc_sample_is_running() && generation == pg_atomic_read_u32(&shared->control.generation);
}

/*
 * Add a process's work, unless it began before the last reset or pause.
 */
void
sc_sample_add_work(uint32 generation, const ReportedWork *work)
{
	ReportedWork *total = &shared->totals.work;

	SpinLockAcquire(&shared->mutex);
	if (is_current(generation))
	{
		uint32		interval;

		total->statements += work->statements;
		total->scans += work->scans;
		total->cpu_time += work->cpu_time;

		interval = (uint32) Min(FIRST_INTERVAL + total->statements / STATEMENTS_PER_STEP,
								LAST_INTERVAL);
		if (interval != pg_atomic_read_u32(&shared->control.interval))
			pg_atomic_write_u32(&shared->control.interval, interval);
	}
	SpinLockRelease(&shared->mutex);
}

/* Insert a value into a descending list, of which the last one drops out. */
static inline void
note_extreme(double extremes[NUM_EXTREMES], double value)
{
	for (int i = NUM_EXTREMES - 1; i >= 0 && value > extremes[i]; i--)
	{
		if (i < NUM_EXTREMES - 1)
			extremes[i + 1] = extremes[i];
		extremes[i] = value;
	}
}

/*
 * Add a sample that stands for "weight" statements, unless it too is older.
 */
void
sc_sample_add_sample(uint32 generation, double weight,
					 const double sample[NUM_MEASURES])
{
	SpinLockAcquire(&shared->mutex);
	if (is_current(generation))
	{
		shared->totals.samples++;
		shared->totals.weight += weight;
		shared->totals.weight_squared += weight * weight;
		for (int i = 0; i < NUM_MEASURES; i++)
		{
			MeasureTotals *measure = &shared->totals.measures[i];
			double		term = weight * sample[i];

			measure->sum += term;
			measure->sum_squared += term * term;
			measure->sum_weighted += term * weight;
			note_extreme(measure->highest, term);
			note_extreme(measure->lowest, -term);
		}
	}
	SpinLockRelease(&shared->mutex);
}

void
sc_sample_read(SampleTotals *result)
{
	SpinLockAcquire(&shared->mutex);
	*result = shared->totals;
	SpinLockRelease(&shared->mutex);
}

/*
 * The clock may have been set back, or another backend may have asked since we
 * read it.  Caller holds the mutex.
 */
static inline bool
time_is_up(TimestampTz now)
{
	return Max(now - shared->asked_at, shared->asked_at - now) >=
		snapcache_sample_duration * USECS_PER_SEC;
}

/* Caller holds the mutex. */
static void
start_generation(void)
{
	uint32		generation = pg_atomic_read_u32(&shared->control.generation) + 1;

	pg_atomic_write_u32(&shared->control.generation, Max(generation, 1));
	pg_atomic_write_u32(&shared->control.running, true);
}

void
sc_sample_stop_if_due(void)
{
	TimestampTz now = GetCurrentTimestamp();

	SpinLockAcquire(&shared->mutex);
	if (time_is_up(now))
		pg_atomic_write_u32(&shared->control.running, false);
	SpinLockRelease(&shared->mutex);
}

/*
 * Have the sampler run for an hour from now.  Returns whether it was off.
 */
bool
sc_sample_keep_running(void)
{
	TimestampTz now = GetCurrentTimestamp();
	bool		was_off;

	SpinLockAcquire(&shared->mutex);
	was_off = !sc_sample_is_running() || time_is_up(now);
	if (was_off)
		start_generation();
	shared->asked_at = now;
	SpinLockRelease(&shared->mutex);

	return was_off;
}

/*
 * The same, but from nothing.
 */
void
sc_sample_reset(void)
{
	TimestampTz now = GetCurrentTimestamp();

	SpinLockAcquire(&shared->mutex);
	pg_atomic_write_u32(&shared->control.interval, FIRST_INTERVAL);
	memset(&shared->totals, 0, sizeof(SampleTotals));
	start_generation();
	shared->asked_at = now;
	SpinLockRelease(&shared->mutex);
}
