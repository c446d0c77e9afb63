/*-------------------------------------------------------------------------
 *
 * traits.c
 *	  What must be known of a table to tell whether it is held.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/sinvaladt.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "prune/eligible.h"
#include "prune/traits.h"

/* A partition that is being detached still counts, for statements that began before. */
static List *
table_and_ancestors(Oid relid)
{
	Relation	catalog = table_open(InheritsRelationId, AccessShareLock);
	List	   *family = list_make1_oid(relid);

	for (int i = 0; i < list_length(family); i++)
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple	tuple;

		ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(list_nth_oid(family, i)));
		scan = systable_beginscan(catalog, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
		while (HeapTupleIsValid(tuple = systable_getnext(scan)))
			family = list_append_unique_oid(family, ((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
		systable_endscan(scan);
	}
	table_close(catalog, AccessShareLock);

	return family;
}

static bool
is_referenced(Relation table)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		if (RI_FKey_trigger_type(table->trigdesc->triggers[i].tgfoid) == RI_TRIGGER_PK)
			return true;
	}
	return false;
}

/*
 * A command scans a table with a snapshot of its own only after it has locked that.
 * The lock conflicts with VACUUM's, unless it is to check a foreign key.  Such a check
 * may have locked only the parent so far.
 *
 * Whoever gets a lock after this call takes a snapshot that is newer still.
 */
static void
find_lockers(TableTraits *traits)
{
	ListCell   *cell;

	foreach(cell, traits->family)
	{
		VirtualTransactionId *found;
		LOCKTAG		tag;
		int			count;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, lfirst_oid(cell));
		found = GetLockConflicts(&tag, traits->referenced ? ExclusiveLock : ShareUpdateExclusiveLock, &count);
		for (int i = 0; i < count; i++)
		{
			if (!VirtualTransactionIdIsRecoveredPreparedXact(found[i]))
				traits->lockers = list_append_unique_ptr(traits->lockers, sc_vxid_proc(found[i]));
		}
		pfree(found);
	}
}

TableTraits
sc_table_traits(Relation table, bool with_lockers)
{
	TableTraits traits = {.family = table_and_ancestors(RelationGetRelid(table)),.referenced = is_referenced(table)};

	if (with_lockers)
		find_lockers(&traits);
	return traits;
}

/* Those of a table and its partitions together, for reports.  This never waits. */
TableTraits
sc_combined_traits(Oid relid, bool with_lockers)
{
	TableTraits traits = {.family = table_and_ancestors(relid)};
	ListCell   *cell;

	foreach(cell, sc_table_and_partitions(relid))
	{
		Oid			member = lfirst_oid(cell);
		bool		is_locked = ConditionalLockRelationOid(member, AccessShareLock);
		Relation	table = is_locked ? try_relation_open(member, NoLock) : NULL;

		if (table != NULL)
		{
			traits.referenced |= is_referenced(table);
			relation_close(table, NoLock);
		}
		if (is_locked)
			UnlockRelationOid(member, AccessShareLock);
		if (member != relid)
			traits.family = lappend_oid(traits.family, member);
	}

	if (with_lockers)
		find_lockers(&traits);
	return traits;
}
