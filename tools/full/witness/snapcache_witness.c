/*-------------------------------------------------------------------------
 *
 * snapcache_witness.c
 *	  Log snapcache's counters when a server stops.
 *
 * PostgreSQL's own suites start and stop servers that we get no chance to
 * query.  Preloaded after snapcache, this leaves proof in their logs that it
 * was in use.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "counters.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static shmem_startup_hook_type prev_shmem_startup_hook = NULL;
static CounterSlot *slots = NULL;
static int	nslots = 0;

static unsigned long long
total(SnapcacheCounter counter)
{
	uint64		sum = 0;

	for (int i = 0; i < nslots; i++)
		sum += pg_atomic_read_u64(&slots[i].counts[counter]);
	return sum;
}

/* Runs in the postmaster, also after a crash or an immediate shutdown. */
static void
report(int code, Datum arg)
{
	elog(LOG, "snapcache witness: %llu local %llu shared %llu verified %llu mismatches",
		 total(COUNT_LOCAL_HITS), total(COUNT_SHARED_HITS),
		 total(COUNT_VERIFIED), total(COUNT_MISMATCHES));
	elog(LOG, "snapcache witness: %llu resolved %llu unresolved %llu failed",
		 total(COUNT_RESOLVED),
		 total(COUNT_UNRESOLVED_TOO_MANY) + total(COUNT_UNRESOLVED_CATCHING_UP) +
		 total(COUNT_UNRESOLVED_TOO_OLD), total(COUNT_UNRESOLVED_FAILED));
}

static void
startup_shmem(void)
{
	bool		found;

	if (prev_shmem_startup_hook)
		prev_shmem_startup_hook();
	if (IsUnderPostmaster || !IsPostmasterEnvironment)
		return;

	/* This raises an error unless the size is that of stats_shmem_size(). */
	nslots = MaxBackends + NUM_AUXILIARY_PROCS;
	slots = ShmemInitStruct("snapcache statistics",
							nslots * sizeof(CounterSlot) +
							sizeof(TimestampTz) + NUM_COUNTERS * sizeof(uint64),
							&found);
	if (!found)
		elog(FATAL, "snapcache_witness must be preloaded after snapcache");

	elog(LOG, "snapcache witness is present");
	on_shmem_exit(report, 0);
}

void
_PG_init(void)
{
	prev_shmem_startup_hook = shmem_startup_hook;
	shmem_startup_hook = startup_shmem;
}
