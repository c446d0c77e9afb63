/*-------------------------------------------------------------------------
 *
 * standbys.c
 *	  This server's standbys, and which of them have reported.
 *
 * A report is matched to its walsender by the slot's name.  Standbys without a slot can look
 * alike, so those of one address and name count as reported only if all of them are.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "replication/slot.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "hold/standbys.h"
#include "settings.h"
#include "state.h"

/* Only 17 and later keep such a time.  A slot's own spinlock guards its entry. */
typedef struct IdleSlot
{
	NameData	name;
	XLogRecPtr	restart_lsn;
	TimestampTz since;			/* zero if it was last seen in use */
} IdleSlot;

typedef struct IdleSlots
{
	volatile int inherited_age;
	IdleSlot	slots[FLEXIBLE_ARRAY_MEMBER];
} IdleSlots;

static IdleSlots *idle = NULL;

static Size
shmem_size(void)
{
	return add_size(offsetof(IdleSlots, slots), mul_size(max_replication_slots, sizeof(IdleSlot)));
}

void
sc_standbys_shmem_request(void)
{
	RequestAddinShmemSpace(shmem_size());
}

void
sc_standbys_shmem_init(void)
{
	bool		found;

	idle = ShmemInitStruct("snapcache idle slots", shmem_size(), &found);
	if (found)
		return;
	memset(idle, 0, shmem_size());
	idle->inherited_age = OWN_SLOT_AGE;
}

/* A standby goes by its primary's setting, since it is the primary that suffers. */
int
sc_inactive_slot_age(void)
{
	int			inherited = idle->inherited_age;

	return inherited != OWN_SLOT_AGE ? inherited : snapcache_prune_inactive_slot_age;
}

void
sc_inherit_inactive_slot_age(int seconds)
{
	idle->inherited_age = seconds;
}

/* Returns since when it has been seen unused, or zero.  Caller holds its spinlock. */
static TimestampTz
watch_slot(const ReplicationSlot *slot, TimestampTz now)
{
	IdleSlot   *seen = &idle->slots[slot - ReplicationSlotCtl->replication_slots];

	/* It may have been used, or made anew, since the last look. */
	if (seen->since == 0 || seen->since > now || seen->restart_lsn != slot->data.restart_lsn ||
		strcmp(NameStr(seen->name), NameStr(slot->data.name)) != 0)
		seen->since = now;
	seen->name = slot->data.name;
	seen->restart_lsn = slot->data.restart_lsn;
	if (slot->active_pid != 0)
		seen->since = 0;
	return seen->since;
}

static List *
find_slots(TimestampTz now)
{
	int			age = sc_inactive_slot_age();
	List	   *standbys = NIL;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];
		Standby    *standby;
		TimestampTz since;

		if (!slot->in_use || !SlotIsPhysical(slot))
			continue;

		standby = palloc0(sizeof(Standby));
		SpinLockAcquire(&slot->mutex);
		since = watch_slot(slot, now);
		standby->pid = slot->active_pid;
		standby->slot = slot->data.name;
		if (!sc_slot_is_invalidated(slot))
		{
			standby->xmin = slot->effective_xmin;
			standby->runs_queries = since != 0 && !XLogRecPtrIsInvalid(slot->data.restart_lsn);
		}
		SpinLockRelease(&slot->mutex);

		if (since != 0 && (age < 0 || now - since < age * USECS_PER_SEC) &&
			(standby->runs_queries || TransactionIdIsValid(standby->xmin)))
			standby->reason = HOLD_INACTIVE_SLOT;
		standbys = lappend(standbys, standby);
	}
	LWLockRelease(ReplicationSlotControlLock);

	return standbys;
}

/* Called now and then, so that a slot's time is known before anybody needs it */
void
sc_watch_slots(TimestampTz now)
{
	list_free_deep(find_slots(now));
}

/* pg_receivewal and a base backup tell no such position. */
static bool
replays(int pid)
{
	bool		result = false;

	for (WalSnd *sender = WalSndCtl->walsnds; sender < WalSndCtl->walsnds + max_wal_senders; sender++)
	{
		if (sender->pid != pid)
			continue;
		SpinLockAcquire(&sender->mutex);
		result = !XLogRecPtrIsInvalid(sender->apply);
		SpinLockRelease(&sender->mutex);
	}
	return result;
}

