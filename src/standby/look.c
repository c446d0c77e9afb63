/*-------------------------------------------------------------------------
 *
 * look.c
 *	  Finding out what the queries on this standby need.
 *
 * The reporter looks, to tell the primary, and replay does when it meets a removal.  They
 * share what they have seen, so that replay knows all that the primary has relied on.
 *
 * look_lock is held for a whole look, and guards everything here.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlogrecovery.h"
#include "replication/walsender.h"
#include "storage/ipc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "storage/sinvaladt.h"
#include "utils/timestamp.h"

#include "standby/look.h"
#include "standby/per_backend.h"
#include "standby/uplink.h"

#define LOOK_TRANCHE "SnapcacheStandby"

typedef struct Watched
{
	Sighting	seen;
	PassedClaims passed;
	int			pid;			/* these two say whose those are */
	LocalTransactionId lxid;
	uint32		ticket;			/* these two are for is_relied_on */
	XLogRecPtr	relied_on_until;
} Watched;

static LWLock *look_lock = NULL;
static Look *look = NULL;
static Watched *watched = NULL;

void
sc_look_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(Look));
	sc_request_per_backend(sizeof(Watched));
	sc_request_named_lock(LOOK_TRANCHE);
}

void
sc_look_shmem_init(void)
{
	bool		found;

	look_lock = sc_named_lock(LOOK_TRANCHE);
	watched = sc_init_per_backend("snapcache sightings", sizeof(Watched), &found);
	look = ShmemInitStruct("snapcache look", sizeof(Look), &found);
	if (!found)
		memset(look, 0, sizeof(Look));
}

/* An extension's worker may have been handed a snapshot of any age. */
static bool
may_be_dated(volatile PGPROC *proc)
{
	ptrdiff_t	number = proc - ProcGlobal->allProcs;

	return number < MaxConnections || number >= MaxBackends - max_wal_senders ||
		(proc->lockGroupLeader != NULL && proc->lockGroupLeader != proc);
}

/* Does one claim keep all that a later one of the same transaction does? */
static bool
covers(const Claim *earlier, const Claim *later)
{
	return earlier->newer_than <= later->newer_than &&
		(earlier->kind != CLAIM_RANGE ||
		 (later->kind == CLAIM_RANGE && TransactionIdPrecedesOrEquals(later->xmax, earlier->xmax)));
}

static bool
has_widened(const BackendClaims *backend, const PassedClaims *earlier)
{
	for (const Claim *claim = backend->claims; claim < backend->claims + backend->for_snapshots; claim++)
	{
		bool		is_covered = false;

		for (int i = 0; i < earlier->count; i++)
			is_covered |= covers(&earlier->claims[i], claim);
		if (!is_covered)
			return true;
	}
	return false;
}

/*
 * C code or a full slot widens a backend's claims, and then only the old ones show that removals
 * which are on their way spare it.  So those are kept until all such removals have been replayed.
 */
static void
check_reliance(Watched *entry)
{
	Answer		answer;

	if (!entry->passed.is_relied_on)
	{
		entry->ticket = sc_take_ticket();
		entry->relied_on_until = PG_UINT64_MAX;
	}
	(void) sc_read_answer(&answer);
	if ((int32) (answer.ticket - entry->ticket) >= 0)
		entry->relied_on_until = Min(entry->relied_on_until, answer.heeded_from);
	entry->passed.is_relied_on = look->moment < entry->relied_on_until;
}

static void
look_at_backend(VirtualTransactionId vxid, PGPROC *proc, const Conditions *conditions, uint32 followers,
				LookCallback take, void *arg)
{
	Watched    *entry = &watched[proc - ProcGlobal->allProcs];
	BackendClaims backend;

	if (entry->pid != proc->pid || entry->lxid != vxid.localTransactionId)
	{
		entry->pid = proc->pid;
		entry->lxid = vxid.localTransactionId;
		entry->passed.count = 0;
		entry->passed.is_relied_on = false;
	}

	sc_claim_backend(proc, vxid.localTransactionId, look, conditions, &entry->seen, &backend);
	if (backend.for_snapshots == 0)
		return;
	for (int i = 0; i < backend.count && !may_be_dated(proc); i++)
		backend.claims[i].newer_than = 0;

	if (backend.verdict.passed != 0 && entry->passed.count > 0 &&
		(entry->passed.is_relied_on || has_widened(&backend, &entry->passed)))
		check_reliance(entry);

	take(vxid, &backend, &entry->passed, arg);
	if (backend.verdict.passed == 0 || entry->passed.is_relied_on)
		return;
	entry->passed.followers = followers;
	entry->passed.count = backend.for_snapshots;
	memcpy(entry->passed.claims, backend.claims, backend.for_snapshots * sizeof(Claim));
}

