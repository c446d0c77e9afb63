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
#include "prune/choice.h"
#include "prune/eligible.h"
#include "prune/list_table.h"
#include "prune/status.h"
#include "prune/tables.h"
#include "quote.h"

/* Less than this is not worth an alarm. */
#define MIN_PAGES_PER_SECOND 1000

/* In a table that is being pruned, this much is what must stay, and does no harm. */
#define HARMLESS_PAGES_PER_STATEMENT 50

#define HOW_TO_END "snapcache_holders has the command, and its consequence"

/*
 * Could the user find this holder and its xids in the server's own views?
 */
bool
sc_may_see_holder(const Holder *holder)
{
	if (holder->kind == HOLDER_PREPARED)
		return sc_may_read_view("pg_catalog.pg_prepared_xacts", F_PG_PREPARED_XACT);
	if (holder->proc == NULL)
		return sc_may_read_view("pg_catalog.pg_replication_slots", F_PG_GET_REPLICATION_SLOTS);
	return sc_may_read_view("pg_catalog.pg_stat_activity", F_PG_STAT_GET_ACTIVITY);
}

/* A slot belongs to no role. */
static bool
may_see_state_of(Oid role)
{
	return OidIsValid(role) ? sc_may_see_role(role) : has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

/*
 * Could the user also find what it is doing, and since when?
 */
bool
sc_may_see_holder_state(const Holder *holder)
{
	return may_see_state_of(holder->role);
}

/* This is about the current database.  No view shows the tables of another. */
bool
sc_may_see_table_statistics(void)
{
	return sc_may_read_view("pg_catalog.pg_stat_all_tables", F_PG_STAT_GET_DEAD_TUPLES);
}

/* Why pruning does not get past it says what it is doing. */
bool
sc_may_see_verdict(const Holder *holder)
{
	return holder->kind != HOLDER_SESSION || sc_may_see_holder_state(holder);
}

static bool
is_in_the_way(const Culprit *culprit)
{
	return culprit->reason != HOLD_NONE && (!OidIsValid(culprit->database) || culprit->database == MyDatabaseId);
}

/* What a standby holds tables for, if it has said so and the user may know; or NULL */
const Culprit *
sc_visible_culprit(const Holder *holder, const Conditions *conditions)
{
	const Standby *standby = holder->kind == HOLDER_STANDBY && !holder->catalogs_only ?
		sc_standby_of(conditions->standbys, holder->pid, &holder->slot) : NULL;
	const Report *report = standby != NULL ? standby->report : NULL;
	const Culprit *worst = NULL;

	for (int i = 0; report != NULL && i < report->header.nculprits; i++)
	{
		const Culprit *culprit = &report->culprits[i];

		if (worst == NULL || (is_in_the_way(culprit) != is_in_the_way(worst) ? is_in_the_way(culprit) :
							  TransactionIdPrecedes(culprit->xmin, worst->xmin)))
			worst = culprit;
	}

	if (worst == NULL || !sc_may_read_view("pg_catalog.pg_stat_activity", F_PG_STAT_GET_ACTIVITY))
		return NULL;
	return may_see_state_of(worst->role) ? worst : NULL;
}

static void
name_culprit(StringInfo text, const Holder *holder)
{
	Conditions	conditions = sc_read_conditions();
	const Culprit *culprit = sc_visible_culprit(holder, &conditions);

	if (culprit != NULL && culprit->pid != 0)
		appendStringInfo(text, "process %d (application %s) on ", culprit->pid, sc_quote_name(NameStr(culprit->application)));
	else if (culprit != NULL && NameStr(culprit->slot)[0] != '\0')
		appendStringInfo(text, "slot %s on ", sc_quote_name(NameStr(culprit->slot)));
}

static char *
name_standby(const Holder *holder)
{
	StringInfoData text;
	const char *names[3];
	bool		is_visible = sc_look_up_walsender(holder->pid, names);

	initStringInfo(&text);
	name_culprit(&text, holder);
	appendStringInfoString(&text, "a standby (");
	if (holder->proc == NULL)
		appendStringInfo(&text, "slot %s, ", sc_quote_name(NameStr(holder->slot)));
	if (is_visible && strcmp(names[1], "\"\"") != 0)
		appendStringInfo(&text, "address %s, ", names[1]);

	/* That is the name of each standby that has not been given one. */
	if (is_visible && strcmp(names[0], "\"walreceiver\"") != 0)
		appendStringInfo(&text, "application %s, ", names[0]);
	appendStringInfo(&text, "process %d)", holder->pid);
	return text.data;
}

static char *
name_holder(const Holder *holder)
{
	const char *kind = sc_holder_kind_name(holder->kind);
	const char *names[3];

	if (!sc_may_see_holder(holder))
		return psprintf("a %s", kind);

	switch (holder->kind)
	{
		case HOLDER_SESSION:
			return sc_name_process(holder->pid);
		case HOLDER_PREPARED:
			if (!sc_look_up_prepared(holder->xid, names))
				return psprintf("%s %u", kind, holder->xid);
			return psprintf("%s %s (user %s, database %s)", kind, names[0], names[1], names[2]);
		case HOLDER_STANDBY:
			return name_standby(holder);
		case HOLDER_PHYSICAL_SLOT:
		case HOLDER_LOGICAL_SLOT:
			break;
	}
	return psprintf("%s %s", kind, sc_quote_name(NameStr(holder->slot)));
}

/* The table that users know: for a partition, the one at the top */
static Oid
root_of(Oid relid)
{
	List	   *ancestors = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;

	return ancestors != NIL ? llast_oid(ancestors) : relid;
}

/* NULL if the table is gone */
static char *
qualified_name(Oid relid)
{
	char	   *name = get_rel_name(relid);
	char	   *schema = get_namespace_name(get_rel_namespace(relid));

	return name != NULL && schema != NULL ? sc_quote_name(psprintf("%s.%s", schema, name)) : NULL;
}

/* Likewise */
static char *
name_table(const SlowedTable *table)
{
	char	   *database = get_database_name(table->database);
	char	   *name;
	char	   *root;

	if (database == NULL)
		return NULL;
	if (table->database != MyDatabaseId)
		return psprintf("%s in database %s",
						superuser() ? psprintf("table %s", sc_quote_name(NameStr(table->name))) : "a table",
						sc_quote_name(database));

	name = qualified_name(table->relid);
	root = qualified_name(root_of(table->relid));
	if (name == NULL || root == NULL)
		return NULL;
	return strcmp(name, root) == 0 ? psprintf("table %s", name) : psprintf("table %s, in its partition %s", root, name);
}

/* Those that have held a database's tables for a while.  The oldest comes first. */
static List *
holders_of(List *holders, Oid database)
{
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, holders)
	{
		Holder	   *holder = lfirst(cell);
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

static bool
may_see_verdicts(List *holders)
{
	ListCell   *cell;

	foreach(cell, holders)
	{
		if (!sc_may_see_verdict(lfirst(cell)))
			return false;
	}
	return true;
}

/* For a table that pruning would help.  Its partitions to come need it too. */
static const char *
step_to_list(Oid relid)
{
	Oid			root = root_of(relid);
	Oid			list = sc_list_relid();
	const char *command = listing_command(sc_why_not_prunable(root, false) == NULL ? root : relid, list);

	if (command == NULL)
		return NULL;
	return psprintf("run %s%s", OidIsValid(list) ? "" : "ALTER EXTENSION snapcache UPDATE, and then ", command);
}

/* Would pruning help a table of this database?  Returns the cheapest step. */
static const char *
add_pruning(StringInfo text, const Outlook *outlook, Oid relid, List *holders)
{
	const char *end_oldest = psprintf("end what holds it; %s", HOW_TO_END);
	const char *reason = sc_why_not_prunable(relid, false);
	Obstacle	obstacle = sc_obstacle_for(outlook, relid);

	if (reason != NULL)
	{
		appendStringInfo(text, " The table cannot be pruned, because %s.", reason);
		return end_oldest;
	}
	if (!may_see_verdicts(holders) || (obstacle.holder != NULL && !sc_may_see_verdict(obstacle.holder)))
	{
		appendStringInfoString(text, " A member of pg_read_all_stats can see whether pruning would help.");
		return NULL;
	}
	if (obstacle.holder != NULL)
	{
		appendStringInfo(text, " Pruning does not get past %s, because %s.",
						 obstacle.holder->place == ((Holder *) linitial(holders))->place ? "that" :
						 name_holder(obstacle.holder), sc_hold_text(obstacle.reason));
		if (obstacle.reason == HOLD_PRUNE_OFF)
			return "set that to \"all\"";
		return obstacle.reason == HOLD_NO_REPORT || obstacle.reason == HOLD_WRITER_AND_STANDBY ?
			"have that standby report its queries" : end_oldest;
	}
	if (!sc_is_to_be_pruned(relid))
	{
		appendStringInfoString(text, " Pruning would get past that.");
		return step_to_list(relid);
	}

	reason = sc_prune_status(outlook, relid, NIL).reason;
	if (reason != NULL)
		appendStringInfo(text, " The table is to be pruned, but %s.", reason);
	else
		appendStringInfoString(text, " The table is being pruned, but that leaves the versions that the holder can see.");
	return end_oldest;
}

static bool
does_harm(const SlowedTable *table, const Outlook *outlook)
{
	if (table->pages_per_second < MIN_PAGES_PER_SECOND)
		return false;
	if (table->pages_per_statement >= HARMLESS_PAGES_PER_STATEMENT)
		return true;
	if (table->database != MyDatabaseId)
		return !sc_was_pruned_lately(table->database, table->relid);
	return !sc_is_to_be_pruned(table->relid) || sc_prune_status(outlook, table->relid, NIL).reason != NULL;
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
	Outlook		outlook;
	ListCell   *cell;

	if (tables == NIL || !sc_may_see_table_statistics())
		return NULL;

	(void) sc_find_holders(true, &all_holders);
	outlook = sc_read_outlook();
	foreach(cell, tables)
	{
		SlowedTable *table = lfirst(cell);
		List	   *holders = holders_of(all_holders, table->database);
		char	   *name = name_table(table);
		const char *step = "ask for this advice in that database";
		StringInfoData text;

		if (holders == NIL || name == NULL || !does_harm(table, &outlook))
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
			step = add_pruning(&text, &outlook, table->relid, holders);
		if (step != NULL)
			appendStringInfo(&text, " For that table, the cheapest step is to %s.", step);
		return text.data;
	}
	return NULL;
}
