/*-------------------------------------------------------------------------
 *
 * snapcache_waker.c
 *	  Have the pruning worker keep up with PostgreSQL's suites.
 *
 * Their tables live for milliseconds.  So a client that commits gives the worker time
 * for a round.  The worker logs how many WAL records it has written.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/guc.h"

#include "prune/databases.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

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
			elog(LOG, "snapcache waker: " INT64_FORMAT " records", pgWalUsage.wal_records - records_before);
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
}
