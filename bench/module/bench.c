/*-------------------------------------------------------------------------
 *
 * bench.c
 *	  Entry point of the benchmark module, and what its procedures share.
 *
 * The module calls only what stock PostgreSQL exports, so one binary measures
 * stock and hooked servers alike.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <sched.h>
#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#endif

#include "access/htup_details.h"
#include "bench.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"

PG_MODULE_MAGIC;

#define MAX_SAMPLES 1000000

PGDLLEXPORT void _PG_init(void);

PG_FUNCTION_INFO_V1(bench_pin);

/* Under callgrind, loading the module starts the count in this backend. */
void
_PG_init(void)
{
#ifdef CALLGRIND_START_INSTRUMENTATION
	if (RUNNING_ON_VALGRIND)
	{
		elog(LOG, "counting instructions in process %d", MyProcPid);
		CALLGRIND_START_INSTRUMENTATION;
	}
#endif
}

/*
 * Stay on the first CPU that we may use, after skipping so many.  CPUs can
 * differ in speed, as when one shares its core with a busy thread, and all
 * servers must get the same.
 */
static void
pin_to_cpu(int skip)
{
	cpu_set_t	cpus;
	int			cpu = 0;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		elog(ERROR, "could not get CPU affinity: %m");
	if (skip >= CPU_COUNT(&cpus))
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				 errmsg("this benchmark needs %d CPUs", skip + 1)));
	while (!CPU_ISSET(cpu, &cpus) || skip-- > 0)
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0)
		elog(ERROR, "could not set CPU affinity: %m");
}

/* bench_pin(skip): choose the CPU of this backend, for good. */
Datum
bench_pin(PG_FUNCTION_ARGS)
{
	pin_to_cpu(PG_GETARG_INT32(0));
	PG_RETURN_VOID();
}

/*
 * Commit the transaction of the CALL, which leaves the backend with no
 * snapshot and no xmin, like one that is about to run its first statement.
 * Returns room for the samples, which lasts until end_procedure().
 */
double *
begin_procedure(FunctionCallInfo fcinfo, int samples)
{
	double	   *values;

	if (fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
		castNode(CallContext, fcinfo->context)->atomic)
		ereport(ERROR,
				(errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				 errmsg("benchmark procedures cannot run inside a transaction block")));
	if (samples < 1 || samples > MAX_SAMPLES)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("number of samples must be between 1 and %d",
						MAX_SAMPLES)));

	pin_to_cpu(0);
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	values = palloc(samples * sizeof(double));
	SPI_commit();
	return values;
}

/* Make the result of a procedure with two float8 output parameters. */
Datum
end_procedure(FunctionCallInfo fcinfo, double first, double second)
{
	TupleDesc	desc;
	Datum		values[2];
	bool		nulls[2] = {false, false};

	SPI_finish();
	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE ||
		desc->natts != lengthof(values))
		elog(ERROR, "procedure must have two output parameters");
	values[0] = Float8GetDatum(first);
	values[1] = Float8GetDatum(second);
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc),
											 values, nulls));
}

static int
compare_doubles(const void *a, const void *b)
{
	double		x = *(const double *) a;
	double		y = *(const double *) b;

	return (x > y) - (x < y);
}

/*
 * The mean of the middle half.  Like a median it ignores interrupts, but it
 * resolves less than a tick of the clock.  Sorts the values.
 */
double
interquartile_mean(double *values, int count)
{
	int			skip = count / 4;
	double		sum = 0;

	qsort(values, count, sizeof(double), compare_doubles);
	for (int i = skip; i < count - skip; i++)
		sum += values[i];
	return sum / (count - 2 * skip);
}

/* Sorts the values. */
double
percentile_99(double *values, int count)
{
	qsort(values, count, sizeof(double), compare_doubles);
	return values[(count - 1) * 99 / 100];
}
