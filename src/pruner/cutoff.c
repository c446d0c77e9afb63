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
sc_is_still_blocked(const Survey *survey, const Blocker *blocker, bool (*is_running) (TransactionId xid))
{
	if (blocker->proc != NULL)
	{
		for (const PassedHold *hold = survey->holds; hold < survey->holds + survey->nholds; hold++)
		{
			if (hold->proc == blocker->proc && hold->tables.relid == blocker->relid && hold->xmin == blocker->xmin)
				return true;
		}
		return false;
	}

	if (blocker->xmax == 0)
		return blocker->xmin >= survey->oldest && is_running((TransactionId) blocker->xmin);

	for (const PassedRange *range = survey->ranges; range < survey->ranges + survey->nranges; range++)
	{
		if (range->xmin <= blocker->xmin && range->xmax >= blocker->xmax)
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
sc_add_range(Survey *survey, const PassedRange *range)
{
	PassedRange *nearest = NULL;

	survey->oldest = Min(survey->oldest, range->xmin);
	for (PassedRange *other = survey->ranges; other < survey->ranges + survey->nranges; other++)
	{
		if (nearest == NULL || distance(other, range) < distance(nearest, range))
			nearest = other;
	}

	if (nearest == NULL || (distance(nearest, range) > 0 && survey->nranges < MAX_PASSED_RANGES))
	{
		survey->ranges[survey->nranges++] = *range;
		return;
	}
	nearest->xmin = Min(nearest->xmin, range->xmin);
	nearest->xmax = Max(nearest->xmax, range->xmax);
	nearest->may_lock_keys |= range->may_lock_keys;
}

/* If there is no room, it holds all tables. */
void
sc_add_hold(Survey *survey, const PassedHold *hold)
{
	if (survey->nholds < MAX_PASSED_HOLDS)
		survey->holds[survey->nholds++] = *hold;
	else
		survey->limit = Min(survey->limit, hold->xmin);
}

/* The oldest hold on a table, if it has any */
Blocker
sc_table_blocker(const Survey *survey, const TableTraits *table)
{
	Blocker		blocker = {0};

	for (const PassedHold *hold = survey->holds; hold < survey->holds + survey->nholds; hold++)
	{
		if ((blocker.xmin == 0 || hold->xmin < blocker.xmin) && sc_holds_table(&hold->tables, hold->proc, table))
		{
			blocker.xmin = hold->xmin;
			blocker.proc = hold->proc;
			blocker.relid = hold->tables.relid;
		}
	}
	return blocker;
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
table_cutoff(const Survey *survey, const Blocker *of_table, bool (*has_committed) (TransactionId xid))
{
	PageCutoff	page = {.cutoff = survey->limit};

	/* Unless a writer has committed, no committed updater is its subxid. */
	for (int i = 0; i < survey->nwriters; i++)
	{
		if (has_committed((TransactionId) survey->writers[i]))
			page.cutoff = Min(page.cutoff, survey->writers[i]);
	}

	if (of_table->xmin != 0)
		lower(&page, *of_table);
	return page;
}

/*
 * Decide what goes of these versions, which have just been read from a page that
 * can't change until it has been pruned.  Their updaters may commit at any time.
 */
PageCutoff
sc_page_cutoff(const Survey *survey, const Blocker *of_table,
			   UpdatedVersion *versions, int nversions,
			   bool (*has_committed) (TransactionId xid))
{
	PageCutoff	page = table_cutoff(survey, of_table, has_committed);
	uint64		limit = page.cutoff;
	bool		is_held = page.blocker.xmin != 0;
	bool		any_too_new = false;

	for (UpdatedVersion *version = versions; version < versions + nversions; version++)
	{
		Blocker		updater = {.xmin = version->updater};

		if (!version->committed)
			lower(&page, updater);
		version->goes_alone = version->is_single && version->committed && version->updater < limit;

		for (const PassedRange *range = survey->ranges; range < survey->ranges + survey->nranges; range++)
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

/*
 * Which passed snapshots could have followed a chain through a version that goes?
 * All zero if none.
 */
Gaps
sc_gaps_left(const Survey *survey, const PageCutoff *page, bool only_lockers)
{
	Gaps		gaps = {0};

	for (const PassedRange *range = survey->ranges; range < survey->ranges + survey->nranges; range++)
	{
		if (page->newest_removed < range->xmin || (only_lockers && !range->may_lock_keys))
			continue;
		gaps.updater = page->newest_removed;
		gaps.xmax = Max(gaps.xmax, range->xmax);
	}
	return gaps;
}
