/*-------------------------------------------------------------------------
 *
 * sighting.h
 *	  What repeated looks at a backend show of its snapshots.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_SIGHTING_H
#define SNAPCACHE_HOLD_SIGHTING_H

#include "hold/claim.h"
#include "hold/verdict.h"

/* One look at all backends.  Its moment is taken first; see claim.h. */
typedef struct Look
{
	uint64		number;
	uint64		moment;
	uint64		last_moment;	/* of the look before, or 0 */
} Look;

typedef struct DatedRange
{
	TransactionId xmax;
	uint64		newer_than;
} DatedRange;

/* The observer keeps one for each backend, and begins with zeroes. */
typedef struct Sighting
{
	uint64		look;			/* the last in which it had an xmin */
	int			pid;
	LocalTransactionId lxid;
	uint32		count;			/* of its slot, in that look */
	bool		inferred;		/* likewise */
	uint64		older;			/* a moment before all of its own snapshots */
	uint64		floor;			/* or before those that its slot lacks */
	uint64		imported_after; /* or before the one that it has imported, or
								 * 0 */
	int			nranges;
	DatedRange	ranges[MAX_SLOT_RANGES];
} Sighting;

#define MAX_SNAPSHOT_CLAIMS (MAX_SLOT_RANGES + 2)

typedef struct BackendClaims
{
	Holder		holder;
	Verdict		verdict;
	int			for_snapshots;	/* these come first */
	int			count;
	Claim		claims[MAX_SNAPSHOT_CLAIMS + 1 + MAX_SLOT_TABLES];
} BackendClaims;

extern void sc_begin_look(Look *look, uint64 moment);
extern bool sc_was_sighted(const Sighting *seen, const Look *look, int pid, LocalTransactionId lxid);
extern void sc_claim_backend(PGPROC *proc, LocalTransactionId lxid, const Look *look, const Conditions *conditions,
							 Sighting *seen, BackendClaims *result);

#endif							/* SNAPCACHE_HOLD_SIGHTING_H */
