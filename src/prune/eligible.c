/*-------------------------------------------------------------------------
 *
 * eligible.c
 *	  Which tables can be pruned.
 *
 * Each reason is a clause for users, and NULL means that there is none.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "storage/standby.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "prune/eligible.h"
#include "quote.h"
#include "state.h"

char *
sc_why_server_cannot_prune(void)
{
	/* Our call of core's function must fit both the headers and the server. */
	if (sc_server_minor() < SC_OLDEST_PRUNING_MINOR)
		return psprintf("pruning needs PostgreSQL %d.%d or later",
						PG_MAJORVERSION_NUM, SC_OLDEST_PRUNING_MINOR);
	if (!SC_BUILT_FOR_PRUNING)
		return psprintf("snapcache must be built again, with the headers of PostgreSQL %d.%d or later",
						PG_MAJORVERSION_NUM, SC_OLDEST_PRUNING_MINOR);
	if (sc_vacuum_defer_cleanup_age() > 0)
		return pstrdup("\"vacuum_defer_cleanup_age\" asks for old row versions to be kept");
	return NULL;
}

/*
 * Only a btree's index-only scan keeps a pin that VACUUM must wait for.  Another
 * could return a removed version, from a page that has become all-visible since.
 */
static char *
why_index_is_unfit(Oid index)
{
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(index));
	Oid			method;
	const IndexAmRoutine *routine;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	method = ((Form_pg_class) GETSTRUCT(tuple))->relam;
	ReleaseSysCache(tuple);

	if (method == BTREE_AM_OID)
		return NULL;

	/* Any index that can be read whole serves a query that needs no column. */
	routine = GetIndexAmRoutineByAmId(method, false);
	if (routine->amcanreturn == NULL && (routine->amgettuple == NULL || !routine->amoptionalkey))
		return NULL;
	return psprintf("it has an index of type %s, whose index-only scans could return removed rows",
					sc_quote_name(get_am_name(method)));
}

/* This does not look at partitions. */
char *
sc_why_unfit(Relation table)
{
	ListCell   *cell;

	if (table->rd_rel->relkind != RELKIND_RELATION && table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return pstrdup("it is not an ordinary or partitioned table");
	if (table->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		return pstrdup("it is temporary, so other sessions do not hold back its cleanup");
	if (IsSystemRelation(table) || RelationIsUsedAsCatalogTable(table))
		return pstrdup("it is a catalog table, whose old row versions logical decoding can need");
	if (table->rd_rel->relkind == RELKIND_RELATION && table->rd_tableam != GetHeapamTableAmRoutine())
		return pstrdup("its access method is not heap");

	foreach(cell, RelationGetIndexList(table))
	{
		char	   *reason = why_index_is_unfit(lfirst_oid(cell));

		if (reason != NULL)
			return reason;
	}
	return NULL;
}

/* The table itself comes first.  Children by plain inheritance are left out. */
List *
sc_table_and_partitions(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ?
		find_all_inheritors(relid, NoLock, NULL) : list_make1_oid(relid);
}

/*
 * For a table and its partitions.  Unless "wait", one that is locked counts as
 * fit.  No lock is kept.
 */
char *
sc_why_not_prunable(Oid relid, bool wait)
{
	char	   *reason = sc_why_server_cannot_prune();
	ListCell   *cell;

	foreach(cell, sc_table_and_partitions(relid))
	{
		Oid			member = lfirst_oid(cell);
		Relation	table;

		if (reason != NULL)
			break;
		if (wait)
			LockRelationOid(member, AccessShareLock);
		else if (!ConditionalLockRelationOid(member, AccessShareLock))
			continue;

		table = try_relation_open(member, NoLock);
		if (table != NULL)
		{
			/* A foreign partition has nothing to prune here. */
			if (member == relid || table->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
				reason = sc_why_unfit(table);
			if (reason != NULL && member != relid)
				reason = psprintf("partition %s cannot be pruned: %s",
								  sc_quote_name(RelationGetRelationName(table)), reason);
			relation_close(table, NoLock);
		}
		UnlockRelationOid(member, AccessShareLock);
	}
	return reason;
}

/* Does a foreign key reference this table? */
bool
sc_is_referenced(Relation table)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		if (RI_FKey_trigger_type(table->trigdesc->triggers[i].tgfoid) == RI_TRIGGER_PK)
			return true;
	}
	return false;
}

/* The same by OID, for reports: false if the table is gone or its lock is busy */
bool
sc_is_referenced_nowait(Oid relid)
{
	Relation	table;
	bool		referenced;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return false;
	table = try_relation_open(relid, NoLock);
	referenced = table != NULL && sc_is_referenced(table);
	if (table != NULL)
		relation_close(table, NoLock);
	UnlockRelationOid(relid, AccessShareLock);

	return referenced;
}
