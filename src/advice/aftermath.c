/*-------------------------------------------------------------------------
 *
 * aftermath.c
 *	  The background worker that logs what a holder has left behind in one database.
 *
 * It lives for a moment, waits for no lock, and reads no table.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/nbtree.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/pg_am.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "advice/holder_log.h"
#include "advice/tolls.h"
#include "compat.h"
#include "quote.h"

/* A table needs VACUUM from so many dead versions on, and so many for each live one. */
#define MIN_DEAD_TUPLES 1000
#define MIN_DEAD_RATIO 0.2

/* An index needs REINDEX from this size on, and so many times that of a new one. */
#define MIN_INDEX_BYTES (1024 * 1024)
#define MIN_INDEX_FACTOR 4

PGDLLEXPORT void snapcache_aftermath_main(Datum database_oid);

/* Returns NULL if it has gone, or is locked. */
static Relation
open_at_once(Oid relid)
{
	return ConditionalLockRelationOid(relid, AccessShareLock) ? try_relation_open(relid, NoLock) : NULL;
}

/* An identifier has no escapes that work in every encoding, so some names make no command. */
static void
add_command(StringInfo commands, const char *command, const char *schema, const char *name)
{
	const char *identifier = quote_qualified_identifier(schema, name);

	if (sc_is_printable(identifier))
		appendStringInfo(commands, " %s %s;", command, identifier);
	else
		appendStringInfo(commands, " /* %s for the one with an unprintable name */", command);
}

/* About as many as a new one would have, if it covered every row */
static double
btree_bytes(Relation index, double rows)
{
	Size		width = sizeof(IndexTupleData);

	for (int i = 0; i < index->rd_att->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(index->rd_att, i);
		AttrNumber	of_table = index->rd_index->indkey.values[i];
		int32		known = of_table != InvalidAttrNumber ? get_attavgwidth(index->rd_index->indrelid, of_table) :
			get_attavgwidth(RelationGetRelid(index), column->attnum);

		width += known > 0 ? known : get_typavgwidth(column->atttypid, column->atttypmod);
	}
	return rows * (double) (MAXALIGN(width) + sizeof(ItemIdData)) * 100 / BTGetFillFactor(index);
}

/* Core refuses to rebuild these concurrently. */
static const char *
reindex_command(Relation index)
{
	return IsCatalogRelation(index) || index->rd_index->indisexclusion ? "REINDEX INDEX" : "REINDEX INDEX CONCURRENTLY";
}

static void
add_reindexing(StringInfo commands, Oid relid, const char *schema, double live_tuples)
{
	Relation	table = open_at_once(relid);
	ListCell   *cell;

	if (table == NULL)
		return;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation	index = open_at_once(lfirst_oid(cell));
		double		bytes;

		if (index == NULL)
			continue;
		bytes = index->rd_rel->relkind == RELKIND_INDEX && index->rd_rel->relam == BTREE_AM_OID ?
			(double) RelationGetNumberOfBlocks(index) * BLCKSZ : 0;
		if (bytes >= MIN_INDEX_BYTES && bytes >= MIN_INDEX_FACTOR * btree_bytes(index, live_tuples))
			add_command(commands, reindex_command(index), schema, RelationGetRelationName(index));
		relation_close(index, NoLock);
	}
	relation_close(table, NoLock);
}

/* Does another holder keep most of what this one did? */
static bool
is_still_held(const Toll *toll)
{
	TimestampTz middle = toll->tenure.since + (toll->ended - toll->tenure.since) / 2;
	List	   *holders;
	ListCell   *cell;

	(void) sc_find_holders(true, &holders);
	foreach(cell, holders)
	{
		TimestampTz since = sc_holder_first_seen(lfirst(cell));

		if (since != 0 && since <= middle && TransactionIdIsValid(sc_holds_tables_at(lfirst(cell), MyDatabaseId)))
			return true;
	}
	return false;
}

/* After a failover or a reset, the statistics count from zero until the next VACUUM or ANALYZE. */
static double
live_rows(Oid relid, const PgStat_StatTabEntry *stats)
{
	double		live = (double) sc_table_stat(stats, live_tuples);
	HeapTuple	tuple;

	if (stats->vacuum_count + stats->analyze_count + sc_automatic_count(stats, vacuum) + sc_automatic_count(stats, analyze) > 0)
		return live;

	tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	return HeapTupleIsValid(tuple) ? Max(live, ((Form_pg_class) GETSTRUCT(tuple))->reltuples) : live;
}

static void
log_toll(const Toll *toll)
{
	char	   *name = get_rel_name(toll->relid);
	char	   *schema = get_namespace_name(get_rel_namespace(toll->relid));
	PgStat_StatTabEntry *stats = pgstat_fetch_stat_tabentry(toll->relid);
	double		dead = stats != NULL ? (double) sc_table_stat(stats, dead_tuples) : 0;
	double		live = stats != NULL ? live_rows(toll->relid, stats) : 0;
	StringInfoData detail;
	StringInfoData commands;

	if (name == NULL || schema == NULL)
		return;

	initStringInfo(&detail);
	if (toll->removed > 0)
		appendStringInfo(&detail, "Pruning removed " UINT64_FORMAT " row versions. ", toll->removed);
	if (toll->pages > 0)
		appendStringInfo(&detail, "Dead row versions cost about %.0f page reads, and up to %.0f for a statement. ",
						 toll->pages, toll->worst_statement);
	appendStringInfo(&detail, "It now has %.0f dead and %.0f live rows.", dead, live);

	initStringInfo(&commands);
	if (dead >= MIN_DEAD_TUPLES && dead >= MIN_DEAD_RATIO * live)
		add_command(&commands, "VACUUM", schema, name);
	if (stats != NULL)
		add_reindexing(&commands, toll->relid, schema, live);

	ereport(LOG,
			(errmsg("table %s of database %s was %s while %s held back cleanup",
					sc_quote_name(psprintf("%s.%s", schema, name)), sc_quote_name(get_database_name(MyDatabaseId)),
					toll->removed > 0 ? "pruned" : "slowed", toll->holder_name),
			 errdetail("%s", detail.data),
			 commands.len == 0 ? errhint("It needs no VACUUM or REINDEX.") :
			 is_still_held(toll) ? errhint("When the others in snapcache_holders have ended too, run:%s", commands.data) :
			 errhint("Run:%s", commands.data)));
}

void
snapcache_aftermath_main(Datum database_oid)
{
	List	   *tolls;
	ListCell   *cell;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();

	/* If the database has been dropped, they must not be offered again. */
	MemoryContextSwitchTo(TopMemoryContext);
	tolls = sc_take_tolls(DatumGetObjectId(database_oid));
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database_oid), InvalidOid, BGWORKER_BYPASS_ALLOWCONN);

	StartTransactionCommand();
	foreach(cell, tolls)
		log_toll(lfirst(cell));
	CommitTransactionCommand();
}
