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
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "prune/choice.h"
#include "prune/databases.h"
#include "prune/eligible.h"
#include "prune/heat.h"
#include "prune/status.h"
#include "prune/tables.h"
#include "prune/traits.h"
#include "prune_mode.h"

/* How long a lack of room is reported after a worker has last met it */
#define SHORT_OF_ROOM_MS 30000

/* A server's conditions, as they are for one database */
Conditions
sc_conditions_in(Conditions conditions, Oid database)
{
	if (conditions.server == HOLD_NONE && (database == MyDatabaseId ? sc_prune_mode() : sc_prune_mode_of(database)) == PRUNE_OFF)
		conditions.server = HOLD_PRUNE_OFF;
	return conditions;
}

Outlook
sc_read_outlook(void)
{
	Outlook		outlook = {.conditions = sc_conditions_in(sc_read_conditions(), MyDatabaseId)};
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

/* The tables as which these are counted, but for those that have gone */
static List *
counted_tables(List *relids, bool with_excluded)
{
	List	   *tables = NIL;
	ListCell   *cell;

	foreach(cell, relids)
	{
		Listing		listing;

		if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(lfirst_oid(cell))))
			continue;
		listing = sc_listing_of(lfirst_oid(cell));
		if (with_excluded || listing.label != LABEL_EXCLUDE)
			tables = lappend_oid(tables, listing.counted_as);
	}
	return tables;
}

/* The OIDs of the tables that have a row, given those of the slowed ones */
List *
sc_tables_with_status(List *slowed, bool with_unlisted)
{
	List	   *tables = sc_listed_tables();

	if (with_unlisted)
	{
		tables = list_concat(tables, counted_tables(list_concat(sc_hot_tables(), sc_tables_pruned_from(MyDatabaseId, 1)), false));
		tables = list_concat(tables, counted_tables(slowed, true));
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}

static bool
is_slowed_but_cold(Oid relid, List *slowed)
{
	ListCell   *cell;

	foreach(cell, slowed)
	{
		Listing		listing = sc_listing_of(lfirst_oid(cell));

		if (listing.counted_as == relid && sc_choice_for(listing) == CHOICE_IF_HOT && !sc_is_hot(lfirst_oid(cell)))
			return true;
	}
	return false;
}

/* "slowed" is as above.  This waits for no table's lock. */
PruneStatus
sc_prune_status(const Outlook *outlook, Oid relid, List *slowed)
{
	PruneStatus status = {.reason = sc_why_not_prunable(relid, false)};
	TableState	state;

	(void) sc_read_table(relid, &state);
	status.removed = (int64) state.removed;
	status.last_pruned = state.last_pruned;

	if (status.reason == NULL)
		status.reason = sc_hold_text(RecoveryInProgress() ? HOLD_RECOVERY : outlook->conditions.server);
	if (status.reason == NULL && sc_listing_of(relid).label == LABEL_EXCLUDE)
		status.reason = "it has been excluded from pruning, by itself or with its schema";
	if (status.reason == NULL)
	{
		Obstacle	obstacle = sc_obstacle_for(outlook, relid);

		status.holder = obstacle.holder;
		status.reason = obstacle.holder != NULL ? sc_hold_text(obstacle.reason) : why_no_work(outlook, relid);
	}
	if (status.reason == NULL && outlook->verdicts != NIL && is_slowed_but_cold(relid, slowed))
		status.reason = "it is not hot, as few of the rows that now change in it are newer than the old transaction; list it to have it pruned anyway";
	return status;
}
