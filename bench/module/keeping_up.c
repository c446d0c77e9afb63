/*-------------------------------------------------------------------------
 *
 * keeping_up.c
 *	  The two sides of a race between ending xids and taking snapshots.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "bench.h"
#include "miscadmin.h"
#include "storage/procarray.h"

#define NS_PER_SECOND	1e9

/* Snapshots between two looks at the clock */
#define BATCH	32

PG_FUNCTION_INFO_V1(bench_end_xids);
PG_FUNCTION_INFO_V1(bench_take_snapshots);

static double
seconds_since(int64 start)
{
	return (double) (clock_ns() - start) / NS_PER_SECOND;
}

/* Take a subxid and abort it, which moves xmax past the backend's own xid. */
static void
abort_bare_subxid(void)
{
	TransactionId subxid = begin_bare_subxid();

	TransactionIdAbortTree(subxid, 0, NULL);
	XidCacheRemoveRunningXids(subxid, 0, NULL, subxid);
}

/*
 * bench_end_xids(rate, listed, seconds, OUT done, OUT elapsed)
 *
 * End so many xids a second, or as many as we can.  Each is the newest, so no
 * snapshot ever lists it and only xmax moves.  With "listed", every other one
 * is an aborted subxid instead.  That puts its parent on the list of running
 * xids, and the parent's commit takes it off again.
 */
Datum
bench_end_xids(PG_FUNCTION_ARGS)
{
	double		rate = PG_GETARG_FLOAT8(0);
	bool		listed = PG_GETARG_BOOL(1);
	double		seconds = PG_GETARG_FLOAT8(2);
	int64		done = 0;
	int64		start;

	(void) begin_procedure(fcinfo, 1);
	start = clock_ns();
	while (seconds_since(start) < seconds)
	{
		TransactionId xid;

		CHECK_FOR_INTERRUPTS();
		if ((double) done > rate * seconds_since(start))
			continue;

		xid = begin_bare_xid();
		if (listed)
		{
			abort_bare_subxid();
			done++;
			while ((double) done > rate * seconds_since(start) &&
				   seconds_since(start) < seconds)
				continue;
		}
		log_bare_xid(xid);
		end_bare_xid(xid);
		done++;
	}
	return end_procedure(fcinfo, (double) done, seconds_since(start));
}

/*
 * bench_take_snapshots(seconds, OUT done, OUT elapsed)
 *
 * Take snapshots without a pause, each as a transaction's first.
 */
Datum
bench_take_snapshots(PG_FUNCTION_ARGS)
{
	double		seconds = PG_GETARG_FLOAT8(0);
	int64		done = 0;
	int64		start;

	(void) begin_procedure(fcinfo, 1);
	start = clock_ns();
	while (seconds_since(start) < seconds)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < BATCH; i++)
		{
			bring_about(SITUATION_UNCHANGED);
			take_snapshot();
		}
		done += BATCH;
	}
	return end_procedure(fcinfo, (double) done, seconds_since(start));
}
