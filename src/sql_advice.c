/*-------------------------------------------------------------------------
 *
 * sql_advice.c
 *	  The SQL functions behind the views that say who is to blame.
 *
 * Anybody may call them, so each leaves out what its caller may not see.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "advice/activity.h"
#include "advice/dead_reads.h"
#include "advice/holder_advice.h"
#include "advice/holder_log.h"
#include "advice/overflow_counts.h"
#include "hold/verdict.h"
#include "prune/choice.h"
#include "prune/eligible.h"
#include "prune/status.h"
#include "quote.h"
#include "sql_api.h"

PG_FUNCTION_INFO_V1(snapcache_overflow_counts);
PG_FUNCTION_INFO_V1(snapcache_horizons);
PG_FUNCTION_INFO_V1(snapcache_standby_holders);
PG_FUNCTION_INFO_V1(snapcache_dead_reads);

static void
put_row(FunctionCallInfo fcinfo, int ncolumns, Datum *values, bool *nulls)
{
	ReturnSetInfo *rsinfo = (ReturnSetInfo *) fcinfo->resultinfo;

	if (rsinfo->setDesc->natts != ncolumns)
		elog(ERROR, "return type must be a row type of %d columns", ncolumns);
	tuplestore_putvalues(rsinfo->setResult, rsinfo->setDesc, values, nulls);
}

/*
 * The rows of snapcache_overflows
 */
Datum
snapcache_overflow_counts(PG_FUNCTION_ARGS)
{
	OverflowCount *list;
	int			count;

	sc_require_preload();

	InitMaterializedSRF(fcinfo, 0);
	list = sc_list_overflow_counts(&count);

	for (OverflowCount *entry = list; entry < list + count; entry++)
	{
		Datum		values[] = {
			CStringGetTextDatum(entry->application),
			ObjectIdGetDatum(entry->role),
			Int64GetDatum(entry->transactions),
			Float8GetDatum((double) entry->usecs / USECS_PER_SEC),
			Int32GetDatum(entry->most_subxids),
			TimestampTzGetDatum(entry->last_ended),
		};
		bool		nulls[lengthof(values)] = {0};

		if (sc_may_see_role(entry->role))
			put_row(fcinfo, lengthof(values), values, nulls);
	}

	return (Datum) 0;
}

static Datum
text_or_zero(const char *string)
{
	return string != NULL ? CStringGetTextDatum(string) : (Datum) 0;
}

/*
 * A prepared transaction's name, or NULL if it has ended.  Caller is connected to
 * SPI.  The view is read once, since each reading lists them all.
 */
static char *
find_gid(TransactionId xid, SPITupleTable **prepared)
{
	if (*prepared == NULL)
	{
		if (SPI_execute("SELECT transaction, gid FROM pg_catalog.pg_prepared_xacts", true, 0) != SPI_OK_SELECT)
			elog(ERROR, "could not read pg_prepared_xacts");
		*prepared = SPI_tuptable;
	}

	for (uint64 i = 0; i < (*prepared)->numvals; i++)
	{
		HeapTuple	row = (*prepared)->vals[i];
		bool		isnull;

		if (DatumGetTransactionId(SPI_getbinval(row, (*prepared)->tupdesc, 1, &isnull)) == xid)
			return SPI_getvalue(row, (*prepared)->tupdesc, 2);
	}
	return NULL;
}

/*
 * The command that would end a holder.  We never run it, but a superuser may,
 * so no function of a user's must fit its calls better.
 */
