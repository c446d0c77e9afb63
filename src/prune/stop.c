/*-------------------------------------------------------------------------
 *
 * stop.c
 *	  Stopping a worker for a command that needs its database.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "hold/reports.h"
#include "prune/databases.h"
#include "prune/launch.h"
#include "prune/stop.h"
#include "prune/tables.h"

/* How long a command on a database waits for its worker to exit */
#define STOP_TIMEOUT_MS 5000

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

	LWLockAcquire(sc_workers_lock, LW_EXCLUSIVE);
	database = sc_find_database(oid);
	is_running = database != NULL && database->pid != 0;
	if (database != NULL)
	{
		database->stop = true;
		database->next_launch = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LAUNCH_DELAY_MS);
	}
	if (is_running)
		SetLatch(database->latch);
	LWLockRelease(sc_workers_lock);

	return is_running;
}

/*
 * A worker's connection, or a standby's, must not make such a command fail.  Returns the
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

	/*
	 * A standby connects again at once, so the command must be about to lock
	 * the database.
	 */
	sc_stop_receivers_in(oid);
	return oid;
}

/* After DROP DATABASE has succeeded */
void
sc_forget_database(Oid database)
{
	sc_remove_database(database);
	sc_remove_tables_of(database);
}
