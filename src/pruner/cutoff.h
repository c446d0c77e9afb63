/*-------------------------------------------------------------------------
 *
 * cutoff.h
 *	  How far a page may be pruned.
 *
 * docs/internals/pruning-design.md has the argument.  Xids are wide here, so that they can
 * be kept for any time and compared as numbers.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_CUTOFF_H
#define SNAPCACHE_PRUNER_CUTOFF_H

#include "hold/verdict.h"
#include "prune/tables.h"

#define MAX_PASSED_RANGES	64
#define MAX_PASSED_HOLDS	256

/* Covers one or more snapshots of the backends that are passed */
typedef struct PassedRange
{
	uint64		xmin;
	uint64		xmax;
	bool		may_lock_keys;	/* as in SlotState */
} PassedRange;

/* Some tables that one of those holds all the same */
typedef struct PassedHold
{
	TableHold	tables;
	const PGPROC *proc;
	uint64		xmin;
} PassedHold;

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
	uint64		standby_xmin;	/* the oldest of standbys' queries, if any */
	uint32		followers;		/* for sc_announce_gap() */
	bool		passes_standby; /* or the slot of one that has gone? */
	bool		awaits_standby; /* does the limit depend on its replay? */
	int			nranges;
	int			nholds;
	int			nwriters;
	PassedRange ranges[MAX_PASSED_RANGES];
	PassedHold	holds[MAX_PASSED_HOLDS];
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
 * Who has lowered a cutoff to xmin: a range; a process that holds the table; or, with
 * neither xmax nor proc, an updater that is running.  With xmin zero it is nobody.
 */
typedef struct Blocker
{
	uint64		xmin;
	uint64		xmax;
	const PGPROC *proc;
	Oid			relid;			/* as in that process's TableHold */
} Blocker;

typedef struct PageCutoff
{
	uint64		cutoff;
	Blocker		blocker;
	uint64		newest_removed; /* the latest updater of all that go, or zero */
	bool		passes_some;	/* is any updater before the cutoff? */
	bool		keeps_some;		/* will an updated version remain? */
} PageCutoff;

extern void sc_add_range(Survey *survey, const PassedRange *range);
extern void sc_add_hold(Survey *survey, const PassedHold *hold);
extern Blocker sc_table_blocker(const Survey *survey, const TableTraits *table);
extern bool sc_is_still_blocked(const Survey *survey, const Blocker *blocker,
								bool (*is_running) (TransactionId xid));
extern Gaps sc_gaps_left(const Survey *survey, const PageCutoff *page, bool only_lockers);
extern PageCutoff sc_page_cutoff(const Survey *survey, const Blocker *of_table,
								 UpdatedVersion *versions, int nversions,
								 bool (*has_committed) (TransactionId xid));

#endif							/* SNAPCACHE_PRUNER_CUTOFF_H */
