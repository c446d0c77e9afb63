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

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "commands/extension.h"
#include "commands/seclabel.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "prune/databases.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static object_access_hook_type next_object_access;

/*
 * Our database's entry, or NULL.  Only the suites' database gets one, and keeps it, so
 * this does without the lock.
 */
static PrunedDatabase *
find_database(void)
{
	static HTAB *by_oid = NULL;

	if (by_oid == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(PrunedDatabase)};
		int			count = atoi(GetConfigOption("snapcache.prune_max_tables", false, false));

		by_oid = ShmemInitHash("snapcache pruned databases", count, count, &control, HASH_ELEM | HASH_BLOBS);
	}
	return hash_search(by_oid, &MyDatabaseId, HASH_FIND, NULL);
}

/* The worker itself leaves out a table that cannot be pruned. */
static void
list_new_relation(ObjectAccessType access, Oid classId, Oid objectId, int subId, void *arg)
{
	if (access == OAT_POST_CREATE && classId == RelationRelationId && subId == 0 && !creating_extension &&
		OidIsValid(get_namespace_oid("pruning", true)))
	{
		Relation	relation = RelationIdGetRelation(objectId);
		ObjectAddress address;

		ObjectAddressSet(address, RelationRelationId, objectId);
		if (relation->rd_rel->relkind == RELKIND_RELATION)
			SetSecurityLabel(&address, "snapcache", "prune");
		RelationClose(relation);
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
	if (database == NULL || database->pid == 0)
		return;

	if (database->pid == MyProcPid)
	{
		if (pgWalUsage.wal_records > records_before)
			elog(LOG, "snapcache lister: " INT64_FORMAT " pages", pgWalUsage.wal_records - records_before);
		records_before = pgWalUsage.wal_records;
	}
	else if (has_xid)
	{
		SetLatch(database->latch);
		pg_usleep(2000);
	}
}

void
_PG_init(void)
{
	RegisterXactCallback(after_transaction, NULL);
	next_object_access = object_access_hook;
	object_access_hook = list_new_relation;
}
