/*-------------------------------------------------------------------------
 *
 * snapshot.c
 *	  Time the taking of a snapshot, alone or with a statement's use of it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "bench.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

/* Snapshots to a sample, where no commit has to come between them */
#define BATCH	32

PG_FUNCTION_INFO_V1(bench_snapshot);

/* Static, as GetSnapshotData() requires */
static SnapshotData snapshot = {.snapshot_type = SNAPSHOT_MVCC};

Situation
parse_situation(const char *name)
{
	if (strcmp(name, "unchanged") == 0)
		return SITUATION_UNCHANGED;
	if (strcmp(name, "forgotten") == 0)
		return SITUATION_FORGOTTEN;
	if (strcmp(name, "after-commit") != 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("unrecognized situation \"%s\"", name)));
	return SITUATION_AFTER_COMMIT;
}

/* Prepare for the next snapshot, which is to be a transaction's first. */
void
bring_about(Situation situation)
{
	if (situation == SITUATION_FORGOTTEN)
		snapshot.snapXactCompletionCount = 0;
	else if (situation == SITUATION_AFTER_COMMIT)
	{
		(void) GetTopTransactionId();
		SPI_commit();
	}
	MyProc->xmin = InvalidTransactionId;
}

void
take_snapshot(void)
{
	(void) GetSnapshotData(&snapshot);
}

/* Copy the snapshot as a statement does, and check one row's xid with it. */
static void
use_snapshot(TransactionId committed)
{
	PushActiveSnapshot(&snapshot);
	if (XidInMVCCSnapshot(committed, GetActiveSnapshot()))
		elog(ERROR, "snapshot shows committed xid %u as running", committed);
	PopActiveSnapshot();
}

/*
 * Commit a transaction and return the xid of its subtransaction: what a row
 * carries that was written, under a savepoint, after the open writers began.
 */
static TransactionId
commit_subtransaction(void)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	TransactionId xid;

	BeginInternalSubTransaction(NULL);
	xid = GetCurrentTransactionId();
	ReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	SPI_commit();
	return xid;
}

/*
 * bench_snapshot(situation, as_statement, samples, OUT ns, OUT p99_ns)
 *
 * Nanoseconds for one snapshot.  A commit is never part of the time.
 */
Datum
bench_snapshot(PG_FUNCTION_ARGS)
{
	Situation	situation = parse_situation(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	bool		as_statement = PG_GETARG_BOOL(1);
	int			samples = PG_GETARG_INT32(2);
	int			batch = situation == SITUATION_AFTER_COMMIT ? 1 : BATCH;
	double	   *times = begin_procedure(fcinfo, samples);
	TransactionId committed = commit_subtransaction();

	take_snapshot();
	for (int i = 0; i < samples; i++)
	{
		int64		start;

		CHECK_FOR_INTERRUPTS();
		bring_about(situation);
		start = stopwatch_start();
		for (int j = 0; j < batch; j++)
		{
			if (j > 0)
				bring_about(situation);
			take_snapshot();
			if (as_statement)
				use_snapshot(committed);
		}
		times[i] = stopwatch_ns(start) / batch;
	}
	return end_procedure(fcinfo, interquartile_mean(times, samples),
						 percentile_99(times, samples));
}
