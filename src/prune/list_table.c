/*-------------------------------------------------------------------------
 *
 * list_table.c
 *	  The list as version 1.2 of the SQL objects stores it.
 *
 * Until ALTER EXTENSION UPDATE has made labels of them, the rows of the table
 * snapcache_prune_list count too.  Users may have altered that table in any way.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "prune/list_table.h"

/* That table, or the view that has replaced it, or InvalidOid if there is neither */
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
		if (getExtensionOfObject(RelationRelationId, relid) != extension->oid)
			relid = InvalidOid;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return relid;
}

static Oid
list_relid(void)
{
	Oid			relid = sc_list_relid();

	return get_rel_relkind(relid) == RELKIND_RELATION ? relid : InvalidOid;
}

/* The caller has locked it.  Returns NULL if it has gone, or cannot be read. */
static Relation
open_list(Oid relid)
{
	Relation	list = try_table_open(relid, NoLock);

	if (list == NULL ||
		(list->rd_tableam == GetHeapamTableAmRoutine() && list->rd_att->natts > 0 &&
		 TupleDescAttr(list->rd_att, 0)->atttypid == REGCLASSOID))
		return list;

	table_close(list, NoLock);
	return NULL;
}

/* The tables that are listed and exist.  This deletes the rows of "unwanted". */
static List *
scan_list(Relation list, Oid unwanted)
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

		if (isnull || !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
			continue;
		tables = lappend_oid(tables, relid);
		if (relid == unwanted)
			simple_heap_delete(list, &tuple->t_self);
	}
	systable_endscan(scan);
	UnregisterSnapshot(snapshot);

	return tables;
}

/* Unless "wait", this returns false and no tables if the list is locked. */
bool
sc_read_list_table(bool wait, List **tables)
{
	Oid			relid = list_relid();
	Relation	list;

	*tables = NIL;
	if (!OidIsValid(relid))
		return true;
	if (wait)
		LockRelationOid(relid, AccessShareLock);
	else if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return false;

	list = open_list(relid);
	if (list != NULL)
	{
		*tables = scan_list(list, InvalidOid);
		table_close(list, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
	return true;
}

/*
 * Returns whether the table had a row.  The caller sets a label too, so a new row is
 * only for show.  There is none if it would need an index entry, which could run a
 * user's code, or if a subscriber could lack the table that it names.
 */
bool
sc_change_list_table(Oid relid, bool listed)
{
	Oid			list_oid = list_relid();
	Relation	list;
	bool		had_row;

	if (!OidIsValid(list_oid))
		return false;
	LockRelationOid(list_oid, RowExclusiveLock);
	list = open_list(list_oid);
	if (list == NULL)
		return false;

	had_row = list_member_oid(scan_list(list, listed ? InvalidOid : relid), relid);
	if (listed && !had_row && list->rd_att->natts == 1 && !list->rd_rel->relhasindex &&
		get_rel_persistence(relid) == RELPERSISTENCE_PERMANENT)
	{
		Datum		value = ObjectIdGetDatum(relid);
		bool		isnull = false;

		simple_heap_insert(list, heap_form_tuple(RelationGetDescr(list), &value, &isnull));
	}
	table_close(list, NoLock);

	return had_row;
}
