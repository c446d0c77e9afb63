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

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "advice/activity.h"
#include "advice/overflow_counts.h"
#include "sql_api.h"

PG_FUNCTION_INFO_V1(snapcache_overflow_counts);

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
