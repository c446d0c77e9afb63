/*-------------------------------------------------------------------------
 *
 * snapcache_lister.c
 *	  List every table for pruning while PostgreSQL's suites run.
 *
 * Their tables live for milliseconds.  So each is listed as it is created, and a
 * client that commits gives the worker time for a round.  The worker logs how many
 * pages it has pruned.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "commands/extension.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "prune/tables.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static object_access_hook_type next_object_access;
static bool has_listed = false;

/* The suites' database is the only one that has an entry. */
static PrunedDatabase *
find_database(void)
{
	static PrunedDatabase *database = NULL;
	Size		count;
	char	   *area;
	bool		found;

	if (database != NULL)
		return database;

	/* This raises an error unless the size is that of tables.c. */
	count = atoi(GetConfigOption("snapcache.prune_max_tables", false, false));
	area = ShmemInitStruct("snapcache pruned tables",
						   PG_CACHE_LINE_SIZE + count * (sizeof(PrunedTable) + sizeof(PrunedDatabase)), &found);
	database = (PrunedDatabase *) (area + PG_CACHE_LINE_SIZE + count * sizeof(PrunedTable));
	return database;
}

/* The worker itself leaves out what is no table, or cannot be pruned. */
static void
list_new_relation(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (access == OAT_POST_CREATE && classId == RelationRelationId && subId == 0 && !creating_extension &&
		OidIsValid(get_namespace_oid("pruning", true)))
	{
		Relation	list = table_open(get_relname_relid("snapcache_prune_list", get_namespace_oid("pruning", false)),
									  AccessShareLock);
		Datum		value = ObjectIdGetDatum(objectId);
		bool		isnull = false;

		CatalogTupleInsert(list, heap_form_tuple(RelationGetDescr(list), &value, &isnull));
		table_close(list, AccessShareLock);
		has_listed = true;
	}

	if (next_object_access != NULL)
		next_object_access(access, classId, objectId, subId, arg);
}

static void
after_transaction(XactEvent event, void *arg)
{
	static int64 records_before = 0;
	bool		has_xid = TransactionIdIsValid(GetTopTransactionIdIfAny());
	PrunedDatabase *database;

	if (event != XACT_EVENT_COMMIT || !IsUnderPostmaster || !IsNormalProcessingMode())
		return;
	database = find_database();

	if (database->pid == MyProcPid)
	{
		if (!has_xid && pgWalUsage.wal_records > records_before)
			elog(LOG, "snapcache lister: " INT64_FORMAT " pages", pgWalUsage.wal_records - records_before);
		records_before = pgWalUsage.wal_records;
	}
	else if (has_xid && database->database == MyDatabaseId)
	{
		database->reload |= has_listed;
		has_listed = false;
		if (database->pid != 0)
		{
			SetLatch(database->latch);
			pg_usleep(2000);
		}
	}
}

void
_PG_init(void)
{
	RegisterXactCallback(after_transaction, NULL);
	next_object_access = object_access_hook;
	object_access_hook = list_new_relation;
}
