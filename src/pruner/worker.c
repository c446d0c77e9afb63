/*-------------------------------------------------------------------------
 *
 * worker.c
 *	  The background worker that prunes one database's listed tables.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "prune/launch.h"
#include "pruner/round.h"
#include "pruner/worker_tables.h"

/* It exits after so long with nothing to do. */
#define IDLE_EXIT_MS 10000

/* A queue's readers step over whatever has been deleted since the last round. */
static const long pause_ms[] = {
	[ROUND_IDLE] = 100,
	[ROUND_WATCHING] = 100,
	[ROUND_PASSING] = 10,
	[ROUND_PRUNED] = 2,
};

PGDLLEXPORT void snapcache_pruner_main(Datum database_oid);

static PrunedDatabase *database = NULL;

static void
detach(int code, Datum arg)
{
	/* If we are told to exit, an LWLock may still be held. */
	LWLockReleaseAll();
	sc_abandon_pages();

	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	database->pid = 0;
	memset(&database->holders, 0, sizeof(Holders));

	/* We may not have got through the list. */
	database->reload |= code != 0 || database->recheck;

	/* After a failure, give its cause time to go away. */
	if (code != 0)
		database->next_launch = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LAUNCH_INTERVAL_MS);
	else if (!database->stop)
		database->next_launch = 0;
	LWLockRelease(sc_prune_lock);
}

/* Returns false if the database needs no worker, or has one. */
static bool
attach(Oid oid)
{
	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	database = sc_find_database(oid);
	if (database != NULL && database->pid == 0 && !database->stop)
	{
		database->pid = MyProcPid;
		database->latch = MyLatch;
		before_shmem_exit(detach, 0);
	}
	else
		database = NULL;
	LWLockRelease(sc_prune_lock);

	return database != NULL;
}

void
snapcache_pruner_main(Datum database_oid)
{
	TimestampTz last_work = GetCurrentTimestamp();

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();

	if (!attach(DatumGetObjectId(database_oid)))
		return;
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database_oid), InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);

	/* The database's own defaults are for its clients. */
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("default_transaction_read_only", "off", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("synchronous_commit", "off", PGC_SUSET, PGC_S_OVERRIDE);

	while (!database->stop && (database->listed || database->reload))
	{
		RoundResult result;

		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}

		/* Somebody may have tried to start another while we were starting. */
		if (database->no_slot)
			database->no_slot = false;

		PG_TRY();
		{
			result = sc_run_round(database);
		}
		PG_CATCH();
		{
			sc_pause_failed_table();
			PG_RE_THROW();
		}
		PG_END_TRY();
		(void) pgstat_report_stat(false);

		if (result != ROUND_IDLE)
			last_work = GetCurrentTimestamp();
		else if (!database->reload && TimestampDifferenceExceeds(last_work, GetCurrentTimestamp(), IDLE_EXIT_MS))
			break;

		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 pause_ms[result], PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
	}
}
