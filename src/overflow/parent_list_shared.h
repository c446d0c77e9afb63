/*-------------------------------------------------------------------------
 *
 * parent_list_shared.h
 *	  The parent list, and the copy that backends pass on to each other.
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
#ifndef SNAPCACHE_PARENT_LIST_SHARED_H
#define SNAPCACHE_PARENT_LIST_SHARED_H

#include "access/transam.h"

#include "overflow/resolve_limits.h"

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

/* The bounds are wide xids, since a list may lie unused for an epoch. */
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

extern void sc_parents_shmem_request(void);
extern void sc_parents_shmem_init(void);
extern void sc_parents_fetch(ParentList *list);
extern void sc_parents_share(const ParentList *list);
extern bool sc_parents_take_turn(void);
extern void sc_parents_end_turn(void);

#endif							/* SNAPCACHE_PARENT_LIST_SHARED_H */
