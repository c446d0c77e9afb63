/*-------------------------------------------------------------------------
 *
 * list.c
 *	  The stored list of tables to prune.
 *
 * A table or a schema is listed, or excluded, by a security label.  So core dumps, restores,
 * upgrades and drops that with its object, lets only the owner change it, and does not publish it.
 *
 * A change invalidates relcache entries, and with them what each backend remembers of the list.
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
#include "catalog/pg_namespace.h"
#include "commands/seclabel.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "prune/at_commit.h"
#include "prune/eligible.h"
#include "prune/list.h"
#include "prune/list_table.h"
#include "prune_mode.h"
#include "quote.h"

#define PROVIDER "snapcache"

static const char *const label_texts[] = {
	[LABEL_NONE] = NULL,
	[LABEL_PRUNE] = "prune",
	[LABEL_EXCLUDE] = "exclude",
};

static Label
parse_label(const char *string)
{
	for (Label label = LABEL_PRUNE; string != NULL && label <= LABEL_EXCLUDE; label++)
	{
		if (strcmp(string, label_texts[label]) == 0)
			return label;
	}
	return LABEL_NONE;
}

static Label
label_of(Oid catalog, Oid object)
{
	ObjectAddress address = {catalog, object, 0};

	return parse_label(GetSecurityLabel(&address, PROVIDER));
}

static void
set_label(Oid catalog, Oid object, Label label)
{
	ObjectAddress address = {catalog, object, 0};

	SetSecurityLabel(&address, PROVIDER, label_texts[label]);
}

/* Returns false if the answer must not be remembered. */
bool
sc_look_up_listing(Oid relid, Listing *listing)
{
	List	   *rows;
	bool		is_complete = sc_read_list_table(false, &rows);
	List	   *family = lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL);
	ListCell   *cell;

	foreach(cell, family)
	{
		listing->counted_as = lfirst_oid(cell);
		listing->label = list_member_oid(rows, lfirst_oid(cell)) ? LABEL_PRUNE : label_of(RelationRelationId, lfirst_oid(cell));
		if (listing->label != LABEL_NONE)
			return is_complete;
	}
	for (int i = 0; i < list_length(family) && listing->label == LABEL_NONE; i++)
		listing->label = label_of(NamespaceRelationId, get_rel_namespace(list_nth_oid(family, i)));
	return is_complete;
}

/* The OIDs of those in a catalog that have a label */
static List *
labelled_objects(Oid catalog, Label label)
{
	Relation	labels = table_open(SecLabelRelationId, AccessShareLock);
	List	   *objects = NIL;
	ScanKeyData keys[3];
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&keys[0], Anum_pg_seclabel_classoid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(catalog));
	ScanKeyInit(&keys[1], Anum_pg_seclabel_provider, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(PROVIDER));
	ScanKeyInit(&keys[2], Anum_pg_seclabel_label, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(label_texts[label]));
	scan = systable_beginscan(labels, InvalidOid, false, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		objects = lappend_oid(objects, ((FormData_pg_seclabel *) GETSTRUCT(tuple))->objoid);
	systable_endscan(scan);
	table_close(labels, AccessShareLock);

	return objects;
}

static inline bool
is_table(char kind)
{
	return kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE;
}

/* Those that are not excluded, and for a partition the table as which it is counted */
static List *
tables_of_schemas(List *schemas)
{
	Relation	catalog = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List	   *tables = NIL;
	HeapTuple	tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_class table = (Form_pg_class) GETSTRUCT(tuple);
		Listing		listing = {.counted_as = table->oid};

		if (!is_table(table->relkind) || !list_member_oid(schemas, table->relnamespace))
			continue;
		if (table->relispartition)
			(void) sc_look_up_listing(table->oid, &listing);
		else
			listing.label = label_of(RelationRelationId, table->oid);
		if (listing.label != LABEL_EXCLUDE)
			tables = lappend_oid(tables, listing.counted_as);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return tables;
}

/* Their OIDs, some maybe twice.  A partitioned table stands for its partitions. */
List *
sc_listed_tables(void)
{
	List	   *schemas = labelled_objects(NamespaceRelationId, LABEL_PRUNE);
	List	   *tables;

	(void) sc_read_list_table(true, &tables);
	tables = list_concat(tables, labelled_objects(RelationRelationId, LABEL_PRUNE));
	return list_concat(tables, schemas != NIL ? tables_of_schemas(schemas) : NIL);
}