/*
 * Call "take" for each backend that has an xmin.  Any other snapshot is newer than
 * *moment.  Returns false if an import may have escaped that.
 */
bool
sc_look_at_backends(const Conditions *conditions, LookCallback take, void *arg, XLogRecPtr *moment)
{
	uint32		imports = pg_atomic_read_u32(&sc_backend_events->imports_ended);
	uint32		followers = pg_atomic_read_u32(&sc_backend_events->followers);
	VirtualTransactionId *running;
	int			count;

	/* These locks are the barriers that sc_survey() has. */
	LWLockAcquire(look_lock, LW_EXCLUSIVE);
	*moment = GetXLogReplayRecPtr(NULL);
	running = GetCurrentVirtualXIDs(InvalidTransactionId, true, true, PROC_IN_LOGICAL_DECODING, &count);

	/* No error may follow, or the next look would take all backends for new. */
	sc_begin_look(look, *moment);
	for (int i = 0; i < count; i++)
	{
		PGPROC	   *proc = sc_vxid_proc(running[i]);

		if (proc != NULL && proc - ProcGlobal->allProcs < MaxBackends)
			look_at_backend(running[i], proc, conditions, followers, take, arg);
	}
	LWLockRelease(look_lock);
	pfree(running);

	/* pairs with the atomic addition before an import */
	pg_memory_barrier();
	return pg_atomic_read_u32(&sc_backend_events->imports_begun) == imports;
}

/* What has spared an exporter spares us, even if no look ever finds us passed. */
static void
inherit_claims(const Watched *exporter)
{
	Watched    *mine = &watched[MyProcNumber];

	mine->pid = MyProcPid;
	mine->lxid = sc_proc_lxid(MyProc);
	mine->passed = exporter->passed;
	mine->passed.is_relied_on = false;
}

/* Returns a moment before all snapshots of an exporter, or 0.  Caller holds the lock. */
static XLogRecPtr
take_after_exporter(const char *snapshot_id)
{
	char	   *rest;
	VirtualTransactionId vxid = {(int) strtol(snapshot_id, &rest, 16)};
	PGPROC	   *proc = sc_vxid_proc(vxid);
	const Watched *exporter;
	const Sighting *seen;
	SlotCopy	slot;
	XLogRecPtr	moment;

	vxid.localTransactionId = (LocalTransactionId) strtoul(rest + 1, NULL, 16);
	if (proc == NULL || proc - ProcGlobal->allProcs >= MaxConnections)
		return 0;

	exporter = &watched[proc - ProcGlobal->allProcs];
	seen = &exporter->seen;
	moment = sc_was_sighted(seen, look, proc->pid, vxid.localTransactionId) ? seen->older : look->moment;
	sc_read_slot(proc, GetCurrentTimestamp(), false, &slot);
	if (slot.inferred || slot.state.lxid != vxid.localTransactionId)
		return 0;
	if (exporter->pid == slot.state.pid && exporter->lxid == vxid.localTransactionId)
		inherit_claims(exporter);
	return slot.state.imported ? Min(moment, seen->imported_after) : moment;
}

/*
 * Called with NULL before an import, and with the snapshot's name when that has succeeded.
 *
 * Beside an old writer an importer could not be told from a much older query.  It would
 * then conflict with removals that were right for its exporter, and are still on their way.
 */
void
sc_date_import(const char *snapshot_id)
{
	if (watched == NULL || MyProcNumber >= MaxConnections)
		return;

	LWLockAcquire(look_lock, LW_EXCLUSIVE);
	watched[MyProcNumber].seen.imported_after = snapshot_id != NULL ? take_after_exporter(snapshot_id) : 0;
	LWLockRelease(look_lock);
}
