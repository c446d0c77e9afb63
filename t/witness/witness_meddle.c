/*-------------------------------------------------------------------------
 *
 * witness_meddle.c
 *	  Spoiling a backend's samples, through injection points.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "advice/sample.h"
#include "compat.h"

#ifdef USE_INJECTION_POINTS

PG_FUNCTION_INFO_V1(witness_attach);
PG_FUNCTION_INFO_V1(witness_stall);
PG_FUNCTION_INFO_V1(witness_forge);

PGDLLEXPORT void witness_on_timing(SC_INJECTION_PARAMS);
PGDLLEXPORT void witness_on_sample(SC_INJECTION_PARAMS);

static char stalled_step[NAMEDATALEN] = "";

static bool forging = false;
static double usual_time;
static double odd_time;
static int	odd_period;

void
witness_on_timing(SC_INJECTION_PARAMS)
{
	if (strcmp(SC_INJECTION_ARG, stalled_step) == 0)
		pg_usleep(10000);
}

void
witness_on_sample(SC_INJECTION_PARAMS)
{
	static int	count = 0;
	double	   *sample = SC_INJECTION_ARG;

	if (!forging)
		return;
	memset(sample, 0, NUM_MEASURES * sizeof(double));
	sample[MEASURE_SEARCH_TIME] = count++ % odd_period == 0 ? odd_time : usual_time;
}

/* From now on, sleep for 10 ms whenever the named step is being timed. */
Datum
witness_stall(PG_FUNCTION_ARGS)
{
	text_to_cstring_buffer(PG_GETARG_TEXT_PP(0), stalled_step, sizeof(stalled_step));

	PG_RETURN_VOID();
}

/*
 * From now on, have each sample find nothing but a search time: the first
 * argument, or the second for the first sample and then one in so many.
 */
Datum
witness_forge(PG_FUNCTION_ARGS)
{
	forging = true;
	usual_time = PG_GETARG_FLOAT8(0);
	odd_time = PG_GETARG_FLOAT8(1);
	odd_period = PG_GETARG_INT32(2);

	PG_RETURN_VOID();
}

/* Attach to the points.  Takes a short path of this library, less the suffix. */
Datum
witness_attach(PG_FUNCTION_ARGS)
{
	const char *library = text_to_cstring(PG_GETARG_TEXT_PP(0));

	/* The server looks for it under pkglibdir. */
	for (const char *c = pkglib_path; *c; c++)
	{
		if (*c == '/')
			library = psprintf("../%s", library);
	}
	InjectionPointAttach("snapcache-timing", library, "witness_on_timing", NULL, 0);
	InjectionPointAttach("snapcache-sampled", library, "witness_on_sample", NULL, 0);

	PG_RETURN_VOID();
}

#endif
