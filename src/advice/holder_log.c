/*-------------------------------------------------------------------------
 *
 * holder_log.c
 *	  Noticing a holder that lasts, and logging it and its end.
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
#include "advice/tolls.h"
#include "compat.h"
#include "quote.h"
#include "settings.h"
#include "side_work.h"

#define LOOK_USECS USECS_PER_SEC

/* No commit logs more new holders than this.  The rest are left for next time. */
#define MAX_LINES 8

/* Of more holders at a time, only the oldest have their end logged. */
#define MAX_LOGGED 32

/* A longer time between two looks means that nobody was running statements. */
#define MAX_TOLL_SECONDS 2.0

typedef struct HolderRecord
{
	TimestampTz since;
	uint32		look;			/* the last at which it was seen */
	TransactionId mark;
	int			pid;			/* 0 for a slot, whose process can change */
	bool		logged;
} HolderRecord;

/* One whose end is to be logged too */
typedef struct LoggedHolder
{
	Tenure		tenure;
	bool		catalogs_only;
	int			ntolls;			/* once it has ended */
	char		name[HOLDER_NAME_SIZE];
} LoggedHolder;

/* What one look has found to log */
typedef struct News
{
	List	   *lasting;		/* Holders */
	List	   *ended;			/* LoggedHolders */
} News;

/* The atomics are read without sc_holders_lock, and everything is written with it. */
typedef struct HolderRecords
{
	pg_atomic_uint64 looked_at;
	pg_atomic_uint32 tables_are_held;	/* by a holder that was seen twice */
	uint32		looks;
	int			nlogged;
	LoggedHolder logged[MAX_LOGGED];
	HolderRecord records[FLEXIBLE_ARRAY_MEMBER];	/* by place */
} HolderRecords;

static HolderRecords *shared = NULL;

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

	LWLockAcquire(sc_holders_lock, LW_SHARED);
	if (is_recorded(holder))
		since = shared->records[holder->place].since;
	LWLockRelease(sc_holders_lock);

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

static char *
name_holder(const Holder *holder)
{
	const char *kind = sc_holder_kind_name(holder->kind);

	if (holder->proc == NULL)
		return psprintf(holder->kind == HOLDER_STANDBY ? "%s with slot %s" : "%s %s", kind, sc_quote_name(NameStr(holder->slot)));
	if (holder->kind == HOLDER_PREPARED)
		return psprintf("%s %u", kind, holder->xid);
	return psprintf("%s with PID %d", kind, holder->pid);
}

static void
log_lasting(const Holder *holder, TransactionId next_xid, TimestampTz now)
{
	TimestampTz since = sc_holder_first_seen(holder);
	StringInfoData detail;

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
			(errmsg("%s has held back the cleanup of %s for %ld s",
					name_holder(holder),
					holder->catalogs_only ? "catalogs" : "tables",
					TimestampDifferenceMilliseconds(since != 0 ? since : now, now) / 1000),
			 errdetail("%s.", detail.data),
			 errhint("While this lasts, the view snapcache_holders says how to end it."),
			 errhidestmt(true), errhidecontext(true)));
}

static void
log_ended(const LoggedHolder *ended, TimestampTz last_seen)
{
	ereport(LOG_SERVER_ONLY,
			(errmsg("%s has stopped holding back the cleanup of %s after %ld s",
					ended->name, ended->catalogs_only ? "catalogs" : "tables",
					TimestampDifferenceMilliseconds(ended->tenure.since, last_seen) / 1000),
			 ended->catalogs_only ? 0 :
			 ended->ntolls == 0 ? errdetail("No table was seen to be slowed or pruned meanwhile.") :
			 errdetail_plural("An entry follows for the %d table that was slowed or pruned meanwhile.",
							  "Entries follow for the %d tables that were slowed or pruned meanwhile.",
							  ended->ntolls, ended->ntolls),
			 errhidestmt(true), errhidecontext(true)));
}

/* Mark the holders that the last look has seen too.  Returns them as LastingHolders. */
static List *
renew_records(List *holders)
{
	List	   *lasting = NIL;
	ListCell   *cell;

	foreach(cell, holders)
	{
		LastingHolder holder = {lfirst(cell)};

		if (!is_recorded(holder.holder))
			continue;
		holder.since = shared->records[holder.holder->place].since;
		lasting = lappend(lasting, memcpy(palloc(sizeof(holder)), &holder, sizeof(holder)));
	}

	shared->looks++;
	foreach(cell, lasting)
		shared->records[((LastingHolder *) lfirst(cell))->holder->place].look = shared->looks;
	return lasting;
}

