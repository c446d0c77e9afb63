/*-------------------------------------------------------------------------
 *
 * old_snapshot_probe.c
 *	  SQL access to the shared state of old_snapshot_threshold, for tests.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/spi.h"
#include "storage/snapshot_hook.h"
#include "storage/spin.h"
#include "utils/builtins.h"
#include "utils/old_snapshot.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(control_bytes);
PG_FUNCTION_INFO_V1(run_with_spinlocks_held);
PG_FUNCTION_INFO_V1(raise_threshold);
PG_FUNCTION_INFO_V1(run_with_late_stamp);

/* The whole control struct, time map included */
Datum
control_bytes(PG_FUNCTION_ARGS)
{
	const char *start = (const char *) unvolatize(OldSnapshotControlData *,
												  oldSnapshotControl);

	PG_RETURN_BYTEA_P(cstring_to_text_with_len(start, (int) SnapMgrShmemSize()));
}

static void
do_nothing(void)
{
}

/*
 * Run a query and return its number of rows.  If it wants one of the control
 * struct's spinlocks, the server panics with "stuck spinlock".  Returns null
 * on platforms where reading a timestamp needs them.
 */
Datum
run_with_spinlocks_held(PG_FUNCTION_ARGS)
{
#if defined(PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY) && SIZEOF_VOID_P >= 8
	char	   *query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int64		rows;
	static TimeoutId ticker = MAX_TIMEOUTS;

	/* Signals cut short a spinning process's sleeps, so it gives up sooner. */
	if (ticker == MAX_TIMEOUTS)
		ticker = RegisterTimeout(USER_TIMEOUT, do_nothing);
	enable_timeout_every(ticker, GetCurrentTimestamp(), 10);

	SPI_connect();
	SpinLockAcquire(&oldSnapshotControl->mutex_current);
	SpinLockAcquire(&oldSnapshotControl->mutex_latest_xmin);
	SpinLockAcquire(&oldSnapshotControl->mutex_threshold);
	PG_TRY();
	{
		SPI_execute(query, false, 0);
	}
	PG_FINALLY();
	{
		SpinLockRelease(&oldSnapshotControl->mutex_threshold);
		SpinLockRelease(&oldSnapshotControl->mutex_latest_xmin);
		SpinLockRelease(&oldSnapshotControl->mutex_current);
		disable_timeout(ticker, false);
	}
	PG_END_TRY();
	rows = (int64) SPI_processed;
	SPI_finish();

	PG_RETURN_INT64(rows);
#else
	PG_RETURN_NULL();
#endif
}

/* Ask for a threshold, as pruning does, and return the one then in force. */
Datum
raise_threshold(PG_FUNCTION_ARGS)
{
	SetOldSnapshotThresholdTimestamp(PG_GETARG_TIMESTAMPTZ(0), RecentXmin);
	PG_RETURN_TIMESTAMPTZ(GetOldSnapshotThresholdTimestamp());
}

/*
 * Take a snapshot, stalling at the given gate of fixed_clock.c when it is to
 * be stamped with the time or, if "early", before it gets either stamp.  Then
 * run a query under it and return its number of rows.
 */
Datum
run_with_late_stamp(PG_FUNCTION_ARGS)
{
	char	   *query = text_to_cstring(PG_GETARG_TEXT_PP(0));
	char	   *gate = text_to_cstring(PG_GETARG_TEXT_PP(1));
	bool		early = PG_GETARG_BOOL(2);
	Snapshot	snapshot;
	int64		rows;

	if (early)
	{
		const SnapshotHookAPI *api = *find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);

		/* As a hook does that is held up after finding its snapshot current */
		snapshot = GetLatestSnapshot();
		setenv("FIXED_CLOCK_GATE", gate, 1);
		(void) GetCurrentTimestamp();
		api->finish(snapshot, NULL);
	}
	else
	{
		setenv("FIXED_CLOCK_GATE", gate, 1);
		snapshot = GetLatestSnapshot();
	}

	PushActiveSnapshot(snapshot);
	SPI_connect();
	SPI_execute(query, true, 0);
	rows = (int64) SPI_processed;
	SPI_finish();
	PopActiveSnapshot();

	PG_RETURN_INT64(rows);
}
