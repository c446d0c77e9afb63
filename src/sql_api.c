/*-------------------------------------------------------------------------
 *
 * sql_api.c
 *	  The SQL functions.
 *
 * This library also runs under the SQL objects of every earlier release, so a
 * function's columns never change.  New ones come from new functions.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "advice/activity.h"
#include "advice/advice.h"
#include "advice/overflow_counts.h"
#include "advice/sample.h"
#include "attach.h"
#include "counters.h"
#include "sql_api.h"
#include "state.h"
#include "version.h"

#define MAX_COLUMNS 24

/* A result that is being put together, column by column */
typedef struct ResultRow
{
	int			ncolumns;
	Datum		values[MAX_COLUMNS];
	bool		nulls[MAX_COLUMNS];
} ResultRow;

/*
 * Every SQL function reads one of these, which also keeps JIT from inlining it: a
 * static variable can't be copied.  An inlined call could not reach our hidden
 * symbols, and would be of the installed release instead of the loaded one.
 */
static bool preloaded = false;
static char *loaded_version = SNAPCACHE_VERSION;

PG_FUNCTION_INFO_V1(snapcache_stats);
PG_FUNCTION_INFO_V1(snapcache_resolve_stats);
PG_FUNCTION_INFO_V1(snapcache_reset);
PG_FUNCTION_INFO_V1(snapcache_snapshot);
PG_FUNCTION_INFO_V1(snapcache_advice);
PG_FUNCTION_INFO_V1(snapcache_subxids);
PG_FUNCTION_INFO_V1(snapcache_version);

void
sc_sql_enable(void)
{
	preloaded = true;

	/* Unlike the function, this needs no SQL objects. */
	DefineCustomStringVariable("snapcache.version",
							   "Shows the release of the snapcache library that is loaded.",
							   NULL,
							   &loaded_version, SNAPCACHE_VERSION,
							   PGC_INTERNAL, GUC_DISALLOW_IN_FILE, NULL, NULL, NULL);
}

bool
sc_is_preloaded(void)
{
	return preloaded;
}

void
sc_require_preload(void)
{
	if (!preloaded)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snapcache must be loaded via \"shared_preload_libraries\""),
				 errhint("Add snapcache to \"shared_preload_libraries\" and restart the server.")));
}

/* Add a column, which is null unless "known". */
static void
add_if(ResultRow *row, bool known, Datum value)
{
	Assert(row->ncolumns < MAX_COLUMNS);
	row->nulls[row->ncolumns] = !known;
	row->values[row->ncolumns++] = value;
}

static void
add(ResultRow *row, Datum value)
{
	add_if(row, true, value);
}

static Datum
form_result(FunctionCallInfo fcinfo, ResultRow *row)
{
	TupleDesc	tupdesc;

	if (get_call_result_type(fcinfo, NULL, &tupdesc) != TYPEFUNC_COMPOSITE ||
		tupdesc->natts != row->ncolumns)
		elog(ERROR, "return type must be a row type of %d columns", row->ncolumns);

	return HeapTupleGetDatum(heap_form_tuple(tupdesc, row->values, row->nulls));
}

/*
 * The state and the counters
 */
Datum
snapcache_stats(PG_FUNCTION_ARGS)
{
	uint64		counts[NUM_COUNTERS];
	uint64		hits;
	uint64		served;
	TimestampTz reset_time;
	ResultRow	row = {0};

	sc_require_preload();

	reset_time = sc_counters_read(counts);
	hits = counts[COUNT_LOCAL_HITS] + counts[COUNT_SHARED_HITS];
	served = hits + counts[COUNT_MISSES];

	add(&row, CStringGetTextDatum(sc_state_name()));
	add(&row, UInt64GetDatum(hits));
	add(&row, UInt64GetDatum(counts[COUNT_LOCAL_HITS]));
	add(&row, UInt64GetDatum(counts[COUNT_SHARED_HITS]));
	add(&row, UInt64GetDatum(counts[COUNT_MISSES]));
	add(&row, UInt64GetDatum(counts[COUNT_WAITS]));
	add(&row, UInt64GetDatum(counts[COUNT_INVALIDATIONS]));
	add(&row, UInt64GetDatum(counts[COUNT_VERIFIED]));
	add(&row, UInt64GetDatum(counts[COUNT_MISMATCHES]));
	add_if(&row, served > 0, Float8GetDatum((double) hits / (double) Max(served, 1)));
	add(&row, TimestampTzGetDatum(reset_time));
	add(&row, CStringGetTextDatum(GetConfigOption("snapcache.strategy", false, false)));
	add(&row, UInt64GetDatum(counts[COUNT_FALLBACKS_LOCKED]));
	add(&row, UInt64GetDatum(counts[COUNT_FALLBACKS_PROMOTION]));
	add(&row, UInt64GetDatum(counts[COUNT_FALLBACKS_UNLISTED]));
	add(&row, UInt64GetDatum(counts[COUNT_FALLBACKS_SUBTRANS]));
	add(&row, UInt64GetDatum(counts[COUNT_SUBTRANS_MAP_HITS]));

	return form_result(fcinfo, &row);
}

