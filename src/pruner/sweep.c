/*-------------------------------------------------------------------------
 *
 * sweep.c
 *	  Going through a table whose changed pages are not known.
 *
 * Only a sweep reads from disk, and it does so at autovacuum's pace.  A page that has left
 * the cache is seldom a hot one.  So when several in a row have had nothing to remove, the
 * rest are only sampled until one has.
 *
 * A sweep goes once round the table, from wherever the last one has stopped.  So it gets
 * to every page even if workers take turns.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "storage/buf_internals.h"
#include "utils/memutils.h"

#include "compat.h"
#include "pruner/sweep.h"

/* How many pages a sweep looks at in one round, and how many it may skip */
#define MAX_LOOKS 32
#define MAX_SKIPS 16384

/* After so many pages from disk that had nothing to remove, read one in so many. */
#define MAX_BARREN 16
#define PROBE_INTERVAL 256

/* A table rests for so many times as long as its last sweep took. */
#define REST_FACTOR 4

/* When the cost of the pages that have been read from disk will be paid off */
static TimestampTz paid_at = 0;

/* The answer can be outdated at once. */
bool
sc_page_is_cached(Relation relation, BlockNumber block)
{
	BufferTag	tag;
	uint32		hash;
	bool		is_cached;

	sc_init_buffer_tag(&tag, relation, block);
	hash = BufTableHashCode(&tag);
	LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
	is_cached = BufTableLookup(&tag, hash) >= 0;
	LWLockRelease(BufMappingPartitionLock(hash));

	return is_cached;
}

void
sc_want_sweep(WorkerTable *table, uint64 changed_before)
{
	table->sweep.wanted_for = Max(table->sweep.wanted_for, changed_before);
}

/* What core's own horizon has passed is left to core. */
bool
sc_sweep_is_pending(WorkerTable *table, const Survey *survey)
{
	Sweep	   *sweep = &table->sweep;

	if (sweep->wanted_for <= survey->oldest)
		sweep->wanted_for = 0;
	if (sweep->running_for <= survey->oldest)
		sweep->running_for = 0;
	return sweep->wanted_for != 0 || sweep->running_for != 0;
}

static inline double
cost_delay_usecs(void)
{
	return 1000 * (autovacuum_vac_cost_delay >= 0 ? autovacuum_vac_cost_delay : VacuumCostDelay);
}

static void
prune_from_disk(WorkerTable *table, const Survey *survey, BlockNumber block, TimestampTz now)
{
	static BufferAccessStrategy strategy = NULL;
	int			limit = autovacuum_vac_cost_limit > 0 ? autovacuum_vac_cost_limit : VacuumCostLimit;
	int64		dirtied = pgBufferUsage.shared_blks_dirtied;
	int64		cost;

	if (strategy == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		strategy = GetAccessStrategy(BAS_VACUUM);
		MemoryContextSwitchTo(caller);
	}

	if (sc_prune_in_table(table, survey, block, strategy))
		table->sweep.barren = 0;

	cost = VacuumCostPageMiss + (pgBufferUsage.shared_blks_dirtied - dirtied) * VacuumCostPageDirty;
	paid_at = Max(paid_at, now) + (int64) (cost_delay_usecs() * (double) cost / limit);
}

/* As autovacuum, we may run up one cost limit.  More than a minute means a clock set back. */
static bool
may_read_disk(TimestampTz now)
{
	if (paid_at - now > USECS_PER_MINUTE)
		paid_at = now;
	return (double) (paid_at - now) <= cost_delay_usecs();
}

static void
advance(WorkerTable *table, const Survey *survey, TimestampTz now)
{
	Sweep	   *sweep = &table->sweep;
	Relation	relation = table->open.relation;
	Buffer		map = InvalidBuffer;
	int			looks = 0;

	sweep->left = Min(sweep->left, table->open.nblocks);
	for (int i = 0; i < MAX_SKIPS && looks < MAX_LOOKS && sweep->left > 0; i++, sweep->next++, sweep->left--)
	{
		CHECK_FOR_INTERRUPTS();
		if (sweep->next >= table->open.nblocks)
			sweep->next = 0;
		if (VM_ALL_VISIBLE(relation, sweep->next, &map))
			continue;

		if (sc_page_is_cached(relation, sweep->next))
			(void) sc_prune_in_table(table, survey, sweep->next, NULL);
		else if (!may_read_disk(now))
			break;
		else if (++sweep->barren <= MAX_BARREN || sweep->barren % PROBE_INTERVAL == 0)
			prune_from_disk(table, survey, sweep->next, now);
		else
			continue;
		looks++;
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
}

/* Go on with a pending sweep, for one round.  Returns false if it has to wait. */
bool
sc_sweep_some(WorkerTable *table, const Survey *survey, TimestampTz now)
{
	Sweep	   *sweep = &table->sweep;

	if ((now >= sweep->began && now < sweep->rests_until) || sc_open_table(table, survey, now) != TABLE_OPEN)
		return false;

	if (sweep->running_for == 0)
	{
		sweep->running_for = sweep->wanted_for;
		sweep->wanted_for = sweep->barren = 0;
		sweep->left = table->open.nblocks;
		sweep->began = now;
	}

	advance(table, survey, now);

	if (sweep->left == 0)
	{
		sweep->running_for = 0;
		sweep->rests_until = now + REST_FACTOR * (now - sweep->began);
	}
	return true;
}
