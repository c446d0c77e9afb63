/*-------------------------------------------------------------------------
 *
 * backend_slot.h
 *	  What each backend tells the pruning workers about its snapshots.
 *
 * A slot's spinlock guards all of it.  That makes the handshake: a worker either
 * finds a new snapshot in the slot, or the backend finds that worker's limit.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_BACKEND_SLOT_H
#define SNAPCACHE_HOLD_BACKEND_SLOT_H

#include "port/atomics.h"
#include "storage/spin.h"

#include "hold/verdict.h"
#include "state.h"

#define MAX_READER_RANGES 5

/* Covers one or more snapshots */
typedef struct XidRange
{
	TransactionId xmin;			/* invalid if it covers none */
	TransactionId xmax;
	uint64		followed;		/* as in PassedRange */
} XidRange;

typedef struct ReaderState
{
	/* The rest is about this transaction, and void in any other. */
	int			pid;
	LocalTransactionId lxid;

	HoldReason	hold;
	bool		imported;		/* is its snapshot another's? */
	bool		may_lock_keys;	/* as in PassedRange */
	int16		nranges;
	XidRange	ranges[MAX_READER_RANGES];
} ReaderState;

/* How horizons have passed a transaction */
typedef struct Passes
{
	uint64		count;
	uint64		limit;			/* the highest that any of them had */
} Passes;

typedef struct ReaderSlot
{
	slock_t		mutex;
	Passes		passes;
	ReaderState state;
} ReaderSlot;

/* A backend writes its slot for each statement. */
typedef union PaddedSlot
{
	ReaderSlot	slot;
	char		pad[PG_CACHE_LINE_SIZE];
} PaddedSlot;

StaticAssertDecl(sizeof(PaddedSlot) == PG_CACHE_LINE_SIZE, "a slot must fit in a cache line");

/* Events that make a worker drop its horizon */
typedef struct ReaderEvents
{
	pg_atomic_uint32 imports_begun;
	pg_atomic_uint32 imports_ended;
	pg_atomic_uint32 followers; /* see chain_guard.c */
} ReaderEvents;

extern PaddedSlot *sc_reader_slots;
extern ReaderEvents *sc_reader_events;

extern void sc_slots_shmem_request(void);
extern void sc_slots_shmem_init(void);
extern HoldReason sc_slot_inspect(PGPROC *proc, ReaderState *state);
extern HoldReason sc_slot_pass(PGPROC *proc, uint64 limit, ReaderState *state);

/* Replace this backend's state, and return how its earlier ones were passed. */
static inline Passes
sc_slot_publish(const ReaderState *state)
{
	ReaderSlot *slot = &sc_reader_slots[MyProcNumber].slot;
	Passes		passes;

	SpinLockAcquire(&slot->mutex);
	if (slot->state.lxid != state->lxid || slot->state.pid != state->pid)
		slot->passes.count = slot->passes.limit = 0;
	slot->state = *state;
	passes = slot->passes;
	SpinLockRelease(&slot->mutex);

	return passes;
}

#endif							/* SNAPCACHE_HOLD_BACKEND_SLOT_H */
