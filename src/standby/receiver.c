/*-------------------------------------------------------------------------
 *
 * receiver.c
 *	  The backend that receives a standby's reports.
 *
 * It ends the transaction of its first statement, as VACUUM does, and never returns from
 * that.  It runs on a primary, or on a standby that has others below it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

/*
 * With these, libpq.h needs other libraries' headers, which Debian does not install along
 * with the server's.  They change struct Port, so this file must not look into that.
 */
#undef ENABLE_GSS
#undef USE_OPENSSL

#include "access/xact.h"
#include "access/xlog.h"
#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "replication/walreceiver.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/sinval.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/pidfile.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "elapsed.h"
#include "hold/standbys.h"
#include "prune/databases.h"
#include "standby/receiver.h"
#include "standby/truncation.h"
#include "standby/uplink.h"
#include "state.h"
#include "wal_end.h"

#define CHORES_MS 100
#define GIVE_WAY_MS 10
#define HEARTBEAT_MS 1000
#define SILENCE_MS 60000

/* A ticket that is yet to be handed back */
typedef struct Promise
{
	bool		is_open;
	uint32		ticket;
	uint32		own_ticket;		/* in recovery, for our own primary */
	RoundCounts rounds;			/* otherwise, those that were under way */
} Promise;

static Report report;
static TimestampTz last_report = 0;
static TimeoutId stall_timeout;

/* True once in each interval, and if the clock has been set back */
static bool
is_due(TimestampTz *last, TimestampTz now, int milliseconds)
{
	if (!sc_has_passed(*last, now, milliseconds))
		return false;
	*last = now;
	return true;
}

static void
reject_report(void)
{
	ereport(ERROR,
			(errcode(ERRCODE_PROTOCOL_VIOLATION),
			 errmsg("invalid report from a standby"),
			 errhint("Both servers must have the same release of snapcache.")));
}

static inline void
terminate(char *text, Size size)
{
	text[		size - 1] = '\0';
}

static void
parse_report(StringInfo message)
{
	ReportHeader *header = &report.header;

	pq_copymsgbytes(message, (char *) header, sizeof(ReportHeader));
	if ((uint32) header->nclaims > MAX_REPORT_CLAIMS || (uint32) header->nculprits > MAX_CULPRITS ||
		header->writers > LAST_HOLD_REASON)
		reject_report();
	pq_copymsgbytes(message, (char *) report.claims, header->nclaims * (int) sizeof(Claim));
	pq_copymsgbytes(message, (char *) report.culprits, header->nculprits * (int) sizeof(Culprit));
	pq_getmsgend(message);
	terminate(NameStr(header->slot), NAMEDATALEN);

	for (const Claim *claim = report.claims; claim < report.claims + header->nclaims; claim++)
	{
		if (claim->kind > CLAIM_TABLE || claim->reason > LAST_HOLD_REASON)
			reject_report();
	}
	for (Culprit *culprit = report.culprits; culprit < report.culprits + header->nculprits; culprit++)
	{
		if (culprit->reason > LAST_HOLD_REASON || !IS_VALID_TIMESTAMP(culprit->since))
			reject_report();
		terminate(NameStr(culprit->standby), NAMEDATALEN);
		terminate(NameStr(culprit->slot), NAMEDATALEN);
		terminate(NameStr(culprit->application), NAMEDATALEN);
		terminate(culprit->query, sizeof(culprit->query));
	}
}

/*
 * A message that stalls halfway blocks us, and we could then give way to nobody.  This
 * ends that wait as pg_terminate_backend() would.  It runs in a signal handler.
 */
static void
end_stall(void)
{
	InterruptPending = true;
	ProcDiePending = true;
}

/* Returns false if none has come.  This exits if the standby has gone. */
static bool
read_report(void)
{
	StringInfoData message;
	unsigned char type;
	int			count;

	pq_startmsgread();
	count = pq_getbyte_if_available(&type);
	if (count == 0)
	{
		pq_endmsgread();
		return false;
	}

	initStringInfo(&message);
	enable_timeout_after(stall_timeout, REPORT_LIFETIME_MS);
	if (count == EOF || type != 'd' || pq_getmessage(&message, sizeof(Report)) == EOF)
		proc_exit(0);
	disable_timeout(stall_timeout, false);
	CHECK_FOR_INTERRUPTS();
	parse_report(&message);
	pfree(message.data);
	return true;
}

static void
make_promise(Promise *promise)
{
	promise->is_open = true;
	promise->ticket = report.header.ticket;
	if (RecoveryInProgress())
		promise->own_ticket = sc_take_ticket();
	sc_count_rounds(&promise->rounds);
}

static void
update_answer(Answer *answer, Promise *promise)
{
	XLogRecPtr	heeded_from = InvalidXLogRecPtr;

	answer->slot_age = sc_inactive_slot_age();
	answer->is_in_use = sc_pruning_is_in_use();
	if (RecoveryInProgress())
	{
		Answer		above;

		/* We pass on WAL before we replay it, so our lag is no matter. */
		(void) sc_read_answer(&above);
		answer->is_pruning = above.is_pruning;
		if (!promise->is_open || (above.is_pruning && (int32) (above.ticket - promise->own_ticket) < 0))
			return;
		heeded_from = above.is_pruning ? above.heeded_from : GetWalRcvFlushRecPtr(NULL, NULL);
	}
	else
	{
		answer->is_pruning = sc_databases->workers != 0;
		if (!promise->is_open || !sc_rounds_have_ended(&promise->rounds))
			return;
		heeded_from = sc_end_of_wal();
		XLogFlush(heeded_from);
	}

	answer->ticket = promise->ticket;
	answer->heeded_from = heeded_from;
	promise->is_open = false;
}

