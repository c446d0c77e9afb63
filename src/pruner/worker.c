/*-------------------------------------------------------------------------
 *
 * worker.c
 *	  The background worker that prunes one database's tables.
 *
 * launch.c says when one is started.  It exits when it is no longer of use, or to let
 * another database have its turn.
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

#include "elapsed.h"
#include "hold/reports.h"
#include "prune/changed_pages.h"
#include "prune/launch.h"
#include "pruner/round.h"
#include "pruner/worker_tables.h"

/* It exits after so long with no page to prune, or with nothing to pass. */
#define IDLE_EXIT_MS 10000
#define NOTHING_OLD_EXIT_MS 2000

/* How long it stays while another database waits */
#define SHORTEST_TURN_MS 250
#define LONGEST_TURN_MS 1000

/* A queue's readers step over whatever has been deleted since the last round. */
static const long pause_ms[] = {
	[ROUND_WATCHING] = 50,
	[ROUND_PASSING] = 10,
	[ROUND_PRUNED] = 2,
};

PGDLLEXPORT void snapcache_pruner_main(Datum database_oid);

/* Set once we are connected, from when on the entry cannot go away */
static PrunedDatabase *database = NULL;

/* Has it done all that it could? */
static bool is_finished = false;

/* By now core has ended our transaction, and released our LWLocks. */
static void
detach(int code, Datum oid)
{
	PrunedDatabase *entry;

	if (database != NULL)
	{
		/* From here on, backends note tables instead of pages. */
		database->takes_pages = false;
		pg_memory_barrier();
		sc_abandon_pages(database);
		sc_pause_blamed_table();
	}

	/* The next one may start before this process has gone. */
	elog(DEBUG1, "snapcache pruner gives up its place");
	LWLockAcquire(sc_workers_lock, LW_EXCLUSIVE);
	entry = sc_find_database(DatumGetObjectId(oid));
	if (entry != NULL && (entry->pid == MyProcPid || entry->pid == 0))
	{
		sc_release_worker(entry);
		if (is_finished)
			entry->reached = entry->goal;
		if (entry->in_line)
			dlist_move_tail(&sc_databases->line, &entry->node);

		/* After a failure, give its cause time to go away. */
		if (code != 0)
			entry->next_launch = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LAUNCH_DELAY_MS);
	}
	LWLockRelease(sc_workers_lock);
}

/* It was noted for the last worker with our number. */
static void
ignore_page(PageKey key)
{
}

/* Returns false if the database needs no worker, or has one. */
static bool
attach(void)
{
	PrunedDatabase *entry = sc_my_database(false);

	LWLockAcquire(sc_workers_lock, LW_EXCLUSIVE);
	if (entry != NULL && entry->worker != NO_WORKER && entry->pid == 0 && !entry->stop)
	{
		database = entry;
		sc_take_pages(database->worker, ignore_page);
		database->pid = MyProcPid;
		database->latch = MyLatch;
		database->takes_pages = database->unnoted = true;
	}
	LWLockRelease(sc_workers_lock);

	return database != NULL;
}

/* The database's own defaults are for its clients. */
static void
override_settings(void)
{
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("default_transaction_read_only", "off", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("synchronous_commit", "off", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("lock_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
#if PG_VERSION_NUM >= 170000
	SetConfigOption("transaction_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
#endif
}

static RoundResult
run_round(void)
{
	RoundResult result;

	PG_TRY();
	{
		result = sc_run_round(database);
	}
	PG_CATCH();
	{
		sc_blame_table(geterrcode());
		PG_RE_THROW();
	}
	PG_END_TRY();

	(void) pgstat_report_stat(false);
	return result;
}

static bool
should_exit(RoundResult result)
{
	static TimestampTz last_pruned = 0;
	static TimestampTz last_passing = 0;
	TimestampTz now = GetCurrentTimestamp();

	if (result == ROUND_FORBIDDEN || database->stop || database->worker >= snapcache_prune_max_workers)
		return true;

	if (result == ROUND_PRUNED || last_pruned == 0)
		last_pruned = now;
	if (result != ROUND_WATCHING || last_passing == 0)
		last_passing = now;

	is_finished = result == ROUND_UNWANTED ||
		sc_has_passed(last_pruned, now, sc_databases->any_waits ? SHORTEST_TURN_MS : IDLE_EXIT_MS) ||
		sc_has_passed(last_passing, now, NOTHING_OLD_EXIT_MS);
	return is_finished || (sc_databases->any_waits && sc_has_passed(MyStartTimestamp, now, LONGEST_TURN_MS));
}

void
snapcache_pruner_main(Datum database_oid)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	before_shmem_exit(detach, database_oid);
	BackgroundWorkerUnblockSignals();

	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database_oid), InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);
	if (!attach())
		return;
	override_settings();
	sc_wake_receivers();

	for (RoundResult result = run_round(); !should_exit(result); result = run_round())
	{
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 pause_ms[result], PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);

		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}
