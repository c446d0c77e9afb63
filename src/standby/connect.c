/*-------------------------------------------------------------------------
 *
 * connect.c
 *	  The reporter's connection to the primary.
 *
 * It has the walreceiver's host, credentials and name, but is an ordinary connection to a
 * database.  Before 17, libpqwalreceiver could make only one that takes up a walsender.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlogrecovery.h"
#include "common/string.h"
#include "miscadmin.h"
#include "replication/walreceiver.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "standby/connect.h"
#include "standby/protocol.h"

#define DEFAULT_DATABASE "postgres"

/* For each step of connecting */
#define TIMEOUT_MS 10000

Upstream
sc_find_upstream(void)
{
	Upstream	upstream = {0};

	SpinLockAcquire(&WalRcv->mutex);
	if (WalRcv->walRcvState == WALRCV_STREAMING && WalRcv->ready_to_display)
	{
		upstream.receiver = WalRcv->pid;
		strlcpy(upstream.host, WalRcv->sender_host, sizeof(upstream.host));
		upstream.port = WalRcv->sender_port;
		strlcpy(NameStr(upstream.slot), WalRcv->slotname, NAMEDATALEN);
	}
	SpinLockRelease(&WalRcv->mutex);

	return upstream;
}

/* Returns false after the timeout.  It also returns when the latch is set. */
bool
sc_wait_for_socket(PGconn *connection, int events, long timeout)
{
	int			result = WaitLatchOrSocket(MyLatch, events | WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
										   PQsocket(connection), timeout, PG_WAIT_EXTENSION);

	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	return (result & WL_TIMEOUT) == 0;
}

/* A physical standby has no use for the one in primary_conninfo, so that is free for us. */
static const char *
choose_database(void)
{
	PQconninfoOption *options = PQconninfoParse(PrimaryConnInfo, NULL);
	const char *database = DEFAULT_DATABASE;

	for (PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++)
	{
		if (strcmp(option->keyword, "dbname") == 0 && option->val != NULL && option->val[0] != '\0' &&
			strcmp(option->val, "replication") != 0)
			database = pstrdup(option->val);
	}
	PQconninfoFree(options);
	return database;
}

static PGconn *
begin_connecting(const Upstream *upstream, const char *database, const char *password)
{
	const char *const keywords[] = {
		"dbname", "dbname", "host", "port", "password", "replication", "fallback_application_name", NULL
	};
	const char *const values[] = {
		PrimaryConnInfo, database, upstream->host, psprintf("%d", upstream->port), password, "false",
		cluster_name[0] != '\0' ? cluster_name : "walreceiver", NULL
	};

	return PQconnectStartParams(keywords, values, true);
}

/* Returns false after a timeout. */
static bool
finish_connecting(PGconn *connection)
{
	PostgresPollingStatusType status = PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;

	while (status != PGRES_POLLING_OK && status != PGRES_POLLING_FAILED)
	{
		int			event = status == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE;
		int			result = WaitLatchOrSocket(MyLatch, event | WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
											   PQsocket(connection), TIMEOUT_MS, PG_WAIT_EXTENSION);

		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if ((result & WL_TIMEOUT) != 0)
			return false;
		if ((result & event) != 0)
			status = PQconnectPoll(connection);
	}
	return true;
}

/*
 * A password file often has the standby's password only for the database "replication".
 * libpq looks that up before it sends anything.
 */
static PGconn *
connect_with_replication_password(const Upstream *upstream, const char *database)
{
	PGconn	   *lookup = begin_connecting(upstream, "replication", NULL);
	PGconn	   *connection = begin_connecting(upstream, database, PQpass(lookup));

	PQfinish(lookup);
	return connection;
}

static const char *
start_reports(PGconn *connection)
{
	PGresult   *result;
	const char *problem = NULL;

	if (!PQsendQuery(connection, START_REPORTS))
		return pchomp(PQerrorMessage(connection));
	while (PQisBusy(connection))
	{
		if (!sc_wait_for_socket(connection, WL_SOCKET_READABLE, TIMEOUT_MS))
			return "The primary does not answer.";
		if (!PQconsumeInput(connection))
			return pchomp(PQerrorMessage(connection));
	}

	result = PQgetResult(connection);
	if (PQresultStatus(result) == PGRES_COMMAND_OK)
		problem = "The primary has not loaded snapcache.";
	else if (PQresultStatus(result) != PGRES_COPY_BOTH || PQsetnonblocking(connection, true) != 0)
		problem = pchomp(PQerrorMessage(connection));
	PQclear(result);
	return problem;
}

/* Returns one that is ready for reports, or NULL.  libpq's messages have no password. */
PGconn *
sc_connect_upstream(const Upstream *upstream, Failure *failure)
{
	const char *database = choose_database();
	PGconn	   *connection = begin_connecting(upstream, database, NULL);
	bool		has_answered = finish_connecting(connection);

	if (PQconnectionNeedsPassword(connection))
	{
		PQfinish(connection);
		connection = connect_with_replication_password(upstream, database);
		has_answered = finish_connecting(connection);
	}

	if (PQstatus(connection) != CONNECTION_OK)
	{
		failure->detail = has_answered ? pchomp(PQerrorMessage(connection)) : "The primary does not answer.";
		failure->hint = psprintf("In the primary's pg_hba.conf, let the user of \"primary_conninfo\" connect to database \"%s\", "
								 "or name another database there with \"dbname\".", database);
	}
	else
	{
		failure->detail = start_reports(connection);
		failure->hint = "Preload the same release of snapcache on the primary.";
		if (failure->detail == NULL)
			return connection;
	}
	PQfinish(connection);
	return NULL;
}
