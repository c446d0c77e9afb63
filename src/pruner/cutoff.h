/*-------------------------------------------------------------------------
 *
 * cutoff.h
 *	  How far a page may be pruned.
 *
 * docs/pruning-design.md has the argument.  Xids are 64-bit here, so that they can
 * be kept for any time and compared as numbers.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_CUTOFF_H
#define SNAPCACHE_PRUNER_CUTOFF_H

#include "access/transam.h"

#define MAX_PASSED_RANGES	64
#define MAX_PASSED_WRITERS	32

/* Covers one or more snapshots of the backends that are passed */
typedef struct PassedRange
{
	uint64		xmin;
	uint64		xmax;
	uint64		followed;		/* tables whose chains a cursor may follow */
	bool		may_lock_keys;	/* may it check a foreign key? */
} PassedRange;

/* This stays valid however old it gets, but only as a whole. */
typedef struct PruneHorizon
{
	/*
	 * Every snapshot that no range covers, present or future, sees each xid
	 * below this as ended, but for the writers and their subxids.
	 */
	uint64		limit;
	uint64		oldest;			/* what limit would be if nobody were passed */
	int			nranges;
	int			nwriters;
	PassedRange ranges[MAX_PASSED_RANGES];
	uint64		writers[MAX_PASSED_WRITERS];
} PruneHorizon;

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

/* What the cutoff needs to know of a table */
typedef struct TableTraits
{
	uint64		bit;			/* see sc_table_bit() */
	bool		referenced;		/* by a foreign key */
} TableTraits;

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

extern void sc_horizon_add_range(PruneHorizon *horizon, const PassedRange *range);
extern bool sc_is_still_blocked(const PruneHorizon *horizon, const Blocker *blocker,
								bool (*is_running) (TransactionId xid));
extern bool sc_leaves_gap(const PruneHorizon *horizon, const PageCutoff *page);
extern PageCutoff sc_page_cutoff(const PruneHorizon *horizon, const TableTraits *table,
								 UpdatedVersion *versions, int nversions,
								 bool (*has_committed) (TransactionId xid));

/* The 64-bit form of an xid that is within 2^31 of a known one */
static inline uint64
sc_xid_near(uint64 known, TransactionId xid)
{
	return TransactionIdIsNormal(xid) ? known + (int32) (xid - (TransactionId) known) : 0;
}

/* A set of tables is 64 bits.  Tables that share one hold each other back. */
static inline uint64
sc_table_bit(Oid relid)
{
	return UINT64CONST(1) << ((relid * 0x9E3779B1U) >> 26);
}

#endif							/* SNAPCACHE_PRUNER_CUTOFF_H */
