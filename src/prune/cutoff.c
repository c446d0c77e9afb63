/*-------------------------------------------------------------------------
 *
 * cutoff.c
 *	  How far a page may be pruned.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "prune/cutoff.h"

/* A blocker only tells when to look at a page again, so two may be alike. */
static uint64
range_as_blocker(const PassedRange *range)
{
	return range->xmin << 32 ^ range->xmax;
}

static uint64
writers_as_blocker(const PruneHorizon *horizon)
{
	uint64		sum = 1;

	for (int i = 0; i < horizon->nwriters; i++)
		sum += horizon->writers[i];
	return sum;
}

/* Is the blocker of an earlier PageCutoff still there? */
bool
sc_horizon_has_blocker(const PruneHorizon *horizon, uint64 blocker)
{
	for (int i = 0; i < horizon->nranges; i++)
	{
		if (range_as_blocker(&horizon->ranges[i]) == blocker)
			return true;
	}
	return horizon->nwriters > 0 && writers_as_blocker(horizon) == blocker;
}

static uint64
distance(const PassedRange *a, const PassedRange *b)
{
	return Max(a->xmin, b->xmin) - Min(a->xmin, b->xmin) +
		Max(a->xmax, b->xmax) - Min(a->xmax, b->xmax);
}

/* If there is no room, the nearest range grows to cover the new one. */
void
sc_horizon_add_range(PruneHorizon *horizon, const PassedRange *range)
{
	PassedRange *nearest = NULL;

	horizon->oldest = Min(horizon->oldest, range->xmin);
	for (PassedRange *other = horizon->ranges; other < horizon->ranges + horizon->nranges; other++)
	{
		if (nearest == NULL || distance(other, range) < distance(nearest, range))
			nearest = other;
	}

	if (nearest == NULL || (distance(nearest, range) > 0 && horizon->nranges < MAX_PASSED_RANGES))
	{
		horizon->ranges[horizon->nranges++] = *range;
		return;
	}
	nearest->xmin = Min(nearest->xmin, range->xmin);
	nearest->xmax = Max(nearest->xmax, range->xmax);
	nearest->followed |= range->followed;
	nearest->may_lock_keys |= range->may_lock_keys;
}

static bool
needs_page(const PassedRange *range, const TableTraits *table,
		   const UpdatedVersion *versions, int nversions)
{
	if ((range->followed & table->bit) != 0 || (range->may_lock_keys && table->referenced))
		return true;

	for (int i = 0; i < nversions; i++)
	{
		if (versions[i].inserter < range->xmax && versions[i].updater >= range->xmin)
			return true;
	}
	return false;
}

static void
lower(PageCutoff *page, uint64 xid, uint64 blocker)
{
	if (xid < page->cutoff)
	{
		page->cutoff = xid;
		page->blocker = blocker;
	}
}

/*
 * The cutoff for a page that has these versions, and that can't change until
 * it has been pruned.  Their updaters may commit at any time.
 */
PageCutoff
sc_page_cutoff(const PruneHorizon *horizon, const TableTraits *table,
			   const UpdatedVersion *versions, int nversions,
			   bool (*has_committed) (TransactionId xid))
{
	PageCutoff	page = {.cutoff = horizon->limit};
	uint64		writers = writers_as_blocker(horizon);

	for (int i = 0; i < nversions; i++)
	{
		if (!versions[i].committed)
			lower(&page, versions[i].updater, writers);
	}

	/* Unless a writer has committed, no committed updater is its subxid. */
	for (int i = 0; i < horizon->nwriters; i++)
	{
		if (has_committed((TransactionId) horizon->writers[i]))
			lower(&page, horizon->writers[i], writers);
	}

	for (const PassedRange *range = horizon->ranges; range < horizon->ranges + horizon->nranges; range++)
	{
		if (range->xmin < page.cutoff && needs_page(range, table, versions, nversions))
			lower(&page, range->xmin, range_as_blocker(range));
	}

	for (int i = 0; i < nversions; i++)
	{
		if (versions[i].updater < page.cutoff)
			page.newest_removed = Max(page.newest_removed, versions[i].updater);
		else
			page.keeps_some = true;
	}
	return page;
}

/* Could a passed snapshot have followed a chain through a version that goes? */
bool
sc_leaves_gap(const PruneHorizon *horizon, const PageCutoff *page)
{
	for (int i = 0; i < horizon->nranges; i++)
	{
		if (page->newest_removed >= horizon->ranges[i].xmin)
			return true;
	}
	return false;
}
