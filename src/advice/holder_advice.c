/*-------------------------------------------------------------------------
 *
 * holder_advice.c
 *	  What users are told of holders, and of the tables that they slow.
 *
 * The advice starts from the harm.  A holder is named only if a table in its reach
 * is being slowed, however old it is.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_authid.h"
#include "commands/dbcommands.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "advice/activity.h"
#include "advice/dead_reads.h"
#include "advice/holder_advice.h"
#include "advice/holder_log.h"
#include "pruner/cutoff.h"
#include "prune/eligible.h"
#include "hold/verdict.h"
#include "prune/list.h"
#include "hold/backend_slot.h"
#include "prune/status.h"
#include "quote.h"

/* Less than this is not worth an alarm. */
#define MIN_PAGES_PER_SECOND 1000

#define HOW_TO_END "snapcache_holders has the command, and its consequence"

/*
 * Could the user find this holder and its xids in the server's own views?
 */
bool
sc_may_see_holder(const HorizonHolder *holder)
{
	if (holder->kind == HOLDER_PREPARED)
		return sc_may_read_view("pg_catalog.pg_prepared_xacts", F_PG_PREPARED_XACT);
	if (holder->proc == NULL)
		return sc_may_read_view("pg_catalog.pg_replication_slots", F_PG_GET_REPLICATION_SLOTS);
	return sc_may_read_view("pg_catalog.pg_stat_activity", F_PG_STAT_GET_ACTIVITY);
}

/*
 * And also what it is doing, and since when?  A slot belongs to no role.
 */
