/*-------------------------------------------------------------------------
 *
 * list.c
 *	  The stored list of tables to prune.
 *
 * It is the extension's table snapcache_prune_list, which is thus replicated, dumped
 * and upgraded like any other.  Users cannot write it, so it is accessed as a
 * catalog would be.  The row of a dropped table is ignored until it is deleted.  A
 * table may have several rows, so that none stops a subscription or a restore.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_extension.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "prune/list.h"

/* InvalidOid if this database has no such version of the extension */
Oid
sc_list_relid(void)
{
	Relation	catalog = table_open(ExtensionRelationId, AccessShareLock);
	Oid			relid = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("snapcache"));
	scan = systable_beginscan(catalog, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
	{
		Form_pg_extension extension = (Form_pg_extension) GETSTRUCT(tuple);

		relid = get_relname_relid("snapcache_prune_list", extension->extnamespace);
		if (OidIsValid(relid) && getExtensionOfObject(RelationRelationId, relid) != extension->oid)
			relid = InvalidOid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return relid;
}

/* This never waits, and may say "yes" for an empty list. */
bool
sc_list_may_have_rows(void)
{
	Oid			relid = sc_list_relid();
	Relation	list;
	bool		result = false;

	if (!OidIsValid(relid))
		return false;
	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return true;

	list = try_table_open(relid, NoLock);
	if (list != NULL)
	{
		result = RelationGetNumberOfBlocks(list) > 0;
		table_close(list, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
	return result;
}

/*
 * The tables that are listed and exist.  Delete the rows of "unwanted" and, if
 * "tidy", those of dropped tables.
 */
static List *
scan_list(Relation list, bool tidy, Oid unwanted)
{
	Snapshot	snapshot = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(list)));
	SysScanDesc scan = systable_beginscan(list, InvalidOid, false, snapshot, 0, NULL);
	List	   *tables = NIL;
	HeapTuple	tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		bool		isnull;

		/* 15.20's heap_getattr() calls a function that earlier servers lack. */
		Oid			relid = DatumGetObjectId(fastgetattr(tuple, 1, RelationGetDescr(list), &isnull));
		bool		exists = !isnull && SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid));

		if (exists)
			tables = lappend_oid(tables, relid);
		if (exists ? relid == unwanted : tidy)
			CatalogTupleDelete(list, &tuple->t_self);
	}
	systable_endscan(scan);
	UnregisterSnapshot(snapshot);

	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}

static Relation
open_list(LOCKMODE lock)
{
	Oid			relid = sc_list_relid();

	return OidIsValid(relid) ? try_table_open(relid, lock) : NULL;
}

/* Their OIDs.  A partitioned table stands for its partitions. */
List *
sc_listed_tables(void)
{
	Relation	list = open_list(AccessShareLock);
	List	   *tables;

	if (list == NULL)
		return NIL;
	tables = scan_list(list, false, InvalidOid);
	table_close(list, AccessShareLock);
	return tables;
}

/* Returns whether the table was listed before. */
static bool
change_list(Oid relid, bool wanted)
{
	Relation	list = open_list(RowExclusiveLock);
	bool		was_listed;

	if (list == NULL)
		elog(ERROR, "table \"snapcache_prune_list\" is missing from the extension");

	if (!wanted)
		LockDatabaseObject(RelationGetRelid(list), relid, 0, ExclusiveLock);
	was_listed = list_member_oid(scan_list(list, false, wanted ? InvalidOid : relid), relid);
	if (wanted && !was_listed)
	{
		Datum		value = ObjectIdGetDatum(relid);
		bool		isnull = false;

		CatalogTupleInsert(list, heap_form_tuple(RelationGetDescr(list), &value, &isnull));
	}
	table_close(list, NoLock);
	CommandCounterIncrement();

	return was_listed;
}

/* These two return whether they have changed anything. */
bool
sc_list_add(Oid relid)
{
	return !change_list(relid, true);
}

bool
sc_list_remove(Oid relid)
{
	return change_list(relid, false);
}

/* Delete the rows of dropped tables, unless that means waiting. */
void
sc_list_tidy(void)
{
	Oid			relid = sc_list_relid();
	Relation	list;

	if (!OidIsValid(relid) || !ConditionalLockRelationOid(relid, ShareRowExclusiveLock))
		return;

	list = try_table_open(relid, NoLock);
	if (list != NULL)
	{
		(void) scan_list(list, true, InvalidOid);
		table_close(list, NoLock);
		CommandCounterIncrement();
	}
}
