/*-------------------------------------------------------------------------
 *
 * launch.c
 *	  Starting a worker where there is something to pass.
 *
 * A launcher would take a worker slot for good.  Instead, a few times a second, some
 * backend that has just committed does its job for all databases.  It gives up rather
 * than wait for a lock.  Where nobody commits, nobody is slowed either.  So a restart, a
 * promotion and a killed worker need no handling of their own.
 *
 * A database needs a worker if a holder that can be passed is older than a change to a table
 * that is to be pruned.  It waits in line while all are busy, and those then give way.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "postmaster/bgworker.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "hold/verdict.h"
#include "prune/changed_pages.h"
#include "prune/databases.h"
#include "prune/heat.h"
#include "prune/launch.h"
#include "prune_mode.h"
#include "side_work.h"

#define COMPLAINT_INTERVAL_MS (5 * 60 * 1000)

TimestampTz sc_last_launch_turn = 0;

/* The oldest xid at which a holder that is passed holds a database's tables */
static uint64
oldest_passed(List *verdicts, const Conditions *conditions, Oid database)
{
	uint64		oldest = PG_UINT64_MAX;
	ListCell   *cell;

	foreach(cell, verdicts)
	{
		const Verdict *verdict = lfirst(cell);
		TransactionId xid = sc_holds_tables_at(verdict->holder, database);

		if (TransactionIdIsValid(xid) && sc_why_not_passed(verdict, database, NULL) == HOLD_NONE)
			oldest = Min(oldest, sc_widen_xid(conditions->ages.next, xid));
	}
	return oldest;
}

/* The same for any holder, however young */
static uint64
oldest_anywhere(List *holders, const Conditions *conditions)
{
	uint64		oldest = PG_UINT64_MAX;
	ListCell   *cell;

	foreach(cell, holders)
	{
		const Holder *holder = lfirst(cell);

		if (TransactionIdIsValid(holder->oldest) && !holder->catalogs_only)
			oldest = Min(oldest, sc_widen_xid(conditions->ages.next, holder->oldest));
	}
	return oldest;
}

/* Of any holder that has lasted, passed or not; or an invalid xid */
static TransactionId
oldest_lasting(List *verdicts)
{
	TransactionId oldest = InvalidTransactionId;
	ListCell   *cell;

	foreach(cell, verdicts)
		oldest = TransactionIdOlder(oldest, ((const Verdict *) lfirst(cell))->holder->oldest);
	return oldest;
}

/* If the clock has been set back, next_launch is far ahead. */
static bool
is_delayed(const PrunedDatabase *database, TimestampTz now)
{
	return now < database->next_launch && !TimestampDifferenceExceeds(now, database->next_launch, 2 * LAUNCH_DELAY_MS);
}

/* Bring the line up to date, and set "waits" for each database in it. */
static void
review_line(List *holders, List *verdicts, const Conditions *conditions)
{
	uint64		oldest = oldest_anywhere(holders, conditions);
	TimestampTz now = conditions->ages.now;
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &sc_databases->line)
	{
		PrunedDatabase *database = dlist_container(PrunedDatabase, node, iter.cur);

		/* Whoever made those changes has an xid, and so is among the holders. */
		if (database->changed)
			database->changed_before = sc_next_wide_xid();
		else if (database->changed_before <= oldest && database->worker == NO_WORKER)
		{
			dlist_delete(&database->node);
			database->in_line = database->waits = false;
			continue;
		}
		database->changed = false;

		if (database->worker != NO_WORKER && database->pid == 0 &&
			llabs(now - database->launched) > START_TIMEOUT_MS * INT64CONST(1000))
			sc_release_worker(database);

		database->goal = Min(database->changed_before, sc_find_obstacle(verdicts, conditions, database->oid, NULL).limit);
		database->waits = database->worker == NO_WORKER && !is_delayed(database, now) &&
			database->goal > Max(database->reached, oldest_passed(verdicts, conditions, database->oid));
	}
}

/* For one run of a function in a database.  Returns false if the server has no free slot. */
bool
sc_register_worker(const char *name, const char *function, Oid database)
{
	BackgroundWorker worker = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "snapcache",
		.bgw_main_arg = ObjectIdGetDatum(database),
	};

	strlcpy(worker.bgw_name, name, BGW_MAXLEN);
	strlcpy(worker.bgw_type, name, BGW_MAXLEN);
	strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

/* Serve the line from its head.  Returns false if the server had no slot. */
static bool
start_workers(TimestampTz now)
{
	int			most = Min(snapcache_prune_max_workers, sc_max_prune_workers());
	bool		has_slots = true;
	dlist_iter	iter;

	sc_databases->any_waits = false;
	dlist_foreach(iter, &sc_databases->line)
	{
		PrunedDatabase *database = dlist_container(PrunedDatabase, node, iter.cur);

		if (database->waits && has_slots && pg_popcount32(sc_databases->workers) < most &&
			(has_slots = sc_register_worker("snapcache pruner", "snapcache_pruner_main", database->oid)))
		{
			database->worker = pg_rightmost_one_pos32(~sc_databases->workers);
			sc_databases->workers |= 1U << database->worker;
			database->launched = now;
			database->waits = database->stop = false;
		}
		database->no_slot = !has_slots;
		sc_databases->any_waits |= database->waits;
	}
	return has_slots;
}

static void
look_at_databases(void *arg)
{
	Conditions	conditions;
	List	   *holders;
	List	   *verdicts;
	bool		complain;

	/* The views need the clock to have been read, and a slot its time. */
	if (dlist_is_empty(&sc_databases->line) && !sc_any_prunes_all())
	{
		TimestampTz now = sc_read_xid_clock().now;

		if (sc_inactive_slot_age() >= 0)
			sc_watch_slots(now);
		return;
	}

	conditions = sc_read_conditions();
	if (!sc_find_holders_and_victims(false, &holders))
		return;
	verdicts = sc_judge_lasting(holders, &conditions);
	if (sc_any_prunes_all())
		sc_measure_heat_from(oldest_lasting(verdicts), conditions.ages.now);

	if (!LWLockConditionalAcquire(sc_workers_lock, LW_EXCLUSIVE))
		return;
	review_line(holders, verdicts, &conditions);
	complain = !start_workers(conditions.ages.now) && sc_databases->workers == 0 &&
		TimestampDifferenceExceeds(sc_databases->last_complaint, conditions.ages.now, COMPLAINT_INTERVAL_MS);
	if (complain)
		sc_databases->last_complaint = conditions.ages.now;
	LWLockRelease(sc_workers_lock);

	if (complain)
		ereport(LOG_SERVER_ONLY,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("snapcache cannot prune, because no background worker slot is free"),
				 errhint("Increase \"max_worker_processes\"."),
				 errhidestmt(true), errhidecontext(true)));
}

void
sc_launch_workers(TimestampTz now)
{
	uint64		last = pg_atomic_read_u64(&sc_databases->last_look);
	MemoryContext caller;

	sc_last_launch_turn = GetCurrentTransactionStartTimestamp();

	if (!IsUnderPostmaster || IsBinaryUpgrade || !sc_launch_is_due((TimestampTz) last, now) ||
		!pg_atomic_compare_exchange_u64(&sc_databases->last_look, &last, (uint64) now))
		return;

	/* This context is about to be emptied. */
	caller = MemoryContextSwitchTo(TopTransactionContext);
	(void) sc_side_work(look_at_databases, NULL);
	MemoryContextSwitchTo(caller);
}
