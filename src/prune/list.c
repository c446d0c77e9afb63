/*-------------------------------------------------------------------------
 *
 * list.c
 *	  The stored list of tables to prune.
 *
 * A table is listed by a security label.  So core dumps, restores, upgrades and drops
 * that with the table, lets only the owner change it, and does not publish it.
 *
 * A change invalidates the relcache entries of the table and its partitions, and with
 * them what each backend remembers of the list.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/partition.h"
#include "catalog/pg_seclabel.h"
#include "commands/seclabel.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "prune/at_commit.h"
#include "prune/eligible.h"
#include "prune/list.h"
#include "prune/list_table.h"
#include "quote.h"

#define PROVIDER "snapcache"
#define LABEL "prune"

typedef struct KnownTable
{
	Oid			relid;
	Oid			listed_as;
} KnownTable;

static HTAB *known_tables = NULL;
static KnownTable last_known;
static uint64 invalidations = 0;

static ObjectAddress
address_of(Oid relid)
{
	ObjectAddress address;

	ObjectAddressSet(address, RelationRelationId, relid);
	return address;
}

static bool
has_label(Oid relid)
{
	ObjectAddress address = address_of(relid);
	const char *label = GetSecurityLabel(&address, PROVIDER);

	return label != NULL && strcmp(label, LABEL) == 0;
}

/* The table and the partitioned tables above it, as far as they still exist */
static List *
table_and_ancestors(Oid relid)
{
	return lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL);
}

static Oid
nearest_listed(Oid relid, List *rows)
{
	ListCell   *cell;

	foreach(cell, table_and_ancestors(relid))
	{
		if (has_label(lfirst_oid(cell)) || list_member_oid(rows, lfirst_oid(cell)))
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

/* The table itself or its nearest ancestor that is listed, or InvalidOid */
Oid
sc_look_up_listing(Oid relid)
{
	List	   *rows;

	(void) sc_read_list_table(false, &rows);
	return nearest_listed(relid, rows);
}

static void
forget_table(Datum arg, Oid relid)
{
	KnownTable *known;
	HASH_SEQ_STATUS scan;

	invalidations++;
	last_known.relid = InvalidOid;
	if (OidIsValid(relid))
	{
		hash_search(known_tables, &relid, HASH_REMOVE, NULL);
		return;
	}

	hash_seq_init(&scan, known_tables);
	while ((known = hash_seq_search(&scan)) != NULL)
		hash_search(known_tables, &known->relid, HASH_REMOVE, NULL);
}

static pg_noinline Oid
find_table(Oid relid)
{
	KnownTable *known;

	if (known_tables == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(KnownTable)};

		known_tables = hash_create("snapcache known tables", 16, &control, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(forget_table, 0);
	}

	known = hash_search(known_tables, &relid, HASH_FIND, NULL);
	if (known == NULL)
	{
		uint64		before = invalidations;
		List	   *rows;
		bool		is_complete = sc_read_list_table(false, &rows);
		Oid			listed_as = nearest_listed(relid, rows);

		if (!is_complete || invalidations != before)
			return listed_as;
		known = hash_search(known_tables, &relid, HASH_ENTER, NULL);
		known->listed_as = listed_as;
	}
	last_known = *known;
	return known->listed_as;
}

/* The same from a cache */
pg_attribute_hot Oid
sc_listed_as(Oid relid)
{
	return relid == last_known.relid ? last_known.listed_as : find_table(relid);
}

/* Those that have our label */
static List *
labelled_tables(void)
{
	Relation	catalog = table_open(SecLabelRelationId, AccessShareLock);
	List	   *tables = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, Anum_pg_seclabel_provider, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(PROVIDER));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		tables = lappend_oid(tables, ((FormData_pg_seclabel *) GETSTRUCT(tuple))->objoid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return tables;
}

/* Their OIDs.  A partitioned table stands for its partitions. */
List *
sc_listed_tables(void)
{
	List	   *tables;

	(void) sc_read_list_table(true, &tables);
	tables = list_concat(tables, labelled_tables());
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}

/*
 * Whoever changes a label takes this lock first.  The one that SECURITY LABEL takes
 * on the table would wait for VACUUM, just when that cannot help.
 */
static void
lock_listing(Oid relid)
{
	LockDatabaseObject(SecLabelRelationId, relid, 0, ExclusiveLock);
}

static void
announce_change(Oid relid, bool listed)
{
	List	   *members = sc_table_and_partitions(relid);
	ListCell   *cell;

	foreach(cell, members)
	{
		HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (HeapTupleIsValid(tuple))
		{
			CacheInvalidateRelcacheByTuple(tuple);
			ReleaseSysCache(tuple);
		}
	}
	if (listed)
		sc_after_listing(members);
}

/* The caller has locked the table.  Returns whether this has changed anything. */
bool
sc_change_listing(Oid relid, bool listed)
{
	ObjectAddress address = address_of(relid);
	bool		had_row;

	lock_listing(relid);
	had_row = sc_change_list_table(relid, listed);
	if ((had_row || has_label(relid)) == listed)
		return false;

	SetSecurityLabel(&address, PROVIDER, listed ? LABEL : NULL);
	announce_change(relid, listed);
	CommandCounterIncrement();
	return true;
}

/* Called when the extension is dropped, so that no dump names it afterwards */
void
sc_unlist_all(void)
{
	ListCell   *cell;

	foreach(cell, labelled_tables())
	{
		ObjectAddress address = address_of(lfirst_oid(cell));

		SetSecurityLabel(&address, PROVIDER, NULL);
	}
	CacheInvalidateRelcacheAll();
}

/* This must accept whatever a dump has, even a table that DDL has made unfit. */
void
sc_require_table(Oid relid)
{
	char		kind = get_rel_relkind(relid);

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("only a table can be listed for pruning")));
}

static void
check_label(const ObjectAddress *object, const char *label)
{
	sc_require_table(object->classId == RelationRelationId && object->objectSubId == 0 ? object->objectId : InvalidOid);
	if (label != NULL && strcmp(label, LABEL) != 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_NAME),
				 errmsg("%s is not a security label of snapcache", sc_quote_name(label)),
				 errhint("Use '%s' to list the table for pruning, or NULL.", LABEL)));

	lock_listing(object->objectId);
	if (has_label(object->objectId) != (label != NULL))
		announce_change(object->objectId, label != NULL);
}

/*
 * SECURITY LABEL without FOR means the only provider, which must not be changed for
 * the users of another.  So this is put off until a session names us.
 */
void
sc_register_label_provider(void)
{
	static bool is_registered = false;

	if (!is_registered)
		register_label_provider(PROVIDER, check_label);
	is_registered = true;
}

bool
sc_is_our_label(const Node *statement)
{
	const char *provider = IsA(statement, SecLabelStmt) ? ((const SecLabelStmt *) statement)->provider : NULL;

	return provider != NULL && strcmp(provider, PROVIDER) == 0;
}
