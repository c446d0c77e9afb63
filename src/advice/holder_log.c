/*-------------------------------------------------------------------------
 *
 * holder_log.c
 *	  Noticing a holder that lasts, and logging it.
 *
 * A holder may be idle, or have no process at all, and we have no worker of our
 * own.  So once a second, some backend that has just committed looks at the
 * holders.  It gives up rather than wait for a lock.  Where nobody commits, nothing
 * piles up either.
 *
 * A holder that is seen for the first time gets a mark: the next xid.  It is the
 * same holder for as long as it is seen each time and holds an xid before that
 * mark.  That also times a standby whose xmin moves on but stays far behind.
 *
 * Nothing is done in recovery, where it is the primary that removes row versions.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <netdb.h>

#include "access/transam.h"
#include "common/ip.h"
#include "lib/stringinfo.h"
#include "storage/shmem.h"
#include "utils/backend_status.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "advice/holder_log.h"
#include "quote.h"
#include "settings.h"
#include "side_work.h"
#include "state.h"

#define HOLDERS_TRANCHE "SnapcacheHolders"
#define LOOK_USECS USECS_PER_SEC

/* No commit waits for more lines than this.  The rest are left for next time. */
#define MAX_LINES 8

typedef struct HolderRecord
{
	TimestampTz since;
	uint32		look;			/* the last at which it was seen */
	TransactionId mark;
	int			pid;			/* 0 for a slot, whose process can change */
	bool		logged;
} HolderRecord;

/* The atomics are read without the lock, and everything is written with it. */
typedef struct HolderRecords
{
	pg_atomic_uint64 looked_at;
	pg_atomic_uint32 tables_are_held;	/* by a holder that was seen twice */
	uint32		looks;
	HolderRecord records[FLEXIBLE_ARRAY_MEMBER];	/* by place */
} HolderRecords;

static HolderRecords *shared = NULL;
static LWLock *records_lock = NULL;

/* This is also true if the clock has been set back. */
static inline bool
is_due(TimestampTz last, TimestampTz now)
{
	return (uint64) (now - last) >= LOOK_USECS;
}

static int
process_of(const Holder *holder)
{
	return holder->proc != NULL ? holder->pid : 0;
}

/* Was it seen at the last look?  Caller holds the lock. */
static bool
is_recorded(const Holder *holder)
{
	const HolderRecord *record = &shared->records[holder->place];

	return record->since != 0 && record->look == shared->looks &&
		record->pid == process_of(holder) && TransactionIdPrecedes(holder->oldest, record->mark);
}

/*
 * A time since which it has held back cleanup, or 0 if it has not been seen yet
 */
TimestampTz
sc_holder_first_seen(const Holder *holder)
{
	TimestampTz since = 0;

	LWLockAcquire(records_lock, LW_SHARED);
	if (is_recorded(holder))
		since = shared->records[holder->place].since;
	LWLockRelease(records_lock);

	return since;
}

bool
sc_holder_has_lasted(const Holder *holder)
{
	TimestampTz since = sc_holder_first_seen(holder);

	return since != 0 && is_due(since, GetCurrentTimestamp());
}

/* Add what pg_stat_activity has on a process, without using the catalogs. */
static void
describe_process(StringInfo detail, int pid)
{
	for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++)
	{
		PgBackendStatus *status = &sc_local_beentry(i)->backendStatus;
		SockAddr   *client = &status->st_clientaddr;
		char		host[NI_MAXHOST];

		if (status->st_procpid != pid)
			continue;

		appendStringInfo(detail, ", application %s", sc_quote_name(status->st_appname));
		if ((client->addr.ss_family == AF_INET || client->addr.ss_family == AF_INET6) &&
			pg_getnameinfo_all(&client->addr, (int) client->salen, host, sizeof(host),
							   NULL, 0, NI_NUMERICHOST) == 0)
			appendStringInfo(detail, ", client %s", host);
		break;
	}
}

