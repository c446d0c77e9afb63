/*-------------------------------------------------------------------------
 *
 * backend_slot.h
 *	  What each backend tells pruning about its snapshots.
 *
 * A backend is "settled" while its slot covers every snapshot that it has, and it will
 * take no other without saying so.  An observer that takes a snapshot, and then finds
 * the backend settled, knows that each snapshot which the slot lacks is newer than its own.
 *
 * A slot's spinlock guards all of it, except that the backend changes "settled" without.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_BACKEND_SLOT_H
#define SNAPCACHE_HOLD_BACKEND_SLOT_H

#include "port/atomics.h"
#include "storage/spin.h"

#include "hold/reasons.h"
#include "state.h"

#define MAX_SLOT_RANGES 5

/* Covers one or more snapshots */
typedef struct XidRange
{
	TransactionId xmin;			/* invalid if it covers none */
	TransactionId xmax;
	uint64		followed;		/* as in TableHold */
} XidRange;

typedef struct SlotState
{
	/* The rest is about this transaction, and void in any other. */
	int			pid;
	LocalTransactionId lxid;

	/* It may have snapshots that no hook has seen, with an xmax up to this. */
	TransactionId unseen_xmax;
	uint8		unseen_reason;	/* a HoldReason */

	uint8		hold;			/* a HoldReason */
	uint8		xid_hold;		/* the same, for its xid */
	bool		imported;		/* is its snapshot another's? */
	bool		may_lock_keys;	/* as in TableHold */
	uint8		nranges;
	XidRange	ranges[MAX_SLOT_RANGES];
} SlotState;

typedef struct BackendSlot
{
	slock_t		mutex;
	volatile bool settled;
	bool		passed;			/* has a round relied on these ranges? */

	/* Observers have found this transaction neither settled nor at work since */
	LocalTransactionId stalled_lxid;
	TimestampTz stalled_since;

	SlotState state;
} BackendSlot;

/* A backend writes its slot for each statement. */
typedef union PaddedSlot
{
	BackendSlot slot;
	char		pad[PG_CACHE_LINE_SIZE];
} PaddedSlot;

StaticAssertDecl(sizeof(PaddedSlot) == PG_CACHE_LINE_SIZE, "a slot must fit in a cache line");

/* What a look at a slot shows */
typedef struct SlotCopy
{
	SlotState state;			/* with HOLD_UNKNOWN, if it is void */
	bool		settled;
	TimestampTz stalled_since;
} SlotCopy;

/* Events that make a worker drop its survey */
typedef struct BackendEvents
{
	pg_atomic_uint32 imports_begun;
	pg_atomic_uint32 imports_ended;
	pg_atomic_uint32 followers; /* see chain_guard.c */
} BackendEvents;

extern PaddedSlot *sc_backend_slots;
extern BackendEvents *sc_backend_events;

extern void sc_slots_shmem_request(void);
extern void sc_slots_shmem_init(void);
extern void sc_read_slot(PGPROC *proc, TimestampTz now, bool to_pass, SlotCopy *copy);

/* Replace this backend's state, and return whether an earlier one was passed. */
static inline bool
sc_slot_publish(const SlotState *state, bool settled)
{
	BackendSlot *slot = &sc_backend_slots[MyProcNumber].slot;
	bool		passed;

	SpinLockAcquire(&slot->mutex);
	passed = slot->passed && slot->state.lxid == state->lxid && slot->state.pid == state->pid;
	slot->passed = passed;
	slot->settled = settled;
	slot->stalled_lxid = InvalidLocalTransactionId;
	slot->state = *state;
	SpinLockRelease(&slot->mutex);

	return passed;
}

/*
 * Taking a snapshot is a full barrier, so none that follows can overtake the first
 * of these.  That pairs with the barriers in sc_survey().
 */
static inline void
sc_slot_unsettle(void)
{
	sc_backend_slots[MyProcNumber].slot.settled = false;
}

static inline void
sc_slot_settle(void)
{
	sc_backend_slots[MyProcNumber].slot.settled = true;
}

#endif							/* SNAPCACHE_HOLD_BACKEND_SLOT_H */
