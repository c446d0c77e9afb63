/*-------------------------------------------------------------------------
 *
 * verdict.c
 *	  Why pruning does not get past something.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "replication/slot.h"
#include "replication/walsender.h"

#include "hold/backend_slot.h"

/* HOLD_NONE if the backend's snapshots are passed, once they are old enough */
HoldReason
sc_why_not_passed(PGPROC *proc)
{
	ReaderState state;

	return sc_slot_inspect(proc, &state);
}

/* Is there a walsender with no database, or a physical slot? */
bool
sc_has_physical_standby(void)
{
	bool		found = false;

	for (int i = MaxBackends - max_wal_senders; i < MaxBackends; i++)
	{
		volatile PGPROC *proc = &ProcGlobal->allProcs[i];

		if (proc->procLatch.owner_pid != 0 && !OidIsValid(proc->databaseId))
			return true;
	}

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots && !found; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		found = slot->in_use && SlotIsPhysical(slot);
	}
	LWLockRelease(ReplicationSlotControlLock);

	return found;
}

/* A clause for users, whose subject is the holder */
const char *
sc_hold_text(HoldReason reason)
{
	switch (reason)
	{
		case HOLD_NONE:
			break;
		case HOLD_WRITES:
			return "a statement or cursor that writes or locks rows is still open";
		case HOLD_UTILITY:
			return "a utility command, such as DDL, CALL or DO, is still running";
		case HOLD_READS_CTID:
			return "a query reads ctid, and so may follow a row to its later versions";
		case HOLD_C_FUNCTION:
			return "a transaction has used a volatile C function, which may have snapshots of its own";
		case HOLD_RETURNS_CURSOR:
			return "a transaction has used a stable function that returns a cursor";
		case HOLD_EXPORTED:
			return "a READ COMMITTED transaction has exported a snapshot";
		case HOLD_SERIALIZABLE:
			return "a SERIALIZABLE transaction is open that is not READ ONLY DEFERRABLE";
		case HOLD_MANY_QUERIES:
			return "a session has too many cursors open";
		case HOLD_UNKNOWN:
			return "a process holds a snapshot for something other than a client's query";
		case HOLD_YOUNG:
			return "a snapshot is not old enough yet";
		case HOLD_WALSENDER:
			return "a standby's feedback or a replication connection holds back cleanup";
		case HOLD_SLOT:
			return "a replication slot holds back cleanup";
		case HOLD_WRITER_AND_STANDBY:
			return "a transaction that has written is open, and passing it would cancel queries on a standby";
		case HOLD_MANY_WRITERS:
			return "too many old transactions that have written are open";
		case HOLD_CURSOR:
			return "a cursor on this table is open, and could be used with WHERE CURRENT OF";
		case HOLD_MAY_LOCK_KEYS:
			return "a foreign key references this table, and a REPEATABLE READ transaction is open that is not READ ONLY";
	}
	return NULL;
}