/*
 * Whoever changes a label takes this lock first.  The one that SECURITY LABEL takes
 * on a table would wait for VACUUM, just when that cannot help.
 */
static void
lock_listing(Oid object)
{
	LockDatabaseObject(SecLabelRelationId, object, 0, ExclusiveLock);
}

/* Have all backends look each table up again. */
void
sc_announce_listings(void)
{
	CacheInvalidateRelcacheByRelid(ANY_TABLES_LABEL);
}

/* A schema may have a great many tables, so each of those is swept only when it changes. */
static void
announce_change(Oid catalog, Oid object, Label label)
{
	List	   *members;
	ListCell   *cell;

	if (catalog == NamespaceRelationId)
	{
		sc_announce_listings();
		return;
	}

	/* A partition may yet be attached before we commit. */
	if (get_rel_relkind(object) == RELKIND_PARTITIONED_TABLE)
		sc_announce_listings();

	members = sc_table_and_partitions(object);
	foreach(cell, members)
	{
		HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (HeapTupleIsValid(tuple))
		{
			CacheInvalidateRelcacheByTuple(tuple);
			ReleaseSysCache(tuple);
		}
	}
	if (label == LABEL_PRUNE)
		sc_after_listing(members);
}

/* Would it be pruned with no label, other than as a partition of a listed table? */
static bool
is_covered(Oid catalog, Oid object)
{
	if (catalog == NamespaceRelationId)
		return sc_prune_mode() == PRUNE_ALL;
	return is_table(get_rel_relkind(object)) &&
		(sc_prune_mode() == PRUNE_ALL || label_of(NamespaceRelationId, get_rel_namespace(object)) == LABEL_PRUNE);
}

/*
 * For a table or a schema, which the caller has locked.  One that would be pruned although
 * it is not listed is excluded.  Returns whether this has changed anything.
 */
bool
sc_change_listing(Oid catalog, Oid object, bool listed)
{
	Label		before;
	Label		after;

	lock_listing(object);
	before = catalog == RelationRelationId && sc_change_list_table(object, listed) ? LABEL_PRUNE : label_of(catalog, object);
	after = listed ? LABEL_PRUNE : before == LABEL_EXCLUDE || is_covered(catalog, object) ? LABEL_EXCLUDE : LABEL_NONE;
	if (after == before)
		return false;

	set_label(catalog, object, after);
	announce_change(catalog, object, after);
	CommandCounterIncrement();
	return true;
}

static void
remove_labels(Oid catalog, Label label)
{
	ListCell   *cell;

	foreach(cell, labelled_objects(catalog, label))
		set_label(catalog, lfirst_oid(cell), LABEL_NONE);
}

/*
 * Called when the extension is dropped, so that no dump names it afterwards.  But pruning
 * of all tables goes on without it, and so must the exclusions.
 */
void
sc_unlist_all(void)
{
	Label		last = sc_prune_mode() == PRUNE_ALL ? LABEL_PRUNE : LABEL_EXCLUDE;

	for (Label label = LABEL_PRUNE; label <= last; label++)
	{
		remove_labels(RelationRelationId, label);
		remove_labels(NamespaceRelationId, label);
	}
	sc_announce_listings();
}

/* This must accept whatever a dump has, even a table that DDL has made unfit. */
void
sc_require_table(Oid relid)
{
	if (!is_table(get_rel_relkind(relid)))
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("only a table or a schema can be listed for pruning")));
}

static void
check_label(const ObjectAddress *object, const char *string)
{
	Label		label = parse_label(string);

	if (object->classId != NamespaceRelationId)
		sc_require_table(object->classId == RelationRelationId && object->objectSubId == 0 ? object->objectId : InvalidOid);
	if (string != NULL && label == LABEL_NONE)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_NAME),
				 errmsg("%s is not a security label of snapcache", sc_quote_name(string)),
				 errhint("Use '%s' to list it for pruning, '%s' to keep it from being pruned, or NULL.",
						 label_texts[LABEL_PRUNE], label_texts[LABEL_EXCLUDE])));

	lock_listing(object->objectId);

	/* A row in the list of version 1.2 would overrule the label. */
	if ((label != LABEL_PRUNE && object->classId == RelationRelationId && sc_change_list_table(object->objectId, false)) ||
		label_of(object->classId, object->objectId) != label)
		announce_change(object->classId, object->objectId, label);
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
