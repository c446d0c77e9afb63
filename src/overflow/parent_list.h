/*-------------------------------------------------------------------------
 *
 * parent_list.h
 *	  What pg_subtrans says about the transactions that are running.
 *
 * A ParentList covers a range of xids.  It has an entry for each xid in the
 * range that has a parent or may yet get one, with two exceptions:
 *
 * - An aborted xid is left out.  No snapshot needs to list it.
 * - The entries of transactions that have ended are pruned.  A snapshot that
 *   still sees such a transaction as running can no longer use the list.
 *
 * The range never reaches beyond the xmax of a snapshot that is taken now.
 *
 * Entries are facts, which never become untrue, and so any copy of a list stays
 * valid.  Each backend works on a copy of its own, with no lock, and shares it if
 * it has got further than the others.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PARENT_LIST_H
#define SNAPCACHE_PARENT_LIST_H

#include "access/transam.h"
#include "port/atomics.h"
#include "utils/snapshot.h"

#include "overflow/resolve.h"

/* An entry's parent, if the xid may yet get one; and if it turned out not to */
#define PARENT_PENDING	InvalidTransactionId
#define PARENT_NONE		FrozenTransactionId

#define MAX_LIVE_ENTRIES (SC_RESOLVE_LIMIT + SC_RESOLVE_MAX_RUNNING)
#define MAX_PARENT_ENTRIES (2 * MAX_LIVE_ENTRIES)

typedef struct ParentEntry
{
	TransactionId xid;
	TransactionId parent;
} ParentEntry;

/* The bounds are 64-bit xids, since a list may lie unused for an epoch. */
typedef struct ParentList
{
	bool		in_recovery;
	uint64		from;			/* the first xid covered */
	uint64		upto;			/* the first not covered; 0 if never used */
	uint64		pruned_at;		/* the xmax when subxids were last pruned */
	int			prune_count;	/* prune when there are this many entries */
	int			count;
	ParentEntry entries[MAX_PARENT_ENTRIES];	/* in ascending order */
} ParentList;

typedef enum ResolveOutcome
{
	RESOLVE_DONE,
	RESOLVE_TOO_MANY,			/* a list would not pay */
	RESOLVE_CATCHING_UP,		/* there is more of pg_subtrans to read */
	RESOLVE_TOO_OLD,			/* what the snapshot needs has been pruned */
	RESOLVE_AHEAD,				/* the server has not reached the snapshot */
	RESOLVE_FAILED,				/* pg_subtrans could not be read */
} ResolveOutcome;

extern ResolveOutcome sc_list_subxids(Snapshot snapshot, int effort, TransactionId *subxip, int *subxcnt);
extern Snapshot sc_take_present_snapshot(void);

/* The xids that an overflowed snapshot lists.  In recovery they are in subxip. */
static inline const TransactionId *
sc_running_xids(Snapshot snapshot, int *count)
{
	*count = snapshot->takenDuringRecovery ? snapshot->subxcnt : (int) snapshot->xcnt;
	return snapshot->takenDuringRecovery ? snapshot->subxip : snapshot->xip;
}

/* The 64-bit form of an xid from a snapshot that we hold */
static inline uint64
sc_widen_xid(TransactionId xid)
{
#ifdef PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY
	uint64		next = *(volatile uint64 *) &TransamVariables->nextXid.value;
#else
	uint64		next = U64FromFullTransactionId(ReadNextFullTransactionId());
#endif

	return next + (int32) (xid - (TransactionId) next);
}

#endif							/* SNAPCACHE_PARENT_LIST_H */
