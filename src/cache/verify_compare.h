/*-------------------------------------------------------------------------
 *
 * verify_compare.h
 *	  Comparing a cached snapshot with a scan.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_VERIFY_COMPARE_H
#define SNAPCACHE_VERIFY_COMPARE_H

#include "utils/snapshot.h"

/* Private copies of two snapshots that have the same completion count */
typedef struct Comparison
{
	SnapshotData cached;
	SnapshotData scanned;
	bool		in_order;		/* was the cached one sorted, if it said so? */
	uint32		nparts;			/* subxids fall into so many parts by a hash, */
	uint32		part;			/* and the copies hold only this one */
	int			reads_left;		/* of pg_subtrans and pg_xact */
} Comparison;

extern void sc_compare_prepare(Comparison *cmp, Snapshot served);
extern const char *sc_compare(Comparison *cmp, bool may_read);

#endif							/* SNAPCACHE_VERIFY_COMPARE_H */
