/*-------------------------------------------------------------------------
 *
 * backend_slot.h
 *	  What each backend tells pruning about its snapshots.
 *
 * A slot is "complete" at a moment when it covers every snapshot that its backend has.  The
 * backend counts such moments.  It is "settled" while the slot stays complete: it will take no
 * snapshot without saying so.  An observer that takes a snapshot, and then finds the backend
 * settled or sees it count, knows that each snapshot which the slot lacks is newer than its own.
 *
 * A slot's spinlock guards all of it, but for the single stores of the functions below.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_BACKEND_SLOT_H
#define SNAPCACHE_HOLD_BACKEND_SLOT_H

#include "port/atomics.h"
#include "storage/spin.h"

#include "hold/table_hold.h"
#include "state.h"

#define MAX_SLOT_RANGES 6
#define MAX_SLOT_TABLES 14

/* Covers one or more snapshots */
typedef struct XidRange
{
	TransactionId xmin;			/* invalid if it covers none */
	TransactionId xmax;
	uint32		hold;			/* a HoldReason, if they hold every table */
} XidRange;

typedef struct SlotState
{
	/* The rest is about this transaction, and void in any other. */
	int			pid;
	LocalTransactionId lxid;

	/* C code may have kept snapshots, with an xmax up to this. */
	TransactionId unseen_xmax;

	uint8		hold;			/* a HoldReason, for all its snapshots */
	uint8		xid_hold;		/* the same, for its xid */
	bool		imported;		/* is its snapshot not from the ProcArray? */
	bool		may_lock_keys;	/* could it get the error of chain_guard.c? */
	uint8		nranges;
	uint8		ntables;
	XidRange	ranges[MAX_SLOT_RANGES];
	TableHold	tables[MAX_SLOT_TABLES];
} SlotState;

/* What observers note of a transaction that seems to stand still */
typedef struct Standstill
{
	LocalTransactionId lxid;
	TransactionId next_xid;		/* when it was first seen at this step */
	uint64		step;
	TimestampTz since;
} Standstill;

typedef struct BackendSlot
{
	slock_t		mutex;
	volatile bool settled;
	volatile bool passed;		/* has a round relied on these ranges? */
	volatile uint32 count;
	SlotState	state;
	Standstill	standstill;
} BackendSlot;

/* A backend writes its slot for each statement. */
typedef union PaddedSlot
{
	BackendSlot slot;
	char		pad[256];
} PaddedSlot;

StaticAssertDecl(sizeof(PaddedSlot) % PG_CACHE_LINE_SIZE == 0, "slots must not share cache lines");

/* What a look at a slot shows */
typedef struct SlotCopy
{
	SlotState	state;
	bool		settled;
	bool		inferred;		/* is the state made up, as the slot's is
								 * void? */
	uint32		count;
	TimestampTz stalled_since;	/* it has been neither settled nor counting */
} SlotCopy;

/* What every worker must hear of */
typedef struct BackendEvents
{
	pg_atomic_uint32 imports_begun;
	pg_atomic_uint32 imports_ended;
	pg_atomic_uint32 followers; /* see chain_guard.c */
	pg_atomic_uint32 mismatches;	/* see self_check.c */
} BackendEvents;

extern BackendSlot *sc_my_slot;
extern BackendEvents *sc_backend_events;

extern void sc_slots_shmem_request(void);
extern void sc_slots_shmem_init(void);
extern void sc_attach_slot(void);
extern void sc_read_slot(PGPROC *proc, TimestampTz now, bool to_pass, SlotCopy *copy);

/*
 * Say whether the slot is complete now, and whether it will stay so.
 *
 * Taking a snapshot is a full barrier, so none that follows can overtake this.  That
 * pairs with the barriers in sc_survey().
 */
static inline void
sc_slot_mark(bool complete, bool settled)
{
	sc_my_slot->settled = settled;
	sc_my_slot->count += complete;
}

static inline void
sc_slot_unsettle(void)
{
	sc_my_slot->settled = false;
}

/* Until the next state is published */
static inline void
sc_slot_hold_all(void)
{
	sc_my_slot->state.hold = HOLD_UNKNOWN;
}

static inline void
sc_slot_release_tables(void)
{
	sc_my_slot->state.ntables = 0;
}

/* Take the spinlock, and make the slot this transaction's. */
static inline BackendSlot *
sc_slot_begin_change(void)
{
	BackendSlot *slot = sc_my_slot;

	SpinLockAcquire(&slot->mutex);
	if (slot->state.lxid != sc_proc_lxid(MyProc) || slot->state.pid != MyProcPid)
	{
		slot->passed = false;
		slot->state.lxid = sc_proc_lxid(MyProc);
		slot->state.pid = MyProcPid;
	}
	return slot;
}

/* Say that this backend is settled with one snapshot, which may hold one table. */
static inline void
sc_slot_publish_one(TransactionId xmin, TransactionId xmax, const TableHold *table)
{
	BackendSlot *slot = sc_slot_begin_change();
	SlotState  *state = &slot->state;

	state->unseen_xmax = InvalidTransactionId;
	state->hold = state->xid_hold = HOLD_NONE;
	state->imported = state->may_lock_keys = false;
	state->nranges = 1;
	state->ranges[0] = (XidRange)
	{
		xmin, xmax, HOLD_NONE
	};
	state->ntables = table != NULL;
	if (table != NULL)
		state->tables[0] = (TableHold)
	{
		table->relid, table->reason, 0
	};
	sc_slot_mark(true, true);
	SpinLockRelease(&slot->mutex);
}

/* Replace this backend's state, but for its pid and lxid. */
static inline void
sc_slot_publish(const SlotState *state, bool complete, bool settled)
{
	BackendSlot *slot = sc_slot_begin_change();

	memcpy(&slot->state.unseen_xmax, &state->unseen_xmax, offsetof(SlotState, tables) - offsetof(SlotState, unseen_xmax));
	for (int i = 0; i < state->ntables; i++)
		slot->state.tables[i] = state->tables[i];
	sc_slot_mark(complete, settled);
	SpinLockRelease(&slot->mutex);
}

#endif							/* SNAPCACHE_HOLD_BACKEND_SLOT_H */