/* A smart shutdown waits for clients, and tells only pg_ctl that it has begun. */
static bool
server_is_stopping(void)
{
	FILE	   *file = AllocateFile("postmaster.pid", "r");
	char		line[MAXPGPATH + 2] = "";

	if (file == NULL)
		return false;
	for (int i = 0; i < LOCK_FILE_LINE_PM_STATUS && fgets(line, sizeof(line), file) != NULL;)
		i++;
	FreeFile(file);
	return strncmp(line, PM_STATUS_STOPPING, strlen(PM_STATUS_STOPPING)) == 0;
}

static void
send_answer(const Answer *answer, TimestampTz now)
{
	static Answer last;
	static TimestampTz last_heartbeat = 0;
	bool		is_heartbeat = is_due(&last_heartbeat, now, HEARTBEAT_MS);

	if (is_heartbeat && server_is_stopping())
		proc_exit(0);
	if (!is_heartbeat && answer->ticket == last.ticket && answer->slot_age == last.slot_age &&
		answer->is_in_use == last.is_in_use && answer->is_pruning == last.is_pruning)
		return;

	last = *answer;
	enable_timeout_after(stall_timeout, REPORT_LIFETIME_MS);
	if (pq_putmessage('d', (const char *) answer, sizeof(Answer)) == EOF || pq_flush() == EOF)
		proc_exit(0);
	disable_timeout(stall_timeout, false);
}

static void
do_chores(TimestampTz now)
{
	int64		silence = llabs(now - last_report) / 1000;

	if (silence > SILENCE_MS || sc_receiver_must_stop())
		proc_exit(0);
	if (silence > REPORT_LIFETIME_MS)
		report.header.nclaims = 0;

	sc_note_clients();
	if (!RecoveryInProgress())
		sc_prevent_truncation(&report);

	if (catchupInterruptPending)
		ProcessCatchupInterrupt();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
}

static void
receive_reports(void)
{
	MemoryContext context = AllocSetContextCreate(TopMemoryContext, "snapcache receiver", ALLOCSET_DEFAULT_SIZES);
	static Answer answer;
	Promise		promise = {0};
	TimestampTz last_chores = 0;
	TimestampTz last_giving = 0;
	bool		has_locks = false;
	WaitEvent	event = {.events = WL_LATCH_SET};

	last_report = GetCurrentTimestamp();
	for (;;)
	{
		TimestampTz now = GetCurrentTimestamp();
		bool		has_news = false;

		MemoryContextSwitchTo(context);
		MemoryContextReset(context);
		while (read_report())
			has_news = true;
		if (has_news)
			sc_store_report(&report, last_report = now);
		if (has_news && !promise.is_open && report.header.ticket != answer.ticket)
			make_promise(&promise);

		if (is_due(&last_chores, now, CHORES_MS) || (event.events & WL_LATCH_SET) != 0)
		{
			do_chores(now);
			last_giving = 0;
		}
		if (is_due(&last_giving, now, GIVE_WAY_MS))
			has_locks = sc_give_way();

		update_answer(&answer, &promise);
		send_answer(&answer, now);

		ModifyWaitEvent(FeBeWaitSet, FeBeWaitSetSocketPos, WL_SOCKET_READABLE, NULL);
		if (WaitEventSetWait(FeBeWaitSet, promise.is_open ? 1 : has_locks ? GIVE_WAY_MS : HEARTBEAT_MS,
							 &event, 1, WAIT_EVENT_CLIENT_READ) == 0)
			event.events = 0;
		if ((event.events & WL_POSTMASTER_DEATH) != 0)
			proc_exit(1);
		if ((event.events & WL_LATCH_SET) != 0)
			ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

bool
sc_starts_reports(const Node *statement)
{
	const VariableSetStmt *set = (const VariableSetStmt *) statement;

	return IsA(statement, VariableSetStmt) && set->kind == VAR_SET_VALUE && strcmp(set->name, REPORT_SETTING) == 0;
}

/* This does not return. */
void
sc_receive_reports(const VariableSetStmt *statement, bool is_toplevel)
{
	StringInfoData response;

	if (!superuser() && !has_rolreplication(GetUserId()))
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg("permission denied to report a standby's queries"),
				 errdetail("Only roles with the REPLICATION attribute may do so.")));
	PreventInTransactionBlock(is_toplevel, "SET " REPORT_SETTING);
	if (strcmp(ExtractSetVariableArgs(unconstify(VariableSetStmt *, statement)), CppAsString2(REPORT_PROTOCOL)) != 0 ||
		MyBackendType != B_BACKEND || MyProcPort == NULL)
		reject_report();
	if (!sc_attach_receiver())
		ereport(ERROR,
				(errcode(ERRCODE_TOO_MANY_CONNECTIONS),
				 errmsg("more standbys report their queries than \"max_wal_senders\" allows")));

	ExitOnAnyError = true;
	disable_timeout(STATEMENT_TIMEOUT, false);
	stall_timeout = RegisterTimeout(USER_TIMEOUT, end_stall);
	CommitTransactionCommand();
	pgstat_report_activity(STATE_IDLE, NULL);

	/* CopyBothResponse, in text format and with no columns */
	pq_beginmessage(&response, 'W');
	pq_sendbyte(&response, 0);
	pq_sendint16(&response, 0);
	pq_endmessage(&response);

	receive_reports();
}
