/*-------------------------------------------------------------------------
 *
 * sample_totals.c
 *	  The sums, in shared memory, of what all backends have observed.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"
#include "storage/spin.h"

#include "advice/sample.h"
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
	slock_t		mutex;			/* protects totals, and writes to control */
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

	pg_atomic_init_u32(&shared->control.generation, 1);
	pg_atomic_init_u32(&shared->control.interval, FIRST_INTERVAL);
	SpinLockInit(&shared->mutex);
	memset(&shared->totals, 0, sizeof(SampleTotals));
}

/*
 * Add a process's work, unless it began before the last reset.
 */
void
sc_sample_add_work(uint32 generation, const ReportedWork *work)
{
	ReportedWork *total = &shared->totals.work;

	SpinLockAcquire(&shared->mutex);
	if (generation == pg_atomic_read_u32(&shared->control.generation))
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
	if (generation == pg_atomic_read_u32(&shared->control.generation))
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

void
sc_sample_reset(void)
{
	uint32		generation;

	SpinLockAcquire(&shared->mutex);
	generation = pg_atomic_read_u32(&shared->control.generation) + 1;
	pg_atomic_write_u32(&shared->control.generation, Max(generation, 1));
	pg_atomic_write_u32(&shared->control.interval, FIRST_INTERVAL);
	memset(&shared->totals, 0, sizeof(SampleTotals));
	SpinLockRelease(&shared->mutex);
}
