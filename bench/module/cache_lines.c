/*-------------------------------------------------------------------------
 *
 * cache_lines.c
 *	  Count the shared cache lines that a commit or a snapshot touches.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "bench.h"
#include "miscadmin.h"
#include "utils/builtins.h"

PG_FUNCTION_INFO_V1(bench_cache_lines);

/* Trace the end of an xid and, if asked, its assignment; never pg_xact. */
static void
trace_commit(bool with_assignment)
{
	TransactionId xid;

	if (with_assignment)
		trace_start();
	xid = begin_bare_xid();
	if (with_assignment)
		trace_stop();

	log_bare_xid(xid);

	trace_start();
	end_bare_xid(xid);
	trace_stop();
}

static void
trace_snapshot(Situation situation)
{
	bring_about(situation);
	trace_start();
	take_snapshot();
	trace_stop();
}

/*
 * bench_cache_lines(operation, samples, OUT lines_read, OUT lines_written)
 *
 * The operation is "commit" (assigning an xid and ending it), "end", or the
 * situation of a snapshot.
 */
Datum
bench_cache_lines(PG_FUNCTION_ARGS)
{
	char	   *operation = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int			samples = PG_GETARG_INT32(1);
	double	   *reads = begin_procedure(fcinfo, samples);
	double	   *writes = palloc(samples * sizeof(double));

	for (int i = 0; i < samples; i++)
	{
		LineCounts	counts;

		CHECK_FOR_INTERRUPTS();
		take_snapshot();
		trace_reset();
		if (strcmp(operation, "commit") == 0)
			trace_commit(true);
		else if (strcmp(operation, "end") == 0)
			trace_commit(false);
		else
			trace_snapshot(parse_situation(operation));
		counts = trace_counts();
		reads[i] = counts.read;
		writes[i] = counts.written;
	}
	return end_procedure(fcinfo, interquartile_mean(reads, samples),
						 interquartile_mean(writes, samples));
}
