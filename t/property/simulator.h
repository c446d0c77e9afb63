/*-------------------------------------------------------------------------
 *
 * simulator.h
 *	  The cache's own source, compiled into a make-believe server.
 *
 * All that the source asks of the server is answered from the variables here, so
 * that one process can play every backend.  snapcache must not be loaded too.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SIMULATOR_H
#define SIMULATOR_H

#include "access/transam.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"

#include "compat.h"

/* The past of one xid, as pg_xact and pg_subtrans would have it */
typedef struct Fate
{
	TransactionId parent;
	bool		committed;
	bool		aborted;
} Fate;

static struct
{
	FullTransactionId latestCompletedXid;
	TransactionId oldestXid;
	uint64		xactCompletionCount;
} variables;

static PGPROC *current_proc;
static int	nbackends;
static int	nprepared;
static bool recovering;
static TransactionId first_xid;
static Fate *fates;

#define FATE(xid) (fates[(uint32) ((xid) - first_xid)])

#undef TransamVariables
#undef MyProcNumber
#define TransamVariables (&variables)
#define MyProc current_proc
#define MyProcNumber 0
#define MaxBackends nbackends
#define max_prepared_xacts nprepared
#define GetMaxSnapshotXidCount() (nbackends + nprepared)
#define GetMaxSnapshotSubxidCount() ((PGPROC_MAX_CACHED_SUBXIDS + 1) * (nbackends + nprepared))
#define RecoveryInProgress() recovering
#define TransactionIdDidCommit(xid) FATE(xid).committed
#define TransactionIdDidAbort(xid) FATE(xid).aborted
#define ShmemInitStruct(name, size, found) \
	(*(found) = false, (void *) CACHELINEALIGN(palloc0((size) + PG_CACHE_LINE_SIZE)))

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "cache/shared_snapshot.c"
#include "incremental/apply.c"
#include "incremental/apply_primary.c"
#include "incremental/apply_standby.c"
#include "incremental/in_progress.c"
#include "incremental/reader_fill.c"
#include "incremental/reader_mirror.c"
#include "incremental/reader_share.c"
#include "incremental/xid_hidden.c"
#include "incremental/xid_list.c"
#include "incremental/xid_queue.c"
/* NOLINTEND(bugprone-suspicious-include) */

static bool suspended;
static CounterSlot counters;

const SnapshotHookAPI *snapcache_core;
volatile bool *sc_suspended = &suspended;
CounterSlot *sc_counter_slots = &counters;
const char *sc_unlogged_cause;
int			snapcache_share_min_xids = 1;
uint32		sc_map_span;

void
sc_suspend_from_hook(const char *cause)
{
	elog(ERROR, "suspended: %s", cause);
}

void
sc_finish_suspension(void)
{
}

void
sc_stay_awake(void)
{
}

TransactionId
sc_map_lookup(TransactionId xid)
{
	if (sc_map_span == 0)
		return InvalidTransactionId;
	return TransactionIdIsValid(FATE(xid).parent) ? FATE(xid).parent : xid;
}

/* What that source keeps for each process */
typedef struct Process
{
	PGPROC		proc;
	TransactionId announced_xid;
	bool		unlisted;
	int			nannounced;
	uint32		known_tail;
	Mirror		mirrors[NUM_PARTS];
	Filled		filled[lengthof(filled)];
} Process;

static void
switch_to(Process *next)
{
	Process    *old = (Process *) current_proc;

	if (old != NULL)
	{
		old->announced_xid = sc_announced_xid;
		old->unlisted = unlisted;
		old->nannounced = nannounced;
		old->known_tail = known_tail;
		memcpy(old->mirrors, mirrors, sizeof(mirrors));
		memcpy(old->filled, filled, sizeof(filled));
	}
	current_proc = &next->proc;
	sc_announced_xid = next->announced_xid;
	unlisted = next->unlisted;
	nannounced = next->nannounced;
	known_tail = next->known_tail;
	memcpy(mirrors, next->mirrors, sizeof(mirrors));
	memcpy(filled, next->filled, sizeof(filled));
}

#endif							/* SIMULATOR_H */
