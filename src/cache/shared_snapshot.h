/*-------------------------------------------------------------------------
 *
 * shared_snapshot.h
 *	  The snapshot that all backends share.
 *
 * The shared snapshot lists the running xids as a backend with no xid of its
 * own would see them.  Its version is the xactCompletionCount at which that is
 * so, or one of two special values.
 *
 * Under the incremental strategy the xids are in two lists, of which the
 * shared snapshot holds only the positions; see xid_list.h.  Under rebuild
 * they are in two plain arrays.
 *
 * Locking rules:
 *
 * - Whoever advances xactCompletionCount also changes the version, before
 *	 releasing ProcArrayLock.  So while the version is a count, it is the
 *	 current count.  A count is published once at most.
 *
 * - The contents and the plain arrays change only while the version is
 *	 special.  Under the incremental strategy that takes ProcArrayLock in
 *	 exclusive mode.  Under rebuild it takes ProcArrayLock in shared mode, and
 *	 its build lock.
 *
 * - Readers need no lock.  They read the version, copy, and read the version
 *	 again; until then they must not trust anything that they have copied.
 *
 * The build lock is taken before ProcArrayLock.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SHARED_SNAPSHOT_H
#define SNAPCACHE_SHARED_SNAPSHOT_H

#include "port/atomics.h"
#include "storage/lwlock.h"

#include "state.h"
#include "xid_array.h"

#define VERSION_INVALID	UINT64CONST(0)	/* needs a scan */
#define VERSION_UPDATING	PG_UINT64_MAX	/* will be valid in a moment */

/*
 * How often a reader tries without a lock, and how often it looks again at a
 * shared snapshot that is being updated.  The writer may have been
 * descheduled, so after that it is better to queue for ProcArrayLock.
 */
#define LOCK_FREE_ATTEMPTS	8
#define MAX_SPINS			32

/* How much of an array of xids is in use.  Rebuild never removes any. */
typedef struct ListPosition
{
	int			nitems;			/* removed ones included */
	int			nremoved;
	int			first;			/* the oldest that is not removed, or nitems */
} ListPosition;

typedef struct SharedContents
{
	uint32		latest_epoch;	/* latestCompletedXid, with no padding */
	TransactionId latest_xid;
	TransactionId oldest_xid;
	TransactionId xmin;
	TransactionId xmax;
	ListPosition tops;			/* what goes in xip */
	ListPosition subs;			/* what goes in subxip */
	union
	{
		/* On a primary, the unlisted transactions' xids, combined by XOR */
		TransactionId unlisted;
		/* On a standby, no xid after this one is missing. */
		TransactionId last_overflowed;
	};
	uint32		nunlisted:24;	/* transactions whose subxids are missing */
	uint32		recovery:1;		/* as takenDuringRecovery */
	uint32		unsorted:1;		/* prepared transactions are being recovered */
	uint32		any_hidden:1;	/* an xid is running that snapshots leave out */
	uint32		hidden_subxids:1;	/* and it may have subxids */
} SharedContents;

/* All that a commit and a reader always touch fits in one cache line. */
typedef struct SharedSnapshot
{
	pg_atomic_uint64 version;
	uint32		queue_tail;		/* belongs to xid_queue.c */
	SharedContents contents;
} SharedSnapshot;

StaticAssertDecl(sizeof(SharedSnapshot) <= PG_CACHE_LINE_SIZE,
				 "the shared snapshot must fit in a cache line");

/* What snapcache_snapshot() shows */
typedef struct SharedSummary
{
	TransactionId xmin;
	TransactionId xmax;			/* invalid if nothing has been published */
	int			xid_count;
	int			subxid_count;
	bool		overflowed;
	bool		valid;
} SharedSummary;

extern SharedSnapshot *sc_shared;

extern void sc_shared_shmem_request(void);
extern void sc_shared_shmem_init(void);
extern SharedSummary sc_shared_summarize(void);

static inline int
sc_list_count(const ListPosition *at)
{
	return at->nitems - at->nremoved;
}

static inline uint64
sc_shared_version(void)
{
	return pg_atomic_read_u64(&sc_shared->version);
}

/* The version if it is a count, or soon becomes one; otherwise VERSION_INVALID */
static inline uint64
sc_shared_await_version(void)
{
	uint64		version = sc_shared_version();

	for (int spins = 0; unlikely(version == VERSION_UPDATING); spins++)
	{
		if (spins == MAX_SPINS)
			return VERSION_INVALID;
		pg_spin_delay();
		version = sc_shared_version();
	}
	return version;
}

/* Copy the contents, after reading the version. */
static inline void
sc_shared_read(SharedContents *seen)
{
	/* pairs with the write barrier in sc_shared_publish() */
	pg_read_barrier();
	*seen = sc_shared->contents;

	/* Fetch each field just once. */
	pg_compiler_barrier();
}

/* This backend's xmin.  A hidden xid is in nobody's xmin but its owner's. */
static inline TransactionId
sc_shared_my_xmin(const SharedContents *seen)
{
	TransactionId myxid = MyProc->xid;

	return TransactionIdIsValid(myxid) && xid_before(myxid, seen->xmin) ? myxid : seen->xmin;
}

/* Are subxids missing that are not this backend's own? */
static inline bool
sc_shared_is_overflowed(const SharedContents *seen)
{
	return seen->nunlisted > 0 &&
		(seen->nunlisted > 1 || seen->recovery ||
		 !TransactionIdIsValid(MyProc->xid) || seen->unlisted != MyProc->xid);
}

static inline void
sc_shared_horizon(const SharedContents *seen, SnapshotHorizon *horizon)
{
	horizon->latest_completed = FullTransactionIdFromEpochAndXid(seen->latest_epoch, seen->latest_xid);
	horizon->oldest_xid = seen->oldest_xid;
}

/* Declare the shared snapshot useless.  Caller holds ProcArrayLock exclusively. */
static inline void
sc_shared_invalidate(void)
{
	/* Don't take the cache line away from readers for nothing. */
	if (sc_shared_version() != VERSION_INVALID)
		pg_atomic_write_u64(&sc_shared->version, VERSION_INVALID);
}

/* Warn readers of a change.  Caller holds ProcArrayLock exclusively. */
static inline void
sc_shared_begin_update(void)
{
	pg_atomic_write_u64(&sc_shared->version, VERSION_UPDATING);
	/* pairs with the barrier before a reader's second look at the version */
	pg_write_barrier();
}

/*
 * Store new contents and declare them current.  Caller holds ProcArrayLock, and
 * the version is special.
 */
static inline void
sc_shared_publish(SharedContents *draft)
{
	draft->latest_epoch = EpochFromFullTransactionId(TransamVariables->latestCompletedXid);
	draft->latest_xid = XidFromFullTransactionId(TransamVariables->latestCompletedXid);
	draft->oldest_xid = TransamVariables->oldestXid;
	sc_shared->contents = *draft;
	SC_INJECTION_POINT("snapcache-publishing", NULL);

	/* pairs with the read barrier in sc_shared_read() */
	pg_write_barrier();
	pg_atomic_write_u64(&sc_shared->version,
						TransamVariables->xactCompletionCount);
}

#endif							/* SNAPCACHE_SHARED_SNAPSHOT_H */