/*
 * The counters of snapcache.resolve_overflow
 */
Datum
snapcache_resolve_stats(PG_FUNCTION_ARGS)
{
	uint64		counts[NUM_COUNTERS];
	uint64		unresolved = 0;
	ResultRow	row = {0};

	sc_require_preload();

	(void) sc_counters_read(counts);
	for (int i = COUNT_UNRESOLVED_TOO_MANY; i <= COUNT_UNRESOLVED_FAILED; i++)
		unresolved += counts[i];

	add(&row, UInt64GetDatum(counts[COUNT_RESOLVED]));
	add(&row, UInt64GetDatum(unresolved));
	for (int i = COUNT_UNRESOLVED_TOO_MANY; i <= COUNT_UNRESOLVED_FAILED; i++)
		add(&row, UInt64GetDatum(counts[i]));

	return form_result(fcinfo, &row);
}

/*
 * Zero the counters and the samples, and start the sampler.
 */
Datum
snapcache_reset(PG_FUNCTION_ARGS)
{
	TimestampTz now;

	sc_require_preload();

	now = sc_counters_reset();
	sc_sample_reset();
	sc_overflow_counts_reset();

	PG_RETURN_TIMESTAMPTZ(now);
}

/*
 * Describe the shared snapshot.
 */
Datum
snapcache_snapshot(PG_FUNCTION_ARGS)
{
	SharedSummary shared;
	bool		published;
	ResultRow	row = {0};

	sc_require_preload();

	shared = sc_cache_summarize();
	published = TransactionIdIsValid(shared.xmax);

	add_if(&row, published, TransactionIdGetDatum(shared.xmin));
	add_if(&row, published, TransactionIdGetDatum(shared.xmax));
	add_if(&row, published, Int32GetDatum(shared.xid_count));
	add_if(&row, published, Int32GetDatum(shared.subxid_count));
	add_if(&row, published, BoolGetDatum(shared.overflowed));
	add(&row, BoolGetDatum(shared.valid));

	return form_result(fcinfo, &row);
}

/*
 * Is the cache worth having under this load?
 */
Datum
snapcache_advice(PG_FUNCTION_ARGS)
{
	Advice		advice;
	ResultRow	row = {0};

	sc_require_preload();

	sc_advise(&advice);

	add_if(&row, advice.known, BoolGetDatum(advice.worthwhile));
	add_if(&row, advice.known, Float8GetDatum(advice.saving));
	add_if(&row, advice.known, CStringGetTextDatum(advice.main_cause));
	add(&row, CStringGetTextDatum(advice.reason));
	add(&row, Int64GetDatum(advice.statements));
	add(&row, Int64GetDatum(advice.samples));
	add_if(&row, advice.known, Float8GetDatum(advice.scans));
	add_if(&row, advice.known, Float8GetDatum(advice.scan_microseconds));
	add_if(&row, advice.known, Float8GetDatum(advice.snapshot_xids));
	add_if(&row, advice.known, Float8GetDatum(advice.overflowed_share));
	add_if(&row, advice.known, Float8GetDatum(advice.subtrans_lookups));
	for (int i = 0; i < NUM_CAUSES; i++)
		add_if(&row, advice.known, Float8GetDatum(advice.by_cause[i]));

	return form_result(fcinfo, &row);
}

/*
 * What snapcache_activity adds to the server's own views
 */
Datum
snapcache_subxids(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *rsinfo = (ReturnSetInfo *) fcinfo->resultinfo;
	Writer	   *writers;
	int			count;

	sc_require_preload();

	InitMaterializedSRF(fcinfo, 0);
	writers = sc_list_writers(&count);

	for (Writer *writer = writers; writer < writers + count; writer++)
	{
		ResultRow	row = {0};

		if (!sc_may_see_role(writer->role))
			continue;

		add_if(&row, writer->pid != 0, Int32GetDatum(writer->pid));
		add(&row, TransactionIdGetDatum(writer->xid));
		add(&row, Int32GetDatum(writer->subxids));
		add(&row, BoolGetDatum(writer->overflowed));

		if (rsinfo->setDesc->natts != row.ncolumns)
			elog(ERROR, "return type must be a row type of %d columns", row.ncolumns);
		tuplestore_putvalues(rsinfo->setResult, rsinfo->setDesc, row.values, row.nulls);
	}

	return (Datum) 0;
}

/*
 * The library's release.  This one works without the preload.
 */
Datum
snapcache_version(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(loaded_version));
}
