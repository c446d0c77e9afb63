/*-------------------------------------------------------------------------
 *
 * activity.c
 *	  Who holds how many subxids, and who is to blame for an overflow.
 *
 * A standby has no such transactions: those of its primary are not in PGPROCs.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "advice/activity.h"
#include "advice/overflow_counts.h"
#include "advice/overflow_log.h"
#include "procs.h"
#include "quote.h"

/* Caller holds ProcArrayLock. */
static bool
read_writer(int procno, Writer *writer)
{
	volatile PGPROC *proc = &ProcGlobal->allProcs[procno];
	int			subxids;

	writer->xid = sc_proc_xid(procno);
	if (!TransactionIdIsValid(writer->xid))
		return false;

	writer->pid = proc->pid;
	writer->role = proc->roleId;
	writer->overflowed = proc->subxidStatus.overflowed;
	writer->subxids = proc->subxidStatus.count;

	subxids = writer->overflowed ? sc_overflow_subxids(procno, writer->xid) : writer->subxids;
	writer->counted = (subxids >= writer->subxids);
	if (writer->counted)
		writer->subxids = subxids;

	return true;
}

/*
 * All running transactions that have an xid, whoever's they are
 */
Writer *
sc_list_writers(int *count)
{
	Writer	   *writers = palloc(sc_num_procs() * sizeof(Writer));

	*count = 0;
	LWLockAcquire(ProcArrayLock, LW_SHARED);
	for (int i = 0; i < sc_num_procs(); i++)
	{
		if (read_writer(i, &writers[*count]))
			(*count)++;
	}
	LWLockRelease(ProcArrayLock);

	return writers;
}

/*
 * The subxids of all of them but our own.  Allocates nothing.
 */
int64
sc_count_subxids(void)
{
	int64		total = 0;
	Writer		writer;

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	for (int i = 0; i < sc_num_procs(); i++)
	{
		if (i != MyProcNumber && read_writer(i, &writer))
			total += writer.subxids;
	}
	LWLockRelease(ProcArrayLock);

	return total;
}

/*
 * The rule by which pg_stat_activity shows a session's state and query
 */
bool
sc_may_see_role(Oid role)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
		has_privs_of_role(GetUserId(), role);
}

/*
 * A system view and its function are public unless the DBA has revoked that.
 */
bool
sc_may_read_view(const char *view, Oid function)
{
	return DatumGetBool(DirectFunctionCall2(has_table_privilege_name, CStringGetTextDatum(view),
											CStringGetTextDatum("SELECT"))) &&
		DatumGetBool(DirectFunctionCall2(has_function_privilege_id, ObjectIdGetDatum(function),
										 CStringGetTextDatum("EXECUTE")));
}

/*
 * Quote three columns of the one row of a system view that has a given key.
 * Fails softly if there is none, or if the view or its function is not public.
 */
static bool
look_up(const char *columns, const char *view, Oid function,
		const char *key, uint32 value, const char *result[3])
{
	MemoryContext caller = CurrentMemoryContext;
	bool		found;

	if (!sc_may_read_view(view, function))
		return false;

	SPI_connect();
	found = SPI_execute(psprintf("SELECT %s FROM %s WHERE %s OPERATOR(pg_catalog.=) '%u'",
								 columns, view, key, value), true, 1) == SPI_OK_SELECT &&
		SPI_processed == 1;
	for (int i = 0; found && i < 3; i++)
	{
		char	   *column = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, i + 1);

		result[i] = MemoryContextStrdup(caller, sc_quote_name(column ? column : ""));
	}
	SPI_finish();

	return found;
}

/* Says which process this is, as far as the user may see that */
char *
sc_name_process(int pid)
{
	const char *view = "pg_catalog.pg_stat_activity";
	const char *names[3];

	/* The server's own processes have no application, and most have no user. */
	if (look_up("backend_type, datname, NULL", view, F_PG_STAT_GET_ACTIVITY, "pid", pid, names) &&
		strcmp(names[0], "\"client backend\"") != 0 && strcmp(names[0], "\"\"") != 0)
		return psprintf("process %d (%s, database %s)", pid, names[0], names[1]);

	if (!look_up("application_name, usename, datname", view, F_PG_STAT_GET_ACTIVITY, "pid", pid, names))
		return psprintf("process %d", pid);
	if (strcmp(names[1], "\"\"") == 0)
		return psprintf("process %d (the server's own, database %s)", pid, names[2]);
	return psprintf("process %d (application %s, user %s, database %s)", pid, names[0], names[1], names[2]);
}

/* Its application and its client's address, each quoted */
bool
sc_look_up_walsender(int pid, const char *names[3])
{
	return look_up("application_name, client_addr, NULL", "pg_catalog.pg_stat_activity",
				   F_PG_STAT_GET_ACTIVITY, "pid", pid, names);
}

/* Its name, user and database, likewise */
bool
sc_look_up_prepared(TransactionId xid, const char *names[3])
{
	return look_up("gid, owner, database", "pg_catalog.pg_prepared_xacts",
				   F_PG_PREPARED_XACT, "transaction", xid, names);
}

static char *
name_writer(const Writer *writer)
{
	const char *names[3];

	if (writer->pid == 0)
	{
		if (!sc_look_up_prepared(writer->xid, names))
			return psprintf("Prepared transaction %u", writer->xid);
		return psprintf("Prepared transaction %s (user %s, database %s)",
						names[0], names[1], names[2]);
	}

	return psprintf("The transaction of %s", sc_name_process(writer->pid));
}

/*
 * A sentence or two about the oldest transaction that has overflowed, or NULL
 * if none is open.
 */
char *
sc_describe_culprit(void)
{
	int			count;
	Writer	   *writers = sc_list_writers(&count);
	Writer	   *oldest = NULL;
	int			others = -1;

	for (Writer *writer = writers; writer < writers + count; writer++)
	{
		if (!writer->overflowed)
			continue;
		others++;
		if (oldest == NULL || TransactionIdPrecedes(writer->xid, oldest->xid))
			oldest = writer;
	}

	if (oldest == NULL)
		return NULL;
	if (!sc_may_see_role(oldest->role))
		return pstrdup("A transaction of another role has overflowed; a member of pg_read_all_stats can see which.");

	return psprintf("%s has overflowed%s.%s", name_writer(oldest),
					oldest->counted ? psprintf(", and has %d subtransactions", oldest->subxids) : "",
					others > 0 ? " It is the oldest of several; see snapcache_activity." : "");
}

/*
 * A sentence or two about the application that was overflowed for longest, or
 * NULL if nothing has been counted.
 */
char *
sc_describe_overflow_counts(void)
{
	int			count;
	OverflowCount *list = sc_list_overflow_counts(&count);
	OverflowCount *worst = list;
	const char *user;

	if (count == 0)
		return NULL;
	for (int i = 1; i < count; i++)
	{
		if (list[i].usecs > worst->usecs)
			worst = &list[i];
	}

	if (!sc_may_see_role(worst->role))
		return pstrdup("Transactions of another role overflowed since the last reset; a member of pg_read_all_stats can see which.");

	user = GetUserNameFromId(worst->role, true);
	return psprintf("Since the last reset, application %s (user %s) overflowed in %lld transaction%s, for %.1f s in all, with up to %d subtransactions.%s",
					sc_quote_name(worst->application), sc_quote_name(user ? user : ""),
					(long long) worst->transactions, worst->transactions == 1 ? "" : "s",
					(double) worst->usecs / USECS_PER_SEC, worst->most_subxids,
					count > 1 ? " Others did for less time; see snapcache_overflows." : "");
}
