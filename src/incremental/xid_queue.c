/*-------------------------------------------------------------------------
 *
 * xid_queue.c
 *	  Xids that have been assigned but are not below xmax yet.
 *
 * Xids begin under XidGenLock, where ProcArrayLock must not be taken.  They
 * don't concern a snapshot until xmax passes them, which happens under
 * ProcArrayLock.  In between they wait here, in order of assignment.  Each of
 * the two locks guards one end of the queue.
 *
 * The end of a transaction moves xmax past its top-level xid, and past the
 * subxids that xact.c knows of.  Any that it took by calling
 * GetNewTransactionId() itself, as tools for rehearsing wraparound do, can stay
 * in the queue after it has ended.
 *
 * The queue does not overflow.  When room runs short, a transaction stops
 * announcing subxids and says so in one last item.  Three places are kept for
 * each transaction slot: two for the xid and the last item of a transaction
 * that began after the oldest item, all of which are running, and one for the
 * last item of a transaction that was running already.
 *
 * That assumes that each top-level xid ends.  Another library can make one
 * vanish from its PGPROC with no event, and then we suspend the cache.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/shmem.h"

#include "cache/suspend.h"
#include "incremental/horizon_skip_idle.h"
#include "incremental/xid_queue.h"

/* A transaction announces at most this many live subxids. */
#define MAX_ANNOUNCED_SUBXIDS 256

/* Places per transaction slot, before rounding up to a power of two */
#define PLACES_PER_SLOT 16

/*
 * Places per slot that subxids may not take.  Three are needed; the fourth
 * keeps new items well away from the one that has only just been taken.
 */
#define RESERVED_PER_SLOT 4

XidQueue   *sc_queue = NULL;
uint32		sc_queue_mask = 0;
TransactionId sc_announced_xid = InvalidTransactionId;

/* Has this backend's transaction stopped announcing subxids? */
static bool unlisted = false;

/* Its announced subxids that are not known to have aborted */
static int	nannounced = 0;

/* The tail when we last looked, which is on a cache line that others write */
static uint32 known_tail = 0;

static uint32
queue_capacity(void)
{
	return pg_nextpower2_32(PLACES_PER_SLOT * snapcache_max_xids());
}

static Size
queue_shmem_size(void)
{
	return add_size(offsetof(XidQueue, items),
					mul_size(queue_capacity(), sizeof(QueuedXid)));
}

void
sc_queue_shmem_request(void)
{
	RequestAddinShmemSpace(queue_shmem_size());
}

void
sc_queue_shmem_init(void)
{
	bool		found;

	sc_queue = ShmemInitStruct("snapcache xid queue", queue_shmem_size(), &found);
	sc_queue_mask = queue_capacity() - 1;
	if (!found)
		pg_atomic_init_u32(&sc_queue->head, 0);
}

/* The tail is read with no lock; an old value only understates the room. */
static inline uint32
places_in_use(void)
{
	known_tail = *(volatile uint32 *) &sc_shared->queue_tail;
	return pg_atomic_read_u32(&sc_queue->head) - known_tail;
}

static inline void
push(TransactionId xid)
{
	uint32		head = pg_atomic_read_u32(&sc_queue->head);
	QueuedXid  *item = &sc_queue->items[head & sc_queue_mask];

	if (unlikely(head - known_tail > sc_queue_mask) && places_in_use() > sc_queue_mask)
	{
		sc_suspend_from_hook("More transactions seem to have begun than the server has room for.");
		return;
	}

	item->xid = xid;
	item->top = MyProc->xid;
	item->unlisted = unlisted;
	item->hidden = snapcache_my_xid_is_hidden();

	/* pairs with the read barrier in sc_queue_take() */
	pg_write_barrier();
	pg_atomic_write_u32(&sc_queue->head, head + 1);
}

static inline bool
room_for_subxid(void)
{
	return places_in_use() < sc_queue_mask - RESERVED_PER_SLOT * snapcache_max_xids();
}

/*
 * SnapshotHooks.xid_assigned
 */
pg_attribute_hot void
sc_queue_announce(TransactionId xid, bool isSubXact)
{
	sc_awake_note_use();

	SC_INJECTION_POINT("snapcache-announcing", NULL);

	if (!isSubXact)
	{
		if (unlikely(TransactionIdIsValid(sc_announced_xid)))
			sc_suspend_from_hook("A backend took a second top-level transaction ID without ending the first.");
		sc_announced_xid = xid;
		unlisted = false;
	}
	else if (unlisted)
		return;
	else if (nannounced < MAX_ANNOUNCED_SUBXIDS && room_for_subxid())
		nannounced++;
	else
		unlisted = true;

	push(xid);
}

/*
 * The callbacks come too late to affect any snapshot.  They only reset what
 * this backend remembers, such as its allowance of subxids.
 */
pg_attribute_hot void
sc_queue_after_transaction(void)
{
	nannounced = 0;

	/* Another backend may have ended it, or a prepared one taken it over. */
	if (!TransactionIdIsValid(MyProc->xid))
		sc_announced_xid = InvalidTransactionId;

	if (unlikely(sc_unlogged_cause != NULL))
		sc_finish_suspension();
}

void
sc_queue_subxact_callback(SubXactEvent event, SubTransactionId mySubid,
						  SubTransactionId parentSubid, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && !MyProc->subxidStatus.overflowed)
		nannounced = MyProc->subxidStatus.count;
}
