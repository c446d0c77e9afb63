/*-------------------------------------------------------------------------
 *
 * backend_slot.c
 *	  What each backend tells the pruning workers about its snapshots.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/shmem.h"

#include "hold/backend_slot.h"

ReaderEvents *sc_reader_events = NULL;
PaddedSlot *sc_reader_slots = NULL;

static Size
shmem_size(void)
{
	return mul_size(MaxBackends + 1, sizeof(PaddedSlot));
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

	sc_reader_slots = ShmemInitStruct("snapcache readers", shmem_size(), &found);
	sc_reader_events = (ReaderEvents *) &sc_reader_slots[MaxBackends];
	if (found)
		return;

	memset(sc_reader_slots, 0, shmem_size());
	for (int i = 0; i < MaxBackends; i++)
		SpinLockInit(&sc_reader_slots[i].slot.mutex);
	pg_atomic_init_u32(&sc_reader_events->imports_begun, 0);
	pg_atomic_init_u32(&sc_reader_events->imports_ended, 0);
	pg_atomic_init_u32(&sc_reader_events->followers, 0);
}

/*
 * Copy a backend's state, and say what keeps it from being passed.  If nothing
 * does, it is told that a horizon with at most this limit relies on the copy.
 */
HoldReason
sc_slot_pass(PGPROC *proc, uint64 limit, ReaderState *state)
{
	volatile PGPROC *now = proc;
	ptrdiff_t	procno = proc - ProcGlobal->allProcs;
	ReaderSlot *slot;
	HoldReason	hold = HOLD_UNKNOWN;

	memset(state, 0, sizeof(ReaderState));
	if (procno >= MaxBackends)
		return HOLD_UNKNOWN;

	slot = &sc_reader_slots[procno].slot;
	SpinLockAcquire(&slot->mutex);
	if (slot->state.pid == now->pid && slot->state.lxid == sc_proc_lxid(now))
	{
		*state = slot->state;
		if (state->hold != HOLD_NONE)
			hold = state->hold;
		else if (state->nranges > 0)
		{
			hold = HOLD_NONE;
			slot->passes.count += limit != 0;
			slot->passes.limit = Max(slot->passes.limit, limit);
		}
	}
	SpinLockRelease(&slot->mutex);

	return hold;
}

/* The same, but the backend is told nothing, so the copy is only a hint. */
HoldReason
sc_slot_inspect(PGPROC *proc, ReaderState *state)
{
	return sc_slot_pass(proc, 0, state);
}