static void
write_log_line(const Holder *holder, TransactionId next_xid, TimestampTz now)
{
	TimestampTz since = sc_holder_first_seen(holder);
	const char *name;
	StringInfoData detail;

	if (holder->proc == NULL)
		name = psprintf(holder->kind == HOLDER_STANDBY ? "with slot %s" : "%s",
						sc_quote_name(NameStr(holder->slot)));
	else if (holder->kind == HOLDER_PREPARED)
		name = psprintf("%u", holder->xid);
	else
		name = psprintf("with PID %d", holder->pid);

	initStringInfo(&detail);
	appendStringInfo(&detail, "Oldest transaction ID %u, age %d",
					 holder->oldest, (int32) (next_xid - holder->oldest));
	if (OidIsValid(holder->database))
		appendStringInfo(&detail, ", database %u", holder->database);
	if (OidIsValid(holder->role))
		appendStringInfo(&detail, ", role %u", holder->role);
	if (holder->pid != 0)
		describe_process(&detail, holder->pid);

	ereport(LOG_SERVER_ONLY,
			(errmsg("%s %s has held back the cleanup of %s for %ld s",
					sc_holder_kind_name(holder->kind), name,
					holder->catalogs_only ? "catalogs" : "tables",
					TimestampDifferenceMilliseconds(since != 0 ? since : now, now) / 1000),
			 errdetail("%s.", detail.data),
			 errhint("While this lasts, the view snapcache_holders says how to end it."),
			 errhidestmt(true), errhidecontext(true)));
}

/* Returns the holders that are to be logged.  Caller holds the lock. */
static List *
update_records(List *holders, TransactionId next_xid, TimestampTz now)
{
	List	   *to_log = NIL;
	bool		tables_are_held = false;
	ListCell   *cell;

	foreach(cell, holders)
	{
		Holder	   *holder = lfirst(cell);
		HolderRecord *record = &shared->records[holder->place];
		bool		seen_before = is_recorded(holder);

		if (!seen_before)
		{
			record->since = now;
			record->mark = next_xid;
			record->pid = process_of(holder);
			record->logged = false;
		}
		record->look = shared->looks + 1;

		if (seen_before && !holder->catalogs_only)
			tables_are_held = true;
		if (seen_before && !record->logged && list_length(to_log) < MAX_LINES &&
			snapcache_log_holder_min_duration >= 0 &&
			now - record->since >= snapcache_log_holder_min_duration * USECS_PER_SEC)
		{
			record->logged = true;
			to_log = lappend(to_log, holder);
		}
	}

	shared->looks++;
	pg_atomic_write_u32(&shared->tables_are_held, tables_are_held);
	return to_log;
}

static void
look_at_holders(void *arg)
{
	MemoryContext caller;
	TransactionId next_xid = InvalidTransactionId;
	TimestampTz now;
	List	   *holders;
	List	   *to_log = NIL;
	ListCell   *cell;

	if (!LWLockConditionalAcquire(records_lock, LW_EXCLUSIVE))
		return;

	now = GetCurrentTimestamp();
	if (!is_due((TimestampTz) pg_atomic_read_u64(&shared->looked_at), now))
	{
		LWLockRelease(records_lock);
		return;
	}
	pg_atomic_write_u64(&shared->looked_at, now);

	/* This context is about to be emptied. */
	caller = MemoryContextSwitchTo(TopTransactionContext);
	if (sc_find_holders(false, &holders))
	{
		/* The lower half can be read without XidGenLock. */
		next_xid = XidFromFullTransactionId(TransamVariables->nextXid);
		to_log = update_records(holders, next_xid, now);
	}
	LWLockRelease(records_lock);

	/* The transaction is done with its copy, and will discard ours as well. */
	pgstat_clear_backend_activity_snapshot();
	foreach(cell, to_log)
		write_log_line(lfirst(cell), next_xid, now);
	MemoryContextSwitchTo(caller);
}

/*
 * Call after a commit, outside recovery.  Returns whether something has held
 * back the cleanup of tables for more than a moment.
 */
bool
sc_look_at_holders_if_due(TimestampTz now)
{
	if (is_due((TimestampTz) pg_atomic_read_u64(&shared->looked_at), now))
		(void) sc_side_work(look_at_holders, NULL);
	return pg_atomic_read_u32(&shared->tables_are_held) != 0;
}

static Size
records_size(void)
{
	return add_size(offsetof(HolderRecords, records),
					mul_size(sc_num_holder_places(), sizeof(HolderRecord)));
}

void
sc_holder_log_shmem_request(void)
{
	RequestAddinShmemSpace(records_size());
	sc_request_named_lock(HOLDERS_TRANCHE);
}

void
sc_holder_log_shmem_init(void)
{
	bool		found;

	shared = ShmemInitStruct("snapcache holders", records_size(), &found);
	records_lock = sc_named_lock(HOLDERS_TRANCHE);
	if (found)
		return;

	memset(shared, 0, records_size());
	pg_atomic_init_u64(&shared->looked_at, 0);
	pg_atomic_init_u32(&shared->tables_are_held, 0);
}
