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

#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "hold/verdict.h"
#include "prune/eligible.h"
#include "quote.h"

/* This does not look at partitions. */
char *
sc_why_unfit(Relation table)
{
	if (table->rd_rel->relkind != RELKIND_RELATION && table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return pstrdup("it is not an ordinary or partitioned table");
	if (table->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		return pstrdup("it is temporary, so other sessions do not hold back its cleanup");
	if (IsSystemRelation(table) || RelationIsUsedAsCatalogTable(table))
		return pstrdup("it is a catalog table, whose old row versions logical decoding can need");
	if (table->rd_rel->relkind == RELKIND_RELATION && table->rd_tableam != GetHeapamTableAmRoutine())
		return pstrdup("its access method is not heap");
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