static char *
ending_command(const Holder *holder, const char *gid, const Culprit *culprit)
{
	switch (holder->kind)
	{
		case HOLDER_SESSION:
			return psprintf("SELECT pg_catalog.pg_terminate_backend(%d);", holder->pid);
		case HOLDER_PREPARED:
			return psprintf("ROLLBACK PREPARED %s;", sc_quote_literal(gid));
		case HOLDER_STANDBY:
			/* On the primary that pid or name is somebody else's. */
			if (culprit != NULL && culprit->pid != 0)
				return psprintf("SELECT pg_catalog.pg_terminate_backend(%d) WHERE pg_catalog.pg_is_in_recovery();", culprit->pid);
			if (culprit != NULL && NameStr(culprit->slot)[0] != '\0')
				return psprintf("SELECT pg_catalog.pg_drop_replication_slot(%s) WHERE pg_catalog.pg_is_in_recovery();",
								sc_quote_literal(NameStr(culprit->slot)));

			/* If its walsender were ended, it would connect again. */
			return pstrdup("ALTER SYSTEM SET hot_standby_feedback = off; SELECT pg_catalog.pg_reload_conf();");
		case HOLDER_PHYSICAL_SLOT:
		case HOLDER_LOGICAL_SLOT:
			break;
	}
	return psprintf("%sSELECT pg_catalog.pg_drop_replication_slot(%s);",
					holder->pid != 0 ? psprintf("SELECT pg_catalog.pg_terminate_backend(%d, 5000); ", holder->pid) : "",
					sc_quote_literal(NameStr(holder->slot)));
}

/* With the escapes of sc_quote_name(), so that it can be a metric's label */
static char *
escape_name(const char *name)
{
	char	   *quoted = sc_quote_name(name);

	return pnstrdup(quoted + 1, strlen(quoted) - 2);
}

/* In this database if it holds that, and otherwise in its own */
static const char *
why_not_passed(const Holder *holder, const Conditions *conditions)
{
	Oid			database = TransactionIdIsValid(sc_holds_tables_at(holder, MyDatabaseId)) ? MyDatabaseId : holder->database;
	Verdict		verdict;

	sc_judge(holder, conditions, false, &verdict);
	return sc_hold_text(sc_why_not_passed(&verdict, database, NULL));
}

static void
put_holder(FunctionCallInfo fcinfo, const Holder *holder, const char *gid, const Conditions *conditions)
{
	TimestampTz since = sc_may_see_holder_state(holder) ? sc_holder_first_seen(holder) : 0;
	bool		judged = sc_may_see_verdict(holder);
	const char *reason = judged ? why_not_passed(holder, conditions) : NULL;
	Datum		values[] = {
		CStringGetTextDatum(sc_holder_kind_name(holder->kind)),
		Int32GetDatum(holder->pid),
		text_or_zero(gid != NULL ? escape_name(gid) : NULL),
		NameGetDatum(&holder->slot),
		ObjectIdGetDatum(holder->database),
		TransactionIdGetDatum(holder->oldest),
		Int32GetDatum((int32) ((TransactionId) conditions->ages.next - holder->oldest)),
		TimestampTzGetDatum(since),
		BoolGetDatum(holder->catalogs_only),
		BoolGetDatum(holder->kind != HOLDER_SESSION || TransactionIdIsValid(holder->xid)),
		BoolGetDatum(reason == NULL),
		text_or_zero(reason),
		CStringGetTextDatum(ending_command(holder, gid, sc_visible_culprit(holder, conditions))),
	};
	bool		nulls[] = {
		false, holder->pid == 0, gid == NULL, holder->proc != NULL, !OidIsValid(holder->database),
		false, false, since == 0, false, false, !judged, reason == NULL, false,
	};

	StaticAssertStmt(lengthof(values) == lengthof(nulls), "each column needs a null flag");
	put_row(fcinfo, lengthof(values), values, nulls);
}

/*
 * What snapcache_holders adds to the server's own views
 */
