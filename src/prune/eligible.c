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
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "hold/verdict.h"
#include "prune/eligible.h"
#include "quote.h"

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
const char *
sc_why_not_prunable(Oid relid, bool wait)
{
	const char *reason = sc_hold_text(sc_why_server_cannot_prune());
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

TableTraits
sc_table_traits(Relation table)
{
	TableTraits traits = {.bit = sc_table_bit(RelationGetRelid(table))};

	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		traits.referenced |= RI_FKey_trigger_type(table->trigdesc->triggers[i].tgfoid) == RI_TRIGGER_PK;
	return traits;
}

/* Those of a table and its partitions together, for reports.  This never waits. */
TableTraits
sc_combined_traits(Oid relid)
{
	TableTraits traits = {0};
	ListCell   *cell;

	foreach(cell, sc_table_and_partitions(relid))
	{
		Oid			member = lfirst_oid(cell);
		Relation	table;

		traits.bit |= sc_table_bit(member);
		if (traits.referenced || !ConditionalLockRelationOid(member, AccessShareLock))
			continue;

		table = try_relation_open(member, NoLock);
		if (table != NULL)
		{
			traits.referenced = sc_table_traits(table).referenced;
			relation_close(table, NoLock);
		}
		UnlockRelationOid(member, AccessShareLock);
	}
	return traits;
}
