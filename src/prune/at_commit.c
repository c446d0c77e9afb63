/*-------------------------------------------------------------------------
 *
 * at_commit.c
 *	  What follows the commit of a transaction that has listed or dropped tables.
 *
 * A prepared transaction does without.  Its tables are then swept at their next change,
 * and their entries give way like any others.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/syscache.h"

#include "prune/at_commit.h"
#include "prune/changed_tables.h"
#include "prune/tables.h"
#include "settings.h"

bool		sc_has_tables_at_commit = false;

/* OIDs, in TopTransactionContext.  Either step may have been rolled back since. */
static List *listed = NIL;
static List *dropped = NIL;

/* Takes a table that has just been listed, and then its partitions. */
void
sc_after_listing(List *members)
{
	MemoryContext caller;
	TableState *state;

	/* A restore can set labels on a server that has not preloaded us. */
	if (sc_databases == NULL)
		return;

	state = sc_lock_table(linitial_oid(members));
	if (state != NULL)
	{
		state->removed = state->last_pruned = 0;
		sc_unlock_table(state);
	}

	caller = MemoryContextSwitchTo(TopTransactionContext);
	listed = list_concat(listed, members);
	sc_has_tables_at_commit = true;
	MemoryContextSwitchTo(caller);
}

void
sc_before_drop(Oid relid)
{
	MemoryContext caller;
	TableState	state;

	if (sc_room_for_tables() == snapcache_prune_max_tables || !sc_read_table(relid, &state))
		return;

	caller = MemoryContextSwitchTo(TopTransactionContext);
	dropped = lappend_oid(dropped, relid);
	sc_has_tables_at_commit = true;
	MemoryContextSwitchTo(caller);
}

/* Nothing in here can raise an error. */
static void
after_commit(void)
{
	PrunedDatabase *database = sc_my_database(listed != NIL);
	ListCell   *cell;

	foreach(cell, dropped)
	{
		if (OidIsValid(lfirst_oid(cell)))
			sc_remove_table(lfirst_oid(cell));
	}

	if (database == NULL || listed == NIL)
		return;
	foreach(cell, listed)
		sc_note_table(database, lfirst_oid(cell));
	sc_note_change(database);
}

void
sc_tables_at_xact(XactEvent event)
{
	ListCell   *cell;

	if (event == XACT_EVENT_PRE_COMMIT)
	{
		foreach(cell, dropped)
		{
			if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(lfirst_oid(cell))))
				lfirst_oid(cell) = InvalidOid;
		}
	}
	if (event == XACT_EVENT_COMMIT)
		after_commit();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
	{
		listed = dropped = NIL;
		sc_has_tables_at_commit = false;
	}
}
