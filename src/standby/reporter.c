/*-------------------------------------------------------------------------
 *
 * reporter.c
 *	  The background worker that tells the primary what a standby's queries need.
 *
 * It runs for as long as recovery does, in no database.  It is connected while the walreceiver
 * is.  When it is not, it still looks at the backends, so that replay knows their age.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "lib/stringinfo.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "replication/walreceiver.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "elapsed.h"
#include "hold/verdict.h"
#include "standby/compose.h"
#include "standby/connect.h"
#include "standby/per_backend.h"
#include "standby/reporter.h"
#include "standby/uplink.h"

/* A queue on the primary keeps what has been deleted since the last report. */
#define PRUNING_PAUSE_MS 2
#define IDLE_PAUSE_MS 250

#define BEHIND_MS 1000
#define SILENCE_MS 30000

/* Each attempt that fails leaves a line in the primary's log. */
#define FIRST_RETRY_MS 1000
#define LAST_RETRY_MS 60000

PGDLLEXPORT void snapcache_reporter_main(Datum unused);

typedef struct Link
{
	PGconn	   *connection;		/* or NULL */
	int			receiver;		/* as in Upstream */
	Answer		answer;
	TimestampTz answered;
	TimestampTz sent;
	TimestampTz attempted;
	int			retry_ms;		/* from then on, however that has ended */
	bool		has_failed;		/* has it? */
	bool		has_complained;
	bool		was_reloaded;	/* since then? */
} Link;

static Link link_state;
static Report report;

static void
disconnect(void)
{
	PQfinish(link_state.connection);
	link_state.connection = NULL;
	link_state.answer.is_pruning = false;
	sc_publish_answer(NULL, false);
}

static void
at_exit(int code, Datum arg)
{
	disconnect();
}

/* Once, until it has worked again or the configuration is reloaded */
static void
complain(Failure failure)
{
	if (!link_state.has_complained || link_state.was_reloaded)
		ereport(LOG,
				(errcode(ERRCODE_CONNECTION_FAILURE),
				 errmsg("snapcache cannot report this standby's queries, so pruning on the primary does not get past them"),
				 errdetail_internal("%s", failure.detail),
				 failure.hint != NULL ? errhint("%s", failure.hint) : 0));
	link_state.has_complained = true;
	link_state.was_reloaded = false;
}

static void
keep_connected(TimestampTz now)
{
	Upstream	upstream = sc_find_upstream();
	HoldReason	reason = sc_why_nothing_is_passed();
	Failure		failure = {0};

	if (upstream.receiver != link_state.receiver)
	{
		link_state.retry_ms = 0;
		link_state.has_failed = false;
	}
	if (link_state.connection != NULL &&
		(upstream.receiver != link_state.receiver || reason != HOLD_NONE || sc_has_passed(link_state.answered, now, SILENCE_MS)))
		disconnect();
	link_state.receiver = upstream.receiver;
	report.header.slot = upstream.slot;

	if (link_state.connection != NULL || upstream.receiver == 0 || !sc_has_passed(link_state.attempted, now, link_state.retry_ms))
		return;

	if (reason != HOLD_NONE)
		failure.detail = psprintf("On this server, %s.", sc_hold_text(reason));
	else
		link_state.connection = sc_connect_upstream(&upstream, &failure);
	link_state.attempted = link_state.answered = GetCurrentTimestamp();

	/* The first failure may only mean that the primary is shutting down. */
	if (link_state.connection == NULL && link_state.has_failed)
		complain(failure);
	if (link_state.connection != NULL && link_state.has_complained)
		ereport(LOG, (errmsg("snapcache reports this standby's queries to the primary")));
	link_state.has_complained &= link_state.connection == NULL;
	link_state.retry_ms = link_state.has_failed && link_state.connection == NULL ? Min(2 * link_state.retry_ms, LAST_RETRY_MS) : FIRST_RETRY_MS;
	link_state.has_failed = link_state.connection == NULL;
}

