/*-------------------------------------------------------------------------
 *
 * status.c
 *	  What snapcache_pruning says of a table.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "prune/databases.h"
#include "prune/eligible.h"
#include "prune/status.h"
#include "prune/tables.h"
#include "prune/traits.h"

/* How long a lack of room is reported after a worker has last met it */
#define SHORT_OF_ROOM_MS 30000

Outlook
sc_read_outlook(void)
{
	Outlook		outlook = {.conditions = sc_read_conditions()};
	List	   *holders;

	(void) sc_find_holders_and_victims(true, &holders);
	outlook.verdicts = sc_judge_lasting(holders, &outlook.conditions);
	return outlook;
}

/* For a table of this database, with its partitions */
Obstacle
sc_obstacle_for(const Outlook *outlook, Oid relid)
{
	TableTraits traits = {0};
	bool		any_holds = false;
	bool		any_ddl = false;
	ListCell   *cell;

	foreach(cell, outlook->verdicts)
	{
		const SlotState *state = &((const Verdict *) lfirst(cell))->slot.state;

		any_holds |= state->ntables > 0 || outlook->conditions.standbys != NIL;
		for (int i = 0; i < state->ntables; i++)
			any_ddl |= state->tables[i].reason == HOLD_DDL;
	}

	if (any_holds)
		traits = sc_combined_traits(relid, any_ddl);
	return sc_find_obstacle(outlook->verdicts, &outlook->conditions, MyDatabaseId, &traits);
}

/* What keeps a worker from getting to a table, as a clause, or NULL */
static const char *
why_no_work(const Outlook *outlook, Oid relid)
{
	const PrunedDatabase *database = sc_my_database(false);
	bool		all_have_room = true;
	ListCell   *cell;

	foreach(cell, sc_table_and_partitions(relid))
	{
		TableState	state;

		all_have_room &= sc_read_table(lfirst_oid(cell), &state);
		if (sc_table_is_paused(&state))
			return "the worker has failed to read or prune it; see the server log";
	}

	if (outlook->verdicts == NIL)
		return NULL;
	if (database == NULL ? sc_room_for_databases() == 0 :
		!all_have_room && sc_room_for_tables() == 0 &&
		!TimestampDifferenceExceeds(database->short_of_room, outlook->conditions.ages.now, SHORT_OF_ROOM_MS))
		return "too many tables and partitions are being pruned; increase \"snapcache.prune_max_tables\"";
	if (database == NULL || !database->waits)
		return NULL;
	return database->no_slot ? "no background worker slot is free; increase \"max_worker_processes\"" :
		"this database waits for its turn; increase \"snapcache.prune_max_workers\"";
}

/* For a table that is listed.  This waits for no table's lock. */
PruneStatus
sc_prune_status(const Outlook *outlook, Oid relid)
{
	PruneStatus status = {.reason = sc_why_not_prunable(relid, false)};
	TableState	state;

	(void) sc_read_table(relid, &state);
	status.removed = (int64) state.removed;
	status.last_pruned = state.last_pruned;

	if (status.reason == NULL)
		status.reason = sc_hold_text(RecoveryInProgress() ? HOLD_RECOVERY : outlook->conditions.server);
	if (status.reason == NULL)
	{
		Obstacle	obstacle = sc_obstacle_for(outlook, relid);

		status.holder = obstacle.holder;
		status.reason = obstacle.holder != NULL ? sc_hold_text(obstacle.reason) : why_no_work(outlook, relid);
	}
	return status;
}
