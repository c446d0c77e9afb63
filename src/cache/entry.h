/*-------------------------------------------------------------------------
 *
 * entry.h
 *	  The snapshot that all backends share.
 *
 * The entry lists the running xids as a backend with no xid of its own would
 * see them.  Its version is the xactCompletionCount at which that is so, or
 * one of two special values.
 *
 * Locking rules:
 *
 * - Whoever advances xactCompletionCount also changes the version, before
 *	 releasing ProcArrayLock.  So while the version is a count, it is the
 *	 current count.  A count is published once at most.
 *
 * - The other fields change only while the version is special.  Under the
 *	 incremental strategy that takes ProcArrayLock in exclusive mode.  Under
 *	 rebuild it takes ProcArrayLock in shared mode, and its build lock.
 *
 * - Readers need no lock.  They read the version, copy, and read the version
 *	 again; until then they must not trust anything that they have copied.
 *
 * The build lock is taken before ProcArrayLock.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ENTRY_H
#define SNAPCACHE_ENTRY_H

#include "port/atomics.h"
#include "storage/lwlock.h"

#include "state.h"

#define ENTRY_INVALID	UINT64CONST(0)	/* needs a scan */
#define ENTRY_UPDATING	PG_UINT64_MAX	/* will be valid in a moment */

/* All that a commit and a reader always touch fits in one cache line. */
typedef struct SnapcacheEntry
{
	pg_atomic_uint64 version;
	SnapshotHorizon horizon;
	TransactionId xmin;
	TransactionId xmax;
	int			xcnt;			/* top-level xids, in sc_entry_xip */
	int			subxcnt;		/* subxids, in sc_entry_subxip */
	int			nunlisted;		/* transactions whose subxids are missing */
	TransactionId sole_unlisted;	/* if there is one and we know which */
	uint32		queue_tail;		/* belongs to xid_queue.c */
	bool		recovery;		/* as takenDuringRecovery */
	bool		sorted;			/* both arrays ascend */
} SnapcacheEntry;

typedef struct EntryShmem
{
	union
	{
		SnapcacheEntry entry;
		char		entry_pad[PG_CACHE_LINE_SIZE];
	};
	TransactionId xids[FLEXIBLE_ARRAY_MEMBER];	/* xip, then subxip */
} EntryShmem;

extern SnapcacheEntry *sc_entry;
extern TransactionId *sc_entry_xip;
extern TransactionId *sc_entry_subxip;

extern void sc_entry_shmem_request(void);
extern void sc_entry_shmem_init(void);
extern void sc_entry_copy(Snapshot snapshot, SnapshotHorizon *horizon);

static inline uint64
sc_entry_version(void)
{
	return pg_atomic_read_u64(&sc_entry->version);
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

/* Caller holds ProcArrayLock. */
static inline void
sc_current_horizon(SnapshotHorizon *horizon)
{
	horizon->latest_completed = TransamVariables->latestCompletedXid;
	horizon->oldest_xid = TransamVariables->oldestXid;
}

/* Declare the entry useless.  Caller holds ProcArrayLock exclusively. */
static inline void
sc_entry_invalidate(void)
{
	/* Don't take the cache line away from readers for nothing. */
	if (sc_entry_version() != ENTRY_INVALID)
		pg_atomic_write_u64(&sc_entry->version, ENTRY_INVALID);
}

/* Declare the entry current.  Caller holds ProcArrayLock. */
static inline void
sc_entry_validate(void)
{
	sc_current_horizon(&sc_entry->horizon);
	SC_INJECTION_POINT("snapcache-publishing", NULL);

	/* pairs with the read barrier before the copy in try_lock_free() */
	pg_write_barrier();
	pg_atomic_write_u64(&sc_entry->version,
						TransamVariables->xactCompletionCount);
}

#endif							/* SNAPCACHE_ENTRY_H */
