/*-------------------------------------------------------------------------
 *
 * xid_clock.c
 *	  How old an xid is.
 *
 * Whoever reads the clock also records the present xmax in it.  Commits do that several
 * times a second; see launch.c.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "hold/xid_clock.h"
#include "settings.h"

#define EARLY_FRACTION 10

/* snapcache.debug_prune_min_age is divided into so many steps. */
#define AGE_STEPS 40

typedef struct PastXmax
{
	TimestampTz time;
	uint64		xmax;
} PastXmax;

typedef struct XidClock
{
	slock_t		mutex;
	PastXmax	past[AGE_STEPS + 2];	/* the newest first */
} XidClock;

static XidClock *xid_clock = NULL;

void
sc_xid_clock_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(XidClock));
}

void
sc_xid_clock_shmem_init(void)
{
	bool		found;

	xid_clock = ShmemInitStruct("snapcache xid clock", sizeof(XidClock), &found);
	if (found)
		return;

	memset(xid_clock, 0, sizeof(XidClock));
	SpinLockInit(&xid_clock->mutex);
}

static uint64
xmax_before(const PastXmax *past, TimestampTz now, int64 usecs)
{
	for (int i = 0; i < lengthof(xid_clock->past); i++)
	{
		if (usecs == 0 || now - past[i].time >= usecs)
			return past[i].xmax;
	}
	return 0;
}

XidAges
sc_read_xid_clock(void)
{
	int64		min_age = snapcache_prune_min_age * INT64CONST(1000);
	PastXmax	past[lengthof(xid_clock->past)];
	XidAges		ages = {.now = GetCurrentTimestamp(),.next = sc_next_wide_xid()};

	/* The lower half can be read without ProcArrayLock. */
	uint64		xmax = sc_widen_xid(ages.next, XidFromFullTransactionId(TransamVariables->latestCompletedXid)) + 1;

	SpinLockAcquire(&xid_clock->mutex);
	if (llabs(ages.now - xid_clock->past[0].time) >= min_age / AGE_STEPS)
	{
		memmove(xid_clock->past + 1, xid_clock->past, sizeof(past) - sizeof(PastXmax));
		xid_clock->past[0].time = ages.now;
		xid_clock->past[0].xmax = xmax;
	}
	memcpy(past, xid_clock->past, sizeof(past));
	SpinLockRelease(&xid_clock->mutex);

	ages.old = xmax_before(past, ages.now, min_age);
	ages.fairly_old = xmax_before(past, ages.now, min_age / EARLY_FRACTION);
	return ages;
}
