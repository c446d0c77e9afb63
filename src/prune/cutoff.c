/*-------------------------------------------------------------------------
 *
 * cutoff.c
 *	  How far a page may be pruned.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "prune/cutoff.h"

/* Would the blocker of an earlier PageCutoff still lower that? */
bool
sc_is_still_blocked(const PruneHorizon *horizon, const Blocker *blocker, bool (*is_running) (TransactionId xid))
{
	if (blocker->xmax == 0)
		return blocker->xmin >= horizon->oldest && is_running((TransactionId) blocker->xmin);

	for (const PassedRange *range = horizon->ranges; range < horizon->ranges + horizon->nranges; range++)
	{
		if (range->xmin <= blocker->xmin && range->xmax >= blocker->xmax &&
			(range->followed & blocker->followed) == blocker->followed &&
			range->may_lock_keys >= blocker->may_lock_keys)
			return true;
	}
	return false;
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
may_see_any(const PassedRange *range, const UpdatedVersion *versions, int nversions)
{
	for (int i = 0; i < nversions; i++)
	{
		if (versions[i].inserter < range->xmax && versions[i].updater >= range->xmin)
			return true;
	}
	return false;
}

static void
lower(PageCutoff *page, Blocker blocker)
{
	if (blocker.xmin < page->cutoff)
	{
		page->cutoff = blocker.xmin;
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

	for (int i = 0; i < nversions; i++)
	{
		Blocker		updater = {.xmin = versions[i].updater};

		if (!versions[i].committed)
			lower(&page, updater);
	}

	/* Unless a writer has committed, no committed updater is its subxid. */
	for (int i = 0; i < horizon->nwriters; i++)
	{
		if (has_committed((TransactionId) horizon->writers[i]))
			page.cutoff = Min(page.cutoff, horizon->writers[i]);
	}

	for (const PassedRange *range = horizon->ranges; range < horizon->ranges + horizon->nranges; range++)
	{
		Blocker		blocker = *range;

		blocker.followed &= table->bit;
		blocker.may_lock_keys &= table->referenced;
		if (blocker.followed != 0 || blocker.may_lock_keys ||
			(range->xmin < page.cutoff && may_see_any(range, versions, nversions)))
			lower(&page, blocker);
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
