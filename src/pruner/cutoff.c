/*-------------------------------------------------------------------------
 *
 * cutoff.c
 *	  How far a page may be pruned.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "pruner/cutoff.h"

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
may_see(const PassedRange *range, const UpdatedVersion *version)
{
	return version->inserter < range->xmax && version->updater >= range->xmin;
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

/* The limit for this table and this moment, whatever a page has */
static PageCutoff
table_cutoff(const PruneHorizon *horizon, const TableTraits *table, bool (*has_committed) (TransactionId xid))
{
	PageCutoff	page = {.cutoff = horizon->limit};

	/* Unless a writer has committed, no committed updater is its subxid. */
	for (int i = 0; i < horizon->nwriters; i++)
	{
		if (has_committed((TransactionId) horizon->writers[i]))
			page.cutoff = Min(page.cutoff, horizon->writers[i]);
	}

	for (const PassedRange *range = horizon->ranges; range < horizon->ranges + horizon->nranges; range++)
	{
		Blocker		follower = *range;

		follower.followed &= table->bit;
		follower.may_lock_keys &= table->referenced;
		if (follower.followed != 0 || follower.may_lock_keys)
			lower(&page, follower);
	}
	return page;
}

/*
 * Decide what goes of these versions, which have just been read from a page that
 * can't change until it has been pruned.  Their updaters may commit at any time.
 */
PageCutoff
sc_page_cutoff(const PruneHorizon *horizon, const TableTraits *table,
			   UpdatedVersion *versions, int nversions,
			   bool (*has_committed) (TransactionId xid))
{
	PageCutoff	page = table_cutoff(horizon, table, has_committed);
	uint64		limit = page.cutoff;
	bool		is_held = page.blocker.xmin != 0;
	bool		any_too_new = false;

	for (UpdatedVersion *version = versions; version < versions + nversions; version++)
	{
		Blocker		updater = {.xmin = version->updater};

		if (!version->committed)
			lower(&page, updater);
		version->goes_alone = version->is_single && version->committed && version->updater < limit;

		for (const PassedRange *range = horizon->ranges; range < horizon->ranges + horizon->nranges; range++)
		{
			Blocker		reader = {.xmin = range->xmin,.xmax = range->xmax};

			if (!may_see(range, version))
				continue;
			lower(&page, reader);
			version->goes_alone = false;
		}
	}

	for (UpdatedVersion *version = versions; version < versions + nversions; version++)
	{
		bool		is_passed = version->updater < page.cutoff;

		version->goes_alone &= !is_passed;
		page.passes_some |= is_passed;
		if (is_passed || version->goes_alone)
			page.newest_removed = Max(page.newest_removed, version->updater);
		else
			page.keeps_some = true;
		any_too_new |= version->is_single && version->updater >= limit;
	}

	/* Those can go soon, whoever blocks the rest. */
	if (any_too_new && !is_held)
		page.blocker.xmin = 0;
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