Datum
snapcache_horizons(PG_FUNCTION_ARGS)
{
	SPITupleTable *prepared = NULL;
	Conditions	conditions;
	List	   *holders;
	ListCell   *cell;

	sc_require_preload();

	InitMaterializedSRF(fcinfo, 0);
	(void) sc_find_holders(true, &holders);
	conditions = sc_read_conditions();

	SPI_connect();
	foreach(cell, holders)
	{
		Holder	   *holder = lfirst(cell);
		bool		holds_ours = TransactionIdIsValid(sc_holds_tables_at(holder, MyDatabaseId)) || !OidIsValid(holder->database);
		Conditions	there = sc_conditions_in(conditions, holds_ours ? MyDatabaseId : holder->database);
		char	   *gid = NULL;

		if (!sc_may_see_holder(holder))
			continue;
		if (holder->kind == HOLDER_PREPARED && (gid = find_gid(holder->xid, &prepared)) == NULL)
			continue;
		put_holder(fcinfo, holder, gid, &there);
	}
	SPI_finish();

	return (Datum) 0;
}

static void
put_culprit(FunctionCallInfo fcinfo, const Holder *holder, const Culprit *culprit)
{
	Datum		values[] = {
		Int32GetDatum(holder->pid),
		CStringGetTextDatum(sc_readable_text(NameStr(culprit->standby))),
		Int32GetDatum(culprit->pid),
		CStringGetTextDatum(sc_readable_text(NameStr(culprit->slot))),
		ObjectIdGetDatum(culprit->database),
		ObjectIdGetDatum(culprit->role),
		CStringGetTextDatum(sc_readable_text(NameStr(culprit->application))),
		TimestampTzGetDatum(culprit->since),
		CStringGetTextDatum(sc_readable_text(culprit->query)),
	};
	bool		is_none = culprit->pid == 0;
	bool		nulls[] = {
		false, false, is_none, NameStr(culprit->slot)[0] == '\0', is_none, is_none, is_none, culprit->since == 0, is_none,
	};

	StaticAssertStmt(lengthof(values) == lengthof(nulls), "each column needs a null flag");
	put_row(fcinfo, lengthof(values), values, nulls);
}

/*
 * For each standby among the holders, what it says is to blame
 */
Datum
snapcache_standby_holders(PG_FUNCTION_ARGS)
{
	Conditions	conditions;
	List	   *holders;
	ListCell   *cell;

	sc_require_preload();

	InitMaterializedSRF(fcinfo, 0);
	(void) sc_find_holders(true, &holders);
	conditions = sc_read_conditions();
	foreach(cell, holders)
	{
		const Culprit *culprit = sc_visible_culprit(lfirst(cell), &conditions);

		if (culprit != NULL)
			put_culprit(fcinfo, lfirst(cell), culprit);
	}

	return (Datum) 0;
}

static void
put_slowed_table(FunctionCallInfo fcinfo, const SlowedTable *table)
{
	const char *reason = sc_why_not_prunable(table->relid, false);
	Datum		values[] = {
		ObjectIdGetDatum(table->relid),
		Int64GetDatum(table->dead_tuples),
		Int64GetDatum(table->live_tuples),
		Int64GetDatum((int64) table->pages_per_statement),
		Int64GetDatum((int64) table->pages_per_second),
		BoolGetDatum(sc_listing_of(table->relid).label == LABEL_PRUNE),
		BoolGetDatum(reason == NULL),
		text_or_zero(reason),
	};
	bool		nulls[lengthof(values)] = {0};

	nulls[lengthof(values) - 1] = (reason == NULL);
	put_row(fcinfo, lengthof(values), values, nulls);
}

/*
 * The rows of snapcache_slowed_tables
 */
Datum
snapcache_dead_reads(PG_FUNCTION_ARGS)
{
	ListCell   *cell;

	sc_require_preload();

	InitMaterializedSRF(fcinfo, 0);
	if (!sc_may_see_table_statistics())
		return (Datum) 0;

	foreach(cell, sc_find_slowed_tables())
	{
		SlowedTable *table = lfirst(cell);

		if (table->database == MyDatabaseId)
			put_slowed_table(fcinfo, table);
	}

	return (Datum) 0;
}
