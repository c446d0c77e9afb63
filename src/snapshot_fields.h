/*-------------------------------------------------------------------------
 *
 * snapshot_fields.h
 *	  Every change that we make to a SnapshotData, and every field that we borrow.
 *
 * No other file assigns to a field.  Whoever fills a snapshot writes the xids into
 * its arrays, and then calls these.
 *
 * Snapshots that queries read:
 *
 * - The cache fills one in place of GetSnapshotData(), before anybody has read
 *	 it (rebuild/shared_arrays.c, incremental/reader_fill.c).  It sets the bounds,
 *	 the counts and the two borrowed fields.
 * - The cache makes copies for core that point into arrays of ours
 *	 (incremental/reader_share.c).
 * - Resolving lends an overflowed copy a complete subxip for one call of the
 *	 executor, and takes it back (overflow/resolve.c).  This is the only change to
 *	 a snapshot that is in use, and it means the same before and after.
 *
 * Borrowed fields:
 *
 * - snapXactCompletionCount is the version of the shared snapshot that the cache
 *	 copied, which is the count that core would have stored.  Zero keeps both core
 *	 and us from reusing a snapshot (cache/get_snapshot.h, and the private scans).
 * - speculativeToken, which only dirty snapshots need, says that the cache has
 *	 filled a snapshot, and whether its arrays are sorted; see snapshot_hook.h.
 *	 That mark lapses when the bounds or counts change, so it is set last.
 *
 * Private snapshots, which no query reads:
 *
 * - Static ones with arrays of their own, to scan or copy into (cache/verify*.c,
 *	 overflow/parent_list.c, advice/sample_probe.c and sample_scan.c).
 * - Copies of the struct with other subxids or fewer xids, to check or time a
 *	 search (overflow/resolve_verify.c, advice/sample_probe.c).
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SNAPSHOT_FIELDS_H
#define SNAPCACHE_SNAPSHOT_FIELDS_H

#include "utils/snapshot.h"

#include "snapshot_hook.h"

extern bool sc_snapshot_allocate_arrays(Snapshot snapshot);

/* As a function, which loads all before it stores any, this lengthens a hit. */
#define sc_snapshot_set_bounds(snapshot, new_xmin, new_xmax, overflowed, in_recovery) \
	do { \
		(snapshot)->xmin = (new_xmin); \
		(snapshot)->xmax = (new_xmax); \
		(snapshot)->suboverflowed = (overflowed); \
		(snapshot)->takenDuringRecovery = (in_recovery); \
	} while (0)

static inline void
sc_snapshot_set_counts(Snapshot snapshot, uint32 xcnt, int32 subxcnt)
{
	snapshot->xcnt = xcnt;
	snapshot->subxcnt = subxcnt;
}

static inline void
sc_snapshot_set_version(Snapshot snapshot, uint64 version)
{
	snapshot->snapXactCompletionCount = version;
}

static inline void
sc_snapshot_forbid_reuse(Snapshot snapshot)
{
	snapshot->snapXactCompletionCount = 0;
}

/*
 * Mark a snapshot that we have filled, and say whether it is sorted.  Core's
 * scan leaves the token zero, and an even one never means "sorted".
 */
static inline void
sc_mark_as_ours(Snapshot snapshot, bool sorted)
{
	snapshot->speculativeToken = sorted ? SnapshotSortedMark(snapshot) : 2;
}

static inline bool
sc_is_ours(Snapshot snapshot)
{
	return snapshot->speculativeToken != 0;
}

/* Point a copy at arrays that have the same xids, and are somebody else's. */
static inline void
sc_snapshot_share_arrays(Snapshot copy, TransactionId *xip, TransactionId *subxip)
{
	copy->xip = xip;
	copy->subxip = subxip;
}

/* Give a snapshot a list that has all its subxids. */
static inline void
sc_snapshot_resolve(Snapshot snapshot, TransactionId *subxip, int32 subxcnt)
{
	snapshot->subxip = subxip;
	snapshot->subxcnt = subxcnt;
	snapshot->suboverflowed = false;
}

/* Give it back the list that it had. */
static inline void
sc_snapshot_unresolve(Snapshot snapshot, TransactionId *subxip, int32 subxcnt)
{
	snapshot->subxip = subxip;
	snapshot->subxcnt = subxcnt;
	snapshot->suboverflowed = true;
}

#endif							/* SNAPCACHE_SNAPSHOT_FIELDS_H */
