/*-------------------------------------------------------------------------
 *
 * backend_slot.c
 *	  What each backend tells pruning about its snapshots.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/wait_event.h"

#include "hold/backend_slot.h"
#include "hold/hookless.h"
#include "wide_xid.h"

/* Until a process first says anything, and its slot is void */
static BackendSlot no_slot;

BackendSlot *sc_my_slot = &no_slot;
BackendEvents *sc_backend_events = NULL;

static PaddedSlot *slots = NULL;

static Size
shmem_size(void)
{
	return mul_size(snapcache_max_procs() + 1, sizeof(PaddedSlot));
}

void
sc_slots_shmem_request(void)
{
	RequestAddinShmemSpace(shmem_size());
}

void
sc_slots_shmem_init(void)
{
	bool		found;

	slots = ShmemInitStruct("snapcache backends", shmem_size(), &found);
	sc_backend_events = (BackendEvents *) &slots[snapcache_max_procs()];
	if (found)
		return;

	memset(slots, 0, shmem_size());
	for (int i = 0; i < snapcache_max_procs(); i++)
		SpinLockInit(&slots[i].slot.mutex);
	pg_atomic_init_u32(&sc_backend_events->imports_begun, 0);
	pg_atomic_init_u32(&sc_backend_events->imports_ended, 0);
	pg_atomic_init_u32(&sc_backend_events->followers, 0);
	pg_atomic_init_u32(&sc_backend_events->mismatches, 0);
}

void
sc_attach_slot(void)
{
	sc_my_slot = &slots[MyProcNumber].slot;
}

/* Caller holds the slot's spinlock. */
static void
note_step(Standstill *standstill, LocalTransactionId lxid, uint64 step, TransactionId next_xid, TimestampTz now)
{
	if (standstill->lxid == lxid && standstill->step == step)
		return;
	standstill->lxid = lxid;
	standstill->step = step;
	standstill->next_xid = next_xid;
	standstill->since = now;
}

/* Make up what a void slot would say, and return whether it is settled. */
static bool
infer_state(PGPROC *proc, const Hookless *work, TransactionId xmax, SlotState *state)
{
	volatile PGPROC *present = proc;
	XidRange	range = {present->xmin, xmax, HOLD_NONE};
	TableHold	locked = {InvalidOid, HOLD_DDL, WHOLE_TRANSACTION};

	memset(state, 0, sizeof(SlotState));
	state->imported = work->imported;
	if (work->kind == HOOKLESS_UNKNOWN)
	{
		state->hold = (present->wait_event_info & 0xFF000000) == PG_WAIT_LOCK ? HOLD_UNSETTLED : HOLD_UNKNOWN;
		state->xid_hold = state->hold;
		return false;
	}

	/* For one that reads nothing, the range only tells its age. */
	if (TransactionIdIsValid(range.xmin))
		state->ranges[state->nranges++] = range;
	if (work->kind == HOOKLESS_DDL)
		state->tables[state->ntables++] = locked;
	return true;
}

/*
 * Copy a process's slot.  With "to_pass" the backend is told that the caller may
 * remove versions around these ranges.
 *
 * No hook runs between a client's message and the statement's first snapshot.  So a
 * backend leaves a statement unsettled, and is found settled by its wait event.
 */
void
sc_read_slot(PGPROC *proc, TimestampTz now, bool to_pass, SlotCopy *copy)
{
	volatile PGPROC *present = proc;
	BackendSlot *slot = &slots[proc - ProcGlobal->allProcs].slot;
	LocalTransactionId lxid = sc_proc_lxid(present);
	Hookless	work = sc_hookless_work(proc, lxid);

	/* No snapshot that it had for that work has a later xmax. */
	TransactionId next_xid = (TransactionId) sc_next_wide_xid();
	Standstill	standstill;

	SpinLockAcquire(&slot->mutex);
	copy->count = slot->count;
	copy->inferred = slot->state.pid != present->pid || slot->state.lxid != lxid;
	if (!copy->inferred)
	{
		/*
		 * pairs with the system call between sc_slot_hold_all() and such a
		 * wait
		 */
		copy->settled = slot->settled || present->wait_event_info == WAIT_EVENT_CLIENT_READ;
		pg_read_barrier();
		copy->state = slot->state;
		if (to_pass && copy->state.hold == HOLD_NONE)
			slot->passed = true;

		/* By now it may be idle in a later transaction. */
		pg_read_barrier();
		copy->settled &= sc_proc_lxid(present) == lxid;
	}
	note_step(&slot->standstill, lxid, copy->inferred ? work.step : (uint64) copy->count << 1 | copy->settled, next_xid, now);
	standstill = slot->standstill;
	SpinLockRelease(&slot->mutex);

	if (copy->inferred)
		copy->settled = infer_state(proc, &work, standstill.next_xid, &copy->state);
	copy->stalled_since = copy->settled && copy->state.hold == HOLD_NONE ? now : standstill.since;
}
