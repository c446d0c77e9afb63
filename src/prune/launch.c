/*-------------------------------------------------------------------------
 *
 * launch.c
 *	  Starting and stopping a database's worker.
 *
 * There is no launcher.  A backend starts the worker when it changes the list, or a
 * listed table, and the worker exits when it has had nothing to do for a while.  So
 * a restart, a promotion and a killed worker need no handling of their own.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "utils/acl.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "prune/launch.h"
#include "prune/list.h"
#include "side_work.h"

/* How long a command on a database waits for its worker to exit */
#define STOP_TIMEOUT_MS 5000

static bool reload_pending = false;

static void
register_worker(void *arg)
{
	PrunedDatabase *database = arg;
	BackgroundWorker worker = {
		.bgw_name = "snapcache pruner",
		.bgw_type = "snapcache pruner",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "snapcache",
		.bgw_function_name = "snapcache_pruner_main",
		.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId),
	};
	bool		failed_before = database->no_slot;

	database->no_slot = !RegisterDynamicBackgroundWorker(&worker, NULL);

	/* Only who has just changed the list is told. */
	if (database->no_slot && (reload_pending || !failed_before))
		ereport(reload_pending ? WARNING : LOG_SERVER_ONLY,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("snapcache cannot prune, because no background worker slot is free"),
				 errdetail("Each database whose listed tables are being changed needs one."),
				 errhint("Increase \"max_worker_processes\".")));
}

/* If the clock has been set back, next_launch is far ahead. */
static bool
launch_is_due(const PrunedDatabase *database, TimestampTz now)
{
	return database->pid == 0 &&
		(now >= database->next_launch ||
		 TimestampDifferenceExceeds(now, database->next_launch, 2 * LAUNCH_INTERVAL_MS));
}

/* Start the worker, unless it runs or has just been started.  Raises no error. */
void
sc_launch_worker(PrunedDatabase *database)
{
	TimestampTz now = GetCurrentTimestamp();
	bool		is_due;

	if (!IsUnderPostmaster || IsBinaryUpgrade || !launch_is_due(database, now))
		return;

	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	is_due = launch_is_due(database, now);
	if (is_due)
	{
		database->next_launch = TimestampTzPlusMilliseconds(now, LAUNCH_INTERVAL_MS);
		database->stop = false;
	}
	LWLockRelease(sc_prune_lock);

	if (is_due)
		sc_side_work(register_worker, database);
}

/* Have the list read, by a worker that is started if need be. */
static void
request_reload(void)
{
	PrunedDatabase *database;

	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	database = sc_enter_database();
	if (database != NULL)
	{
		database->listed = database->reload = true;
		if (database->pid != 0)
			SetLatch(database->latch);
		else if (database->no_slot)
			database->next_launch = 0;
	}
	LWLockRelease(sc_prune_lock);

	sc_tables_changed();
	if (database != NULL)
		sc_launch_worker(database);
}

static pg_noinline PrunedDatabase *
find_my_database(void)
{
	static bool has_looked_at_list = false;
	PrunedDatabase *database;

	LWLockAcquire(sc_prune_lock, LW_SHARED);
	database = sc_find_database(MyDatabaseId);
	LWLockRelease(sc_prune_lock);

	/* The list may be from before the server started.  Later changes say so. */
	if (database == NULL && !has_looked_at_list)
	{
		has_looked_at_list = true;
		if (sc_list_may_have_rows())
		{
			request_reload();
			return find_my_database();
		}
	}
	return database;
}

/* Our database's entry, or NULL if no table of it has been listed */
pg_attribute_hot PrunedDatabase *
sc_my_database(void)
{
	static PrunedDatabase *database = NULL;
	static uint32 generation = 0;

	if (database == NULL && generation != sc_tables_generation())
	{
		generation = sc_tables_generation();
		database = find_my_database();
	}
	return database;
}

static void
xact_callback(XactEvent event, void *arg)
{
	if (!reload_pending)
		return;

	/* Nobody would tell the worker at COMMIT PREPARED. */
	if (event == XACT_EVENT_PRE_PREPARE)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot PREPARE a transaction that has changed the list of pruned tables")));

	if (event == XACT_EVENT_COMMIT)
		request_reload();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)
		reload_pending = false;
}

/* Called when this transaction changes the list */
void
sc_reload_at_commit(void)
{
	static bool has_callback = false;

	if (!has_callback)
		RegisterXactCallback(xact_callback, NULL);
	has_callback = reload_pending = true;
}

static const char *
option_text(List *options, const char *name)
{
	ListCell   *cell;

	foreach(cell, options)
	{
		DefElem    *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, name) == 0 && option->arg != NULL && IsA(option->arg, String))
			return strVal(option->arg);
	}
	return NULL;
}

/* The database that a command needs to have to itself, or NULL */
static const char *
database_needed_by(const Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_DropdbStmt:
			return ((const DropdbStmt *) statement)->dbname;
		case T_CreatedbStmt:
			{
				const char *template = option_text(((const CreatedbStmt *) statement)->options, "template");

				return template != NULL ? template : "template1";
			}
		case T_AlterDatabaseStmt:
			return option_text(((const AlterDatabaseStmt *) statement)->options, "tablespace") != NULL ?
				((const AlterDatabaseStmt *) statement)->dbname : NULL;
		case T_RenameStmt:
			return ((const RenameStmt *) statement)->renameType == OBJECT_DATABASE ?
				((const RenameStmt *) statement)->subname : NULL;
		default:
			return NULL;
	}
}

/* Not everybody may stop pruning, but only those whose command can succeed. */
static bool
may_stop(const Node *statement, Oid database)
{
	HeapTuple	tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(database));
	Form_pg_database form;
	bool		result;

	if (!HeapTupleIsValid(tuple))
		return false;
	form = (Form_pg_database) GETSTRUCT(tuple);
	result = has_privs_of_role(GetUserId(), form->datdba) || (IsA(statement, CreatedbStmt) && form->datistemplate);
	ReleaseSysCache(tuple);
	return result;
}

/* Returns whether a worker is still running. */
static bool
ask_to_stop(Oid oid)
{
	PrunedDatabase *database;
	bool		is_running;

	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	database = sc_find_database(oid);
	is_running = database != NULL && database->pid != 0;
	if (database != NULL)
	{
		database->stop = true;
		database->next_launch = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LAUNCH_INTERVAL_MS);
	}
	if (is_running)
		SetLatch(database->latch);
	LWLockRelease(sc_prune_lock);

	return is_running;
}

/*
 * A worker's connection must not make such a command fail.  Returns the
 * database, or InvalidOid for any other command.
 */
Oid
sc_stop_worker_for(const Node *statement)
{
	const char *name = database_needed_by(statement);
	Oid			oid = name != NULL ? get_database_oid(name, true) : InvalidOid;

	if (!OidIsValid(oid) || !may_stop(statement, oid))
		return InvalidOid;

	for (int waited = 0; ask_to_stop(oid) && waited < STOP_TIMEOUT_MS; waited += 5)
	{
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 5, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return oid;
}

/* After such a command has succeeded */
void
sc_forget_database_if_dropped(const Node *statement, Oid database)
{
	if (IsA(statement, DropdbStmt))
		sc_remove_database(database);
}
