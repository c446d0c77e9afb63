/*-------------------------------------------------------------------------
 *
 * holders.c
 *	  What holds back the removal of dead row versions.
 *
 * This follows ComputeXidHorizons(), but keeps the contributors apart.  It needs
 * no catalog, so that it serves the log as well as the view and the advice.
 *
 * Every snapshot's xmin is at or before the oldest running xid.  An xmin that is
 * no older than a new snapshot's would be is therefore nobody's fault, or that of
 * the transaction with that xid, and makes a victim and no holder.  A victim can
 * still keep pruning from getting past that transaction.
 *
 * Nothing is removed on the strength of the result, so the PGPROCs of processes are
 * read without a lock.  A race can add or drop a holder that is just ending.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "replication/slot.h"
#include "utils/snapmgr.h"

#include "hold/holders.h"
#include "procs.h"

/* A slot can hold tables at one xid, and catalogs at an older one. */
int
sc_num_holder_places(void)
{
	return sc_num_procs() + 2 * max_replication_slots;
}

const char *
sc_holder_kind_name(HolderKind kind)
{
	static const char *const names[] = {
		[HOLDER_SESSION] = "session",
		[HOLDER_PREPARED] = "prepared transaction",
		[HOLDER_STANDBY] = "standby",
		[HOLDER_PHYSICAL_SLOT] = "physical slot",
		[HOLDER_LOGICAL_SLOT] = "logical slot",
	};

	return names[kind];
}

static List *
add_holder(List *holders, const Holder *holder)
{
	Holder	   *copy = palloc(sizeof(Holder));

	*copy = *holder;
	return lappend(holders, copy);
}

static Holder
describe_proc(int procno, HolderKind kind, TransactionId xid)
{
	PGPROC	   *proc = &ProcGlobal->allProcs[procno];
	Holder		holder = {
		.kind = kind,
		.place = procno,
		.xid = xid,
		.database = proc->databaseId,
		.role = proc->roleId,
		.pid = proc->pid,
		.proc = proc,
	};

	return holder;
}

/* Add all that have an xid or an xmin. */
static List *
add_processes(List *holders)
{
	for (int i = 0; i < snapcache_max_procs(); i++)
	{
		volatile PGPROC *proc = &ProcGlobal->allProcs[i];
		TransactionId xid = proc->xid;
		TransactionId xmin = proc->xmin;
		PGPROC	   *leader;
		uint8		flags;
		Holder		holder;

		if (!TransactionIdIsValid(xid) && !TransactionIdIsValid(xmin))
			continue;

		/* A walsender leaves its xmin behind when it exits. */
		if (proc->procLatch.owner_pid == 0)
			continue;

		flags = proc->statusFlags;
		if ((flags & (PROC_IN_VACUUM | PROC_IN_LOGICAL_DECODING)) != 0)
			continue;

		/* A parallel worker has its leader's snapshot. */
		leader = proc->lockGroupLeader;
		if (leader != NULL && leader != proc)
			continue;

		/* The statement that asks is no news. */
		if (proc == MyProc && !IsTransactionBlock())
			xmin = InvalidTransactionId;

		holder = describe_proc(i, (flags & PROC_AFFECTS_ALL_HORIZONS) != 0 ? HOLDER_STANDBY : HOLDER_SESSION, xid);
		holder.xmin = xmin;
		holders = add_holder(holders, &holder);
	}
	return holders;
}

/* Caller holds ProcArrayLock. */
static List *
add_prepared(List *holders)
{
	for (int i = snapcache_max_procs(); i < sc_num_procs(); i++)
	{
		TransactionId xid = sc_proc_xid(i);
		Holder		holder;

		if (!TransactionIdIsValid(xid))
			continue;
		holder = describe_proc(i, HOLDER_PREPARED, xid);
		holders = add_holder(holders, &holder);
	}
	return holders;
}

static inline bool
is_before(TransactionId xid, TransactionId limit)
{
	return TransactionIdIsValid(xid) && TransactionIdPrecedes(xid, limit);
}

/* A slot that nobody uses will not move on when the others do. */
static bool
slot_holds(const Holder *slot, TransactionId xid, TransactionId present)
{
	return slot->pid == 0 ? TransactionIdIsValid(xid) : is_before(xid, present);
}

/*
 * This follows ReplicationSlotsComputeRequiredXmin().  Caller holds
 * ReplicationSlotControlLock.
 */
