/*-------------------------------------------------------------------------
 *
 * reports.c
 *	  What the standbys of this server have reported.
 *
 * Each report has a place for as long as the backend that receives it lives.  A report
 * only saves its standby from conflicts.  No row is lost there if it is wrong.
 *
 * reports_lock guards everything here.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "replication/walsender.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "hold/hookless.h"
#include "hold/reports.h"
#include "state.h"

#define REPORTS_TRANCHE "SnapcacheReports"

typedef struct Receiver
{
	PGPROC	   *proc;			/* NULL if the place is free */
	bool		stop;
	TimestampTz received;		/* or zero */
	Report		report;
} Receiver;

typedef struct Walsender
{
	int			pid;
	uint64		client;
} Walsender;

typedef struct Reports
{
	int			count;			/* of receivers; may be read without the lock */
	Receiver	receivers[FLEXIBLE_ARRAY_MEMBER];
} Reports;

static LWLock *reports_lock = NULL;
static Reports *shared = NULL;
static Walsender *walsenders = NULL;
static Receiver *mine = NULL;

/* The receiver for a standby that has restarted may not have noticed yet. */
static inline int
num_places(void)
{
	return max_wal_senders + 2;
}

static Size
reports_size(void)
{
	return add_size(offsetof(Reports, receivers), mul_size(num_places(), sizeof(Receiver)));
}

void
sc_reports_shmem_request(void)
{
	RequestAddinShmemSpace(reports_size() + max_wal_senders * sizeof(Walsender));
	sc_request_named_lock(REPORTS_TRANCHE);
}

void
sc_reports_shmem_init(void)
{
	Size		size = reports_size() + max_wal_senders * sizeof(Walsender);
	bool		found;

	reports_lock = sc_named_lock(REPORTS_TRANCHE);
	shared = ShmemInitStruct("snapcache reports", size, &found);
	walsenders = (Walsender *) &shared->receivers[num_places()];
	if (!found)
		memset(shared, 0, size);
}

static void
detach(int code, Datum arg)
{
	LWLockReleaseAll();
	LWLockAcquire(reports_lock, LW_EXCLUSIVE);
	mine->proc = NULL;
	shared->count--;
	LWLockRelease(reports_lock);
}

/* Take a place until this process exits.  Returns false if there is none. */
bool
sc_attach_receiver(void)
{
	LWLockAcquire(reports_lock, LW_EXCLUSIVE);
	for (int i = 0; i < num_places() && mine == NULL; i++)
	{
		if (shared->receivers[i].proc != NULL)
			continue;
		mine = &shared->receivers[i];
		mine->proc = MyProc;
		mine->stop = false;
		mine->received = 0;
		shared->count++;
	}
	LWLockRelease(reports_lock);

	if (mine != NULL)
		before_shmem_exit(detach, 0);
	return mine != NULL;
}

static void
copy_report(Report *to, const Report *from)
{
	to->header = from->header;
	memcpy(to->claims, from->claims, from->header.nclaims * sizeof(Claim));
	memcpy(to->culprits, from->culprits, from->header.nculprits * sizeof(Culprit));
}

void
sc_store_report(const Report *report, TimestampTz now)
{
	LWLockAcquire(reports_lock, LW_EXCLUSIVE);
	copy_report(&mine->report, report);
	mine->received = now;
	LWLockRelease(reports_lock);
}

/*
 * Without a slot, all that ties a standby's two connections together is their address and
 * application name.  This returns a hash of those, or 0.
 */
static uint64
client_of(PGPROC *proc)
{
	volatile PgBackendStatus *status = sc_status_of(proc);
	SockAddr	client;
	uint64		hash;

	if (status == NULL || status->st_procpid == 0)
		return 0;

	/* The last byte is always zero.  What is torn now is right the next time. */
	client = unvolatize(PgBackendStatus *, status)->st_clientaddr;
	hash = hash_bytes_extended((const unsigned char *) status->st_appname, (int) strlen(status->st_appname), 0);
	if (client.addr.ss_family == AF_INET)
		return hash_bytes_extended((const unsigned char *) &((struct sockaddr_in *) &client.addr)->sin_addr,
								   sizeof(struct in_addr), hash);
	if (client.addr.ss_family == AF_INET6)
		return hash_bytes_extended((const unsigned char *) &((struct sockaddr_in6 *) &client.addr)->sin6_addr,
								   sizeof(struct in6_addr), hash);
	return hash;
}

/* A receiver does this for those who can't: the reporter is not in pg_stat_activity. */
void
sc_note_clients(void)
{
	LWLockAcquire(reports_lock, LW_EXCLUSIVE);
	mine->report.client = client_of(MyProc);
	for (int i = 0; i < max_wal_senders; i++)
	{
		PGPROC	   *proc = &ProcGlobal->allProcs[MaxBackends - max_wal_senders + i];

		walsenders[i].pid = proc->procLatch.owner_pid;
		walsenders[i].client = walsenders[i].pid != 0 ? client_of(proc) : 0;
	}
	LWLockRelease(reports_lock);
}

/* Takes its place among the walsenders' PGPROCs.  Returns 0 if nothing is known. */
uint64
sc_client_of_walsender(int place, int pid)
{
	uint64		client;

	LWLockAcquire(reports_lock, LW_SHARED);
	client = walsenders[place].pid == pid ? walsenders[place].client : 0;
	LWLockRelease(reports_lock);

	return client;
}

/* Copies of those that are recent */
List *
sc_read_reports(TimestampTz now)
{
	List	   *reports = NIL;

	if (shared->count == 0)
		return NIL;

	LWLockAcquire(reports_lock, LW_SHARED);
	for (Receiver *receiver = shared->receivers; receiver < shared->receivers + num_places(); receiver++)
	{
		Report	   *copy;

		if (receiver->proc == NULL || llabs(now - receiver->received) > REPORT_LIFETIME_MS * INT64CONST(1000))
			continue;
		copy = palloc(sizeof(Report));
		copy_report(copy, &receiver->report);
		copy->client = receiver->report.client;
		reports = lappend(reports, copy);
	}
	LWLockRelease(reports_lock);

	return reports;
}

static void
wake_receivers(Oid to_stop)
{
	if (shared->count == 0)
		return;

	LWLockAcquire(reports_lock, LW_EXCLUSIVE);
	for (Receiver *receiver = shared->receivers; receiver < shared->receivers + num_places(); receiver++)
	{
		if (receiver->proc == NULL)
			continue;
		receiver->stop |= receiver->proc->databaseId == to_stop;
		SetLatch(&receiver->proc->procLatch);
	}
	LWLockRelease(reports_lock);
}

/* Called when a worker starts, or turns to another table */
void
sc_wake_receivers(void)
{
	wake_receivers(InvalidOid);
}

/* For a command that needs that database to itself, and will wait a little for that */
void
sc_stop_receivers_in(Oid database)
{
	wake_receivers(database);
}

bool
sc_receiver_must_stop(void)
{
	return ((volatile Receiver *) mine)->stop;
}