/* Returns false if the connection has ended. */
static bool
read_answers(TimestampTz now)
{
	char	   *data;
	int			length;

	if (!PQconsumeInput(link_state.connection))
		return false;
	while ((length = PQgetCopyData(link_state.connection, &data, true)) > 0)
	{
		if (length == sizeof(Answer))
			memcpy(&link_state.answer, data, sizeof(Answer));
		link_state.answered = now;
		PQfreemem(data);
	}
	return length == 0;
}

/* Likewise.  No report is queued behind another, since only the latest matters. */
static bool
send_report(TimestampTz now)
{
	static StringInfoData last;
	StringInfoData message;
	int			unsent = PQflush(link_state.connection);

	if (unsent != 0)
		return unsent > 0;

	initStringInfo(&message);
	appendBinaryStringInfo(&message, (char *) &report.header, sizeof(ReportHeader));
	appendBinaryStringInfo(&message, (char *) report.claims, report.header.nclaims * (int) sizeof(Claim));
	appendBinaryStringInfo(&message, (char *) report.culprits, report.header.nculprits * (int) sizeof(Culprit));
	if (last.data == NULL)
		last.data = MemoryContextAlloc(TopMemoryContext, sizeof(Report));
	else if (message.len == last.len && memcmp(message.data, last.data, last.len) == 0 &&
			 link_state.sent > link_state.attempted && !sc_has_passed(link_state.sent, now, IDLE_PAUSE_MS))
		return true;

	memcpy(last.data, message.data, last.len = message.len);
	link_state.sent = now;
	return PQputCopyData(link_state.connection, message.data, message.len) >= 0 && PQflush(link_state.connection) >= 0;
}

/* Has it taken long to replay what had been received? */
static bool
replay_is_behind(TimestampTz now)
{
	static XLogRecPtr received = InvalidXLogRecPtr;
	static TimestampTz since = 0;
	static bool is_behind = false;
	bool		is_late = since != 0 && sc_has_passed(since, now, BEHIND_MS);

	if (GetXLogReplayRecPtr(NULL) < received)
		return is_behind |= is_late;

	received = GetWalRcvFlushRecPtr(NULL, NULL);
	since = now;
	return is_behind = is_late;
}

static void
report_once(void)
{
	TimestampTz now = GetCurrentTimestamp();
	bool		is_behind = replay_is_behind(now);
	const char *name;
	bool		is_valid;

	if (link_state.connection != NULL && !read_answers(now))
		disconnect();
	keep_connected(now);
	if (link_state.connection != NULL)
		sc_publish_answer(&link_state.answer, is_behind);

	name = PQparameterStatus(link_state.connection, "application_name");
	report.header.ticket = sc_last_ticket();
	is_valid = sc_compose_report(&report, name != NULL ? name : "", is_behind);
	if (link_state.connection != NULL && is_valid && !send_report(now))
		disconnect();
}

void
snapcache_reporter_main(Datum unused)
{
	MemoryContext context = AllocSetContextCreate(TopMemoryContext, "snapcache reporter", ALLOCSET_DEFAULT_SIZES);

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	before_shmem_exit(at_exit, 0);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(context);

	while (RecoveryInProgress())
	{
		if (HotStandbyActive() || !EnableHotStandby)
			report_once();
		MemoryContextReset(context);

		if (link_state.connection != NULL && !link_state.answer.is_pruning)
			(void) sc_wait_for_socket(link_state.connection, WL_SOCKET_READABLE, IDLE_PAUSE_MS);
		else
		{
			(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
							 link_state.connection != NULL ? PRUNING_PAUSE_MS : IDLE_PAUSE_MS, PG_WAIT_EXTENSION);
			ResetLatch(MyLatch);
			CHECK_FOR_INTERRUPTS();
		}

		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
			link_state.retry_ms = Min(link_state.retry_ms, 1);
			link_state.was_reloaded = true;
		}
	}
}

/* It gives its slot back when recovery ends. */
void
sc_register_reporter(void)
{
	BackgroundWorker worker = {
		.bgw_name = "snapcache reporter",
		.bgw_type = "snapcache reporter",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_PostmasterStart,
		.bgw_restart_time = 1,
		.bgw_library_name = "snapcache",
		.bgw_function_name = "snapcache_reporter_main",
	};

	if (sc_may_be_standby)
		RegisterBackgroundWorker(&worker);
}
