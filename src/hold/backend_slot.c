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

BackendEvents *sc_backend_events = NULL;
PaddedSlot *sc_backend_slots = NULL;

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

	sc_backend_slots = ShmemInitStruct("snapcache backends", shmem_size(), &found);
	sc_backend_events = (BackendEvents *) &sc_backend_slots[snapcache_max_procs()];
	if (found)
		return;

	memset(sc_backend_slots, 0, shmem_size());
	for (int i = 0; i < snapcache_max_procs(); i++)
		SpinLockInit(&sc_backend_slots[i].slot.mutex);
	pg_atomic_init_u32(&sc_backend_events->imports_begun, 0);
	pg_atomic_init_u32(&sc_backend_events->imports_ended, 0);
	pg_atomic_init_u32(&sc_backend_events->followers, 0);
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
	BackendSlot *slot = &sc_backend_slots[proc - ProcGlobal->allProcs].slot;
	LocalTransactionId lxid;
	bool		is_stalled;

	memset(copy, 0, sizeof(SlotCopy));
	copy->state.hold = copy->state.xid_hold = HOLD_UNKNOWN;

	SpinLockAcquire(&slot->mutex);
	lxid = sc_proc_lxid(present);
	if (slot->state.pid == present->pid && slot->state.lxid == lxid)
	{
		copy->state = slot->state;
		copy->settled = slot->settled || present->wait_event_info == WAIT_EVENT_CLIENT_READ;
		slot->passed |= to_pass && slot->state.hold == HOLD_NONE;
	}

	is_stalled = !copy->settled || copy->state.nranges == 0;
	if (!is_stalled || slot->stalled_lxid != lxid)
		slot->stalled_since = now;
	slot->stalled_lxid = is_stalled ? lxid : InvalidLocalTransactionId;
	copy->stalled_since = slot->stalled_since;
	SpinLockRelease(&slot->mutex);
}
