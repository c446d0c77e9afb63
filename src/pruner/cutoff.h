/*-------------------------------------------------------------------------
 *
 * cutoff.h
 *	  How far a page may be pruned.
 *
 * docs/pruning-design.md has the argument.  Xids are wide here, so that they can
 * be kept for any time and compared as numbers.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_CUTOFF_H
#define SNAPCACHE_PRUNER_CUTOFF_H

#include "hold/verdict.h"
#include "prune/tables.h"

#define MAX_PASSED_RANGES	64

/* Covers one or more snapshots of the backends that are passed */
typedef struct PassedRange
{
	uint64		xmin;
	uint64		xmax;
	TableHold	hold;
} PassedRange;

/* This stays valid however old it gets, but only as a whole. */
typedef struct Survey
{
	/*
	 * Every snapshot that no range covers, present or future, sees each xid
	 * below this as ended, but for the writers and their subxids.
	 */
	uint64		limit;
	uint64		oldest;			/* what limit would be if nobody were passed */
	uint64		next_xid;		/* as read after the round has taken its pages */
	uint32		followers;		/* for sc_announce_gap() */
	int			nranges;
	int			nwriters;
	PassedRange ranges[MAX_PASSED_RANGES];
	uint64		writers[MAX_PASSED_WRITERS];
} Survey;

/* A row version whose updater or deleter is not known to have aborted */
typedef struct UpdatedVersion
{
	uint64		inserter;		/* zero if frozen */
	uint64		updater;
	bool		committed;		/* otherwise the updater is running */
	bool		is_single;		/* is it in no HOT chain? */
	bool		goes_alone;		/* output: is it to go, though the cutoff
								 * keeps it? */
} UpdatedVersion;

/*
 * Who has lowered a cutoff to xmin: a range, with those of its fields that matter;
 * or, if xmax is zero, an updater that is running.  With xmin zero it is nobody.
 */
typedef PassedRange Blocker;

typedef struct PageCutoff
{
	uint64		cutoff;
	Blocker		blocker;
	uint64		newest_removed; /* the latest updater of all that go, or zero */
	bool		passes_some;	/* is any updater before the cutoff? */
	bool		keeps_some;		/* will an updated version remain? */
} PageCutoff;

extern void sc_add_range(Survey *survey, const PassedRange *range);
extern bool sc_is_still_blocked(const Survey *survey, const Blocker *blocker,
								bool (*is_running) (TransactionId xid));
extern Gaps sc_gaps_left(const Survey *survey, const PageCutoff *page, bool only_lockers);
extern PageCutoff sc_page_cutoff(const Survey *survey, const TableTraits *table,
								 UpdatedVersion *versions, int nversions,
								 bool (*has_committed) (TransactionId xid));

#endif							/* SNAPCACHE_PRUNER_CUTOFF_H */
