/*-------------------------------------------------------------------------
 *
 * xid_queue.h
 *	  Xids that have been assigned but are not below xmax yet.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_XID_QUEUE_H
#define SNAPCACHE_XID_QUEUE_H

#include "access/xact.h"

#include "cache/shared_snapshot.h"

typedef struct QueuedXid
{
	TransactionId xid;
	TransactionId top;			/* equal to xid, or its top-level parent */
	bool		unlisted;		/* top's subxids are not announced from here */
	bool		hidden;			/* snapshots leave this transaction out */
} QueuedXid;

typedef struct XidQueue
{
	union
	{
		pg_atomic_uint32 head;	/* next position to write */
		char		head_pad[PG_CACHE_LINE_SIZE];
	};
	QueuedXid	items[FLEXIBLE_ARRAY_MEMBER];
} XidQueue;

extern XidQueue *sc_queue;
extern uint32 sc_queue_mask;

/* The top-level xid that this backend has announced, until it sees that end */
extern TransactionId sc_announced_xid;

extern void sc_queue_shmem_request(void);
extern void sc_queue_shmem_init(void);
extern void sc_queue_subxact_callback(SubXactEvent event, SubTransactionId mySubid,
									  SubTransactionId parentSubid, void *arg);
extern void sc_queue_after_transaction(void);
extern void sc_queue_announce(TransactionId xid, bool isSubXact);

static inline void
sc_queue_note_end(TransactionId xid)
{
	if (xid == sc_announced_xid)
		sc_announced_xid = InvalidTransactionId;
}

/*
 * Take the oldest item if it precedes xmax.  Caller holds ProcArrayLock
 * exclusively.
 */
static inline bool
sc_queue_take(TransactionId xmax, QueuedXid *item)
{
	uint32		tail = sc_shared->queue_tail;

	if (tail == pg_atomic_read_u32(&sc_queue->head))
		return false;

	/* pairs with the write barrier in push() */
	pg_read_barrier();
	*item = sc_queue->items[tail & sc_queue_mask];
	if (!xid_before(item->xid, xmax))
		return false;

	sc_shared->queue_tail = tail + 1;
	return true;
}

#endif							/* SNAPCACHE_XID_QUEUE_H */