static List *
add_walsenders(List *standbys)
{
	for (int i = 0; i < max_wal_senders; i++)
	{
		volatile PGPROC *proc = &ProcGlobal->allProcs[MaxBackends - max_wal_senders + i];
		int			pid = proc->procLatch.owner_pid;
		TransactionId xmin = proc->xmin;
		Standby    *standby;

		if (pid == 0 || (OidIsValid(proc->databaseId) && (proc->statusFlags & PROC_AFFECTS_ALL_HORIZONS) == 0))
			continue;

		standby = unconstify(Standby *, sc_standby_of(standbys, pid, NULL));
		if (standby == NULL)
		{
			standby = palloc0(sizeof(Standby));
			standby->pid = pid;
			standby->client = sc_client_of_walsender(i, pid);
			standbys = lappend(standbys, standby);
		}
		if (!TransactionIdIsValid(standby->xmin))
			standby->xmin = xmin;
		standby->runs_queries = replays(pid);
	}
	return standbys;
}

static bool
may_be_from(const Report *report, const Standby *standby)
{
	return strcmp(NameStr(report->header.slot), NameStr(standby->slot)) == 0 &&
		(NameStr(standby->slot)[0] != '\0' || report->client == standby->client);
}

/* How far the oldest xmin that a report names is from a standby's feedback */
static uint32
distance(const Report *report, const Standby *standby)
{
	int32		oldest = PG_INT32_MAX;

	for (const Claim *claim = report->claims; claim < report->claims + report->header.nclaims; claim++)
	{
		if (claim->is_fed_back && TransactionIdIsValid(claim->xmin) && TransactionIdIsValid(standby->xmin))
			oldest = Min(oldest, (int32) (claim->xmin - standby->xmin));
	}
	return (uint32) llabs(oldest);
}

static bool
expects_report(const Standby *standby)
{
	return standby->pid != 0 && (standby->runs_queries || TransactionIdIsValid(standby->xmin));
}

/* Give a report to the standby that has none yet and fits it best. */
static void
match_report(const Report *report, List *standbys)
{
	Standby    *best = NULL;
	ListCell   *cell;

	foreach(cell, standbys)
	{
		Standby    *standby = lfirst(cell);

		if (expects_report(standby) && standby->report == NULL && may_be_from(report, standby) &&
			(best == NULL || distance(report, standby) < distance(report, best)))
			best = standby;
	}
	if (best != NULL)
		best->report = report;
}

/* A report of one that looks alike could be taken for this standby's. */
static void
distrust_alike(const Standby *unreported, List *standbys)
{
	ListCell   *cell;

	foreach(cell, standbys)
	{
		Standby    *standby = lfirst(cell);

		if (standby == unreported || (standby->report != NULL && may_be_from(standby->report, unreported)))
		{
			standby->report = NULL;
			standby->reason = HOLD_NO_REPORT;
		}
	}
}

List *
sc_find_standbys(TimestampTz now)
{
	List	   *standbys = add_walsenders(find_slots(now));
	ListCell   *cell;

	foreach(cell, standbys != NIL ? sc_read_reports(now) : NIL)
		match_report(lfirst(cell), standbys);

	foreach(cell, standbys)
	{
		const Standby *standby = lfirst(cell);

		if (expects_report(standby) && standby->report == NULL)
			distrust_alike(standby, standbys);
	}
	return standbys;
}

/* By its slot, if that is not NULL or empty.  Returns NULL for one that is new. */
const Standby *
sc_standby_of(List *standbys, int pid, const NameData *slot)
{
	bool		by_slot = slot != NULL && NameStr(*slot)[0] != '\0';
	ListCell   *cell;

	foreach(cell, standbys)
	{
		const Standby *standby = lfirst(cell);

		if (by_slot ? strcmp(NameStr(standby->slot), NameStr(*slot)) == 0 : standby->pid == pid)
			return standby;
	}
	return NULL;
}