static bool
goes_on(Tenure tenure)
{
	return shared->records[tenure.place].since == tenure.since && shared->records[tenure.place].look == shared->looks;
}

/* Returns copies of the LoggedHolders that have ended. */
static List *
close_records(TimestampTz now)
{
	List	   *ended = NIL;

	for (int i = shared->nlogged - 1; i >= 0; i--)
	{
		LoggedHolder *holder = &shared->logged[i];

		if (goes_on(holder->tenure))
			continue;
		holder->ntolls = sc_close_tolls(holder->tenure, holder->name, now);
		ended = lcons(memcpy(palloc(sizeof(LoggedHolder)), holder, sizeof(LoggedHolder)), ended);
		*holder = shared->logged[--shared->nlogged];
	}
	return ended;
}

static void
await_end(const Holder *holder, TimestampTz since)
{
	LoggedHolder logged = {{holder->place, since}, holder->catalogs_only};

	strlcpy(logged.name, name_holder(holder), sizeof(logged.name));
	if (shared->nlogged < MAX_LOGGED)
		shared->logged[shared->nlogged++] = logged;
}

/* Record the new holders.  Returns those that are now to be logged. */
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

		if (!is_recorded(holder))
		{
			record->since = now;
			record->look = shared->looks;
			record->mark = next_xid;
			record->pid = process_of(holder);
			record->logged = false;
			continue;
		}

		tables_are_held |= !holder->catalogs_only;
		if (!record->logged && list_length(to_log) < MAX_LINES && snapcache_log_holder_min_duration >= 0 &&
			now - record->since >= snapcache_log_holder_min_duration * USECS_PER_SEC)
		{
			record->logged = true;
			await_end(holder, record->since);
			to_log = lappend(to_log, holder);
		}
	}

	pg_atomic_write_u32(&shared->tables_are_held, tables_are_held);
	return to_log;
}

/* Caller holds the lock, as for the functions from renew_records() on. */
static News
take_in(List *holders, TransactionId next_xid, TimestampTz last, TimestampTz now)
{
	List	   *lasting = renew_records(holders);
	News		news;

	sc_add_tolls(snapcache_log_holder_min_duration >= 0 ? lasting : NIL,
				 Min((double) llabs(now - last) / USECS_PER_SEC, MAX_TOLL_SECONDS));
	news.ended = close_records(now);
	news.lasting = update_records(holders, next_xid, now);
	sc_review_tolls(goes_on, now);
	return news;
}

static void
look_at_holders(void *arg)
{
	MemoryContext caller;
	TransactionId next_xid = InvalidTransactionId;
	TimestampTz last;
	TimestampTz now;
	List	   *holders;
	News		news = {0};
	ListCell   *cell;

	if (!LWLockConditionalAcquire(sc_holders_lock, LW_EXCLUSIVE))
		return;

	last = (TimestampTz) pg_atomic_read_u64(&shared->looked_at);
	now = GetCurrentTimestamp();
	if (!is_due(last, now))
	{
		LWLockRelease(sc_holders_lock);
		return;
	}
	pg_atomic_write_u64(&shared->looked_at, now);

	/* This context is about to be emptied. */
	caller = MemoryContextSwitchTo(TopTransactionContext);
	if (sc_find_holders(false, &holders))
	{
		/* The lower half can be read without XidGenLock. */
		next_xid = XidFromFullTransactionId(TransamVariables->nextXid);
		news = take_in(holders, next_xid, last, now);
	}
	LWLockRelease(sc_holders_lock);

	/* The transaction is done with its copy, and will discard ours as well. */
	pgstat_clear_backend_activity_snapshot();
	foreach(cell, news.ended)
		log_ended(lfirst(cell), last);
	foreach(cell, news.lasting)
		log_lasting(lfirst(cell), next_xid, now);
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
}

void
sc_holder_log_shmem_init(void)
{
	bool		found;

	shared = ShmemInitStruct("snapcache holders", records_size(), &found);
	if (found)
		return;

	memset(shared, 0, records_size());
	pg_atomic_init_u64(&shared->looked_at, 0);
	pg_atomic_init_u32(&shared->tables_are_held, 0);
}