static List *
add_slots(List *holders, TransactionId present)
{
	for (int i = 0; i < max_replication_slots; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];
		Holder		holder = {.place = sc_num_procs() + 2 * i};
		TransactionId xmin;
		TransactionId catalog_xmin;
		bool		invalidated;

		if (!slot->in_use)
			continue;

		SpinLockAcquire(&slot->mutex);
		xmin = slot->effective_xmin;
		catalog_xmin = slot->effective_catalog_xmin;
		invalidated = sc_slot_is_invalidated(slot);
		holder.database = slot->data.database;
		holder.pid = slot->active_pid;
		holder.slot = slot->data.name;
		SpinLockRelease(&slot->mutex);

		if (invalidated)
			continue;

		holder.kind = OidIsValid(holder.database) ? HOLDER_LOGICAL_SLOT :
			holder.pid != 0 ? HOLDER_STANDBY : HOLDER_PHYSICAL_SLOT;

		/* Whatever holds tables holds catalogs too. */
		if (TransactionIdIsValid(xmin) && !is_before(catalog_xmin, xmin))
			catalog_xmin = InvalidTransactionId;

		if (slot_holds(&holder, xmin, present))
		{
			holder.oldest = holder.xmin = xmin;
			holders = add_holder(holders, &holder);
		}
		if (slot_holds(&holder, catalog_xmin, present))
		{
			holder.place++;
			holder.oldest = holder.xmin = catalog_xmin;
			holder.catalogs_only = true;
			holders = add_holder(holders, &holder);
		}
	}
	return holders;
}

static bool
lock_shared(LWLock *lock, bool wait)
{
	if (!wait)
		return LWLockConditionalAcquire(lock, LW_SHARED);
	LWLockAcquire(lock, LW_SHARED);
	return true;
}

static int
compare_age(const ListCell *a, const ListCell *b)
{
	const Holder *first = lfirst(a);
	const Holder *second = lfirst(b);

	if (first->oldest == second->oldest)
		return first->place - second->place;
	return TransactionIdPrecedes(first->oldest, second->oldest) ? -1 : 1;
}

static int
compare_xid(const ListCell *a, const ListCell *b)
{
	return TransactionIdPrecedes(((const Holder *) lfirst(a))->xid, ((const Holder *) lfirst(b))->xid) ? -1 : 1;
}

/* Set older_writers, and return the oldest xid if it precedes "present". */
static TransactionId
rank_writers(List *holders, TransactionId present)
{
	List	   *writers = NIL;
	ListCell   *cell;

	foreach(cell, holders)
	{
		Holder	   *holder = lfirst(cell);

		if (is_before(holder->xid, present))
			writers = lappend(writers, holder);
	}

	list_sort(writers, compare_xid);
	foreach(cell, writers)
		((Holder *) lfirst(cell))->older_writers = foreach_current_index(cell);
	return writers != NIL ? ((Holder *) linitial(writers))->xid : present;
}

/*
 * List all holders, whoever's they are, in no order.  A victim's "oldest" is its xid,
 * and so may be invalid.  This acquires only memory and LWLocks.  Unless "wait", it
 * returns false if one of those is not free.
 *
 * In recovery the caller must have taken a snapshot just now.
 */
bool
sc_find_holders_and_victims(bool wait, List **result)
{
	/* In this order, a transaction that is being prepared is not missed. */
	List	   *holders = add_processes(NIL);
	TransactionId present;		/* the xmin that a new snapshot would have */
	ListCell   *cell;

	if (!lock_shared(ProcArrayLock, wait))
		return false;
	holders = add_prepared(holders);
	present = XidFromFullTransactionId(TransamVariables->latestCompletedXid);
	LWLockRelease(ProcArrayLock);
	TransactionIdAdvance(present);

	/* The primary's transactions have no PGPROCs. */
	present = rank_writers(holders, RecoveryInProgress() ? RecentXmin : present);

	foreach(cell, holders)
	{
		Holder	   *holder = lfirst(cell);

		holder->oldest = is_before(holder->xmin, present) ? holder->xmin : holder->xid;
	}

	if (!lock_shared(ReplicationSlotControlLock, wait))
		return false;
	*result = add_slots(holders, present);
	LWLockRelease(ReplicationSlotControlLock);
	return true;
}

/* The same without the victims, and with the oldest first */
bool
sc_find_holders(bool wait, List **result)
{
	List	   *all;
	ListCell   *cell;

	if (!sc_find_holders_and_victims(wait, &all))
		return false;

	*result = NIL;
	foreach(cell, all)
	{
		if (TransactionIdIsValid(((Holder *) lfirst(cell))->oldest))
			*result = lappend(*result, lfirst(cell));
	}
	list_sort(*result, compare_age);
	return true;
}

/*
 * The xid at which it holds a database's ordinary tables, or an invalid one.  A
 * session's snapshot counts only in its own database.  But its xid holds back the
 * xmin of every snapshot, anywhere.
 */
TransactionId
sc_holds_tables_at(const Holder *holder, Oid database)
{
	if (holder->catalogs_only)
		return InvalidTransactionId;
	if (holder->kind != HOLDER_SESSION || holder->database == database)
		return holder->oldest;
	return holder->xid;
}
