/*-------------------------------------------------------------------------
 *
 * commit.c
 *	  Time the part of a commit that holds ProcArrayLock exclusively.
 *
 * No hook surrounds the call of ProcArrayEndTransaction() in a commit, so we
 * make that call ourselves, for a "bare" xid: one that is assigned, shown to
 * other backends and marked committed like any other, but that xact.c does
 * not know of.  It writes nothing, so it needs no WAL record.
 *
 * The time is that of the whole call: taking the free lock, all that core and
 * any hook do under it, and releasing it.  That bounds the hold time from
 * above.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/transam.h"
#include "bench.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"

#if PG_VERSION_NUM >= 170000
#define MY_LXID (MyProc->vxid.lxid)
#else
#define MY_LXID (MyProc->lxid)
#endif

PG_FUNCTION_INFO_V1(bench_short_commits);
PG_FUNCTION_INFO_V1(bench_begin_xid);
PG_FUNCTION_INFO_V1(bench_end_xid);

/* The xid between bench_begin_xid() and bench_end_xid() */
static TransactionId open_xid = InvalidTransactionId;

TransactionId
begin_bare_xid(void)
{
	if (TransactionIdIsValid(MyProc->xid))
		elog(ERROR, "backend already has an xid");
	return XidFromFullTransactionId(GetNewTransactionId(false));
}

/* Give the backend's bare xid a child.  The PGPROC must have room for it. */
TransactionId
begin_bare_subxid(void)
{
	TransactionId subxid;

	if (MyProc->subxidStatus.count >= PGPROC_MAX_CACHED_SUBXIDS)
		elog(ERROR, "too many subxids");
	subxid = XidFromFullTransactionId(GetNewTransactionId(true));
	SubTransSetParent(subxid, MyProc->xid);
	return subxid;
}

void
log_bare_xid(TransactionId xid)
{
	TransactionIdCommitTree(xid, MyProc->subxidStatus.count,
							MyProc->subxids.xids);
}

void
end_bare_xid(TransactionId xid)
{
	LocalTransactionId lxid = MY_LXID;
	int			count = MyProc->subxidStatus.count;

	ProcArrayEndTransaction(MyProc,
							count > 0 ? MyProc->subxids.xids[count - 1] : xid);

	/* The transaction that xact.c knows of goes on. */
	MY_LXID = lxid;
}

static double
timed_commit(TransactionId xid)
{
	int64		start;

	log_bare_xid(xid);
	start = stopwatch_start();
	end_bare_xid(xid);
	return stopwatch_ns(start);
}

/*
 * bench_short_commits(samples, OUT ns, OUT p99_ns)
 *
 * Nanoseconds to end a transaction that took a snapshot and the newest xid.
 */
Datum
bench_short_commits(PG_FUNCTION_ARGS)
{
	int			samples = PG_GETARG_INT32(0);
	double	   *times = begin_procedure(fcinfo, samples);

	for (int i = 0; i < samples; i++)
	{
		CHECK_FOR_INTERRUPTS();
		take_snapshot();
		times[i] = timed_commit(begin_bare_xid());
	}
	return end_procedure(fcinfo, interquartile_mean(times, samples),
						 percentile_99(times, samples));
}

/*
 * bench_begin_xid(subxids)
 *
 * Take an xid with so many children, which bench_end_xid() must end in the
 * same transaction.
 */
Datum
bench_begin_xid(PG_FUNCTION_ARGS)
{
	open_xid = begin_bare_xid();
	for (int i = 0; i < PG_GETARG_INT32(0); i++)
		(void) begin_bare_subxid();
	PG_RETURN_VOID();
}

/* End that xid, and return the nanoseconds that it took. */
Datum
bench_end_xid(PG_FUNCTION_ARGS)
{
	TransactionId xid = open_xid;

	if (!TransactionIdIsValid(xid))
		elog(ERROR, "bench_begin_xid() has not been called");
	open_xid = InvalidTransactionId;
	PG_RETURN_FLOAT8(timed_commit(xid));
}