bool
sc_may_see_holder_state(const HorizonHolder *holder)
{
	return OidIsValid(holder->role) ? sc_may_see_role(holder->role) :
		has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

/* This is about the current database.  No view shows the tables of another. */
bool
sc_may_see_table_statistics(void)
{
	return sc_may_read_view("pg_catalog.pg_stat_all_tables", F_PG_STAT_GET_DEAD_TUPLES);
}

/*
 * The table itself or the ancestor that is listed for pruning, or InvalidOid
 */
Oid
sc_listed_as(Oid relid)
{
	List	   *listed = sc_listed_tables();
	ListCell   *cell;

	foreach(cell, lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL))
	{
		if (list_member_oid(listed, lfirst_oid(cell)))
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

static char *
name_holder(const HorizonHolder *holder)
{
	const char *kind = sc_holder_kind_name(holder->kind);
	const char *names[3];

	if (!sc_may_see_holder(holder))
		return psprintf("a %s", kind);

	if (holder->kind == HOLDER_PREPARED && sc_look_up_prepared(holder->xid, names))
		return psprintf("%s %s (user %s, database %s)", kind, names[0], names[1], names[2]);
	if (holder->kind == HOLDER_PREPARED)
		return psprintf("%s %u", kind, holder->xid);

	if (holder->kind == HOLDER_SESSION && sc_look_up_process(holder->pid, names))
		return psprintf("process %d (application %s, user %s, database %s)",
						holder->pid, names[0], names[1], names[2]);
	if (holder->kind == HOLDER_STANDBY && sc_look_up_process(holder->pid, names))
		return psprintf("%s %s (process %d)", kind, names[0], holder->pid);

	if (holder->proc != NULL)
		return psprintf("process %d", holder->pid);
	return psprintf("%s %s", holder->kind == HOLDER_STANDBY ? "the standby with slot" : kind,
					sc_quote_name(NameStr(holder->slot)));
}

/* NULL if the table is gone */
static char *
name_table(const SlowedTable *table)
{
	char	   *database = get_database_name(table->database);
	char	   *schema;
	char	   *name;

	if (database == NULL)
		return NULL;
	if (table->database != MyDatabaseId)
		return psprintf("%s in database %s",
						superuser() ? psprintf("table %s", sc_quote_name(NameStr(table->name))) : "a table",
						sc_quote_name(database));

	name = get_rel_name(table->relid);
	schema = get_namespace_name(get_rel_namespace(table->relid));
	if (name == NULL || schema == NULL)
		return NULL;
	return psprintf("table %s", sc_quote_name(psprintf("%s.%s", schema, name)));
}

/* Those that have held a database's tables for a while.  The oldest comes first. */
static List *
holders_of(List *holders, Oid database)
{
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, holders)
	{
		HorizonHolder *holder = lfirst(cell);
		TransactionId xid = sc_holds_tables_at(holder, database);

		if (!TransactionIdIsValid(xid) || !sc_holder_has_lasted(holder))
			continue;
		if (result != NIL && TransactionIdPrecedes(xid, sc_holds_tables_at(linitial(result), database)))
			result = lcons(holder, result);
		else
			result = lappend(result, holder);
	}
	return result;
}

/* sc_why_holder_stays(), and the reasons that concern only some tables */
static const char *
why_holder_stays_on(const HorizonHolder *holder, Oid relid)
{
	const char *reason = sc_why_holder_stays(holder, MyDatabaseId);
	ReaderState state;

	if (reason != NULL || holder->kind != HOLDER_SESSION || holder->database != MyDatabaseId ||
		sc_slot_inspect(holder->proc, &state) != HOLD_NONE)
		return reason;

	for (int i = 0; i < state.nranges; i++)
	{
		if ((state.ranges[i].followed & sc_table_bit(relid)) != 0)
			return sc_hold_text(HOLD_CURSOR);
	}
	return state.may_lock_keys && sc_is_referenced_nowait(relid) ?
		sc_hold_text(HOLD_MAY_LOCK_KEYS) : NULL;
}

/* The call that lists a table, or NULL if the table is gone */
static char *
listing_command(Oid relid, Oid list)
{
	char	   *table = get_rel_name(relid);
	char	   *schema = get_namespace_name(get_rel_namespace(relid));
	char	   *ours = OidIsValid(list) && !RelationIsVisible(list) ?
		get_namespace_name(get_rel_namespace(list)) : NULL;

	if (table == NULL || schema == NULL)
		return NULL;

	/* An identifier has no escapes that work in every encoding. */
	if (ours != NULL && !sc_is_printable(ours))
		ours = NULL;
	return psprintf("SELECT %s(%s::regclass)", quote_qualified_identifier(ours, "snapcache_prune_add"),
					sc_quote_literal(quote_qualified_identifier(schema, table)));
}

/* Would pruning help a table of this database?  Returns the cheapest step. */
static const char *
add_pruning(StringInfo text, Oid relid, List *holders)
{
	const char *end_oldest = psprintf("end what holds it; %s", HOW_TO_END);
	const char *reason = sc_why_not_prunable(relid, false);
	const char *command;
	Oid			listed;
	Oid			list;
	ListCell   *cell;

	if (reason != NULL)
	{
		appendStringInfo(text, " The table cannot be pruned, because %s.", reason);
		return end_oldest;
	}

	foreach(cell, holders)
	{
		HorizonHolder *holder = lfirst(cell);
		const char *name = holder == linitial(holders) ? "that" : name_holder(holder);

		if (holder->kind == HOLDER_SESSION && !sc_may_see_holder_state(holder))
		{
			appendStringInfoString(text, " A member of pg_read_all_stats can see whether pruning would help.");
			return NULL;
		}

		reason = why_holder_stays_on(holder, relid);
		if (reason != NULL)
		{
			appendStringInfo(text, " Pruning does not get past %s, because %s.", name, reason);
			return end_oldest;
		}
	}

	listed = sc_listed_as(relid);
	if (OidIsValid(listed))
	{
		reason = sc_prune_status(listed).reason;
		if (reason != NULL)
			appendStringInfo(text, " The table is listed for pruning, but %s.", reason);
		else
			appendStringInfoString(text, " The table is being pruned, but that leaves the versions that the holder can see.");
		return end_oldest;
	}

	list = sc_list_relid();
	command = listing_command(relid, list);
	if (command == NULL)
		return NULL;
	appendStringInfoString(text, " Pruning would get past that.");
	return psprintf("run %s%s", OidIsValid(list) ? "" : "ALTER EXTENSION snapcache UPDATE, and then ", command);
}

/*
 * A few sentences on the worst table, its holder and what to do, or NULL if no
 * holder does harm.
 */
char *
sc_advise_on_holders(void)
{
	List	   *tables = sc_find_slowed_tables();
	List	   *all_holders;
	ListCell   *cell;

	if (tables == NIL || !sc_may_see_table_statistics())
		return NULL;

	(void) sc_find_holders(true, &all_holders);
	foreach(cell, tables)
	{
		SlowedTable *table = lfirst(cell);
		List	   *holders = holders_of(all_holders, table->database);
		char	   *name = name_table(table);
		const char *step = "ask for this advice in that database";
		StringInfoData text;

		if (table->pages_per_second < MIN_PAGES_PER_SECOND || holders == NIL || name == NULL)
			continue;

		initStringInfo(&text);
		appendStringInfo(&text, "Dead row versions are slowing %s", name);
		if (table->database == MyDatabaseId)
			appendStringInfo(&text, ": it has %lld, and they cost a statement that meets them about %.0f page reads",
							 (long long) table->dead_tuples, table->pages_per_statement);

		appendStringInfo(&text, ". Their cleanup is held back by %s", name_holder(linitial(holders)));
		if (sc_may_see_holder(linitial(holders)))
			appendStringInfo(&text, ", whose age is %d transactions",
							 (int32) (ReadNextTransactionId() - sc_holds_tables_at(linitial(holders), table->database)));
		appendStringInfoString(&text, list_length(holders) > 1 ? ". It is the oldest of several." : ".");

		if (table->database == MyDatabaseId)
			step = add_pruning(&text, table->relid, holders);
		if (step != NULL)
			appendStringInfo(&text, " For that table, the cheapest step is to %s.", step);
		return text.data;
	}
	return NULL;
}
