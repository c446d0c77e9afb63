/*-------------------------------------------------------------------------
 *
 * worker_tables.c
 *	  The tables that a worker looks after.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "storage/lmgr.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "prune/eligible.h"
#include "prune/list.h"
#include "pruner/worker_tables.h"
#include "settings.h"

List	   *sc_worker_tables = NIL;

static HTAB *by_relid = NULL;
static List *open_tables = NIL;
static Oid	list_relid = InvalidOid;

/* The table that this round last asked for, and so is working on */
static WorkerTable *at_work = NULL;

WorkerTable *
sc_worker_table(Oid relid)
{
	return by_relid != NULL ? hash_search(by_relid, &relid, HASH_FIND, NULL) : NULL;
}

/* A table has been dropped, or has gained or lost a partition, or less than that. */
static void
relcache_callback(Datum database, Oid relid)
{
	if (!OidIsValid(relid) || relid == list_relid || sc_worker_table(relid) != NULL)
		((PrunedDatabase *) DatumGetPointer(database))->recheck = true;
}

/* Returns NULL if there is no room. */
static WorkerTable *
keep_table(Oid relid)
{
	WorkerTable *table = sc_worker_table(relid);
	PrunedTable *shared;

	if (table != NULL)
		return table;

	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	shared = sc_enter_table(relid);
	if (shared != NULL && !shared->listed)
		shared->listed = shared->unnoted = true;
	LWLockRelease(sc_prune_lock);
	if (shared == NULL)
		return NULL;

	table = hash_search(by_relid, &relid, HASH_ENTER, NULL);
	memset(table, 0, sizeof(WorkerTable));
	table->relid = relid;
	table->is_partitioned = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	table->open.shared = shared;
	return table;
}

/* Returns false if there was no room for all of it. */
static bool
keep_with_partitions(Oid relid)
{
	PrunedTable *listed_as = NULL;
	ListCell   *cell;

	foreach(cell, sc_table_and_partitions(relid))
	{
		WorkerTable *table = keep_table(lfirst_oid(cell));

		if (table == NULL)
			return false;
		if (listed_as == NULL)
			listed_as = table->open.shared;

		/* A partition that is listed itself counts for itself. */
		if (!table->is_current || table->relid == relid)
			table->listed_as = listed_as;
		table->is_current = true;
	}
	return true;
}

static bool
is_kept(Oid relid)
{
	return sc_worker_table(relid) != NULL;
}

/* Forget the tables that the last load has not found, and reset is_current. */
static void
drop_outdated(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	HASH_SEQ_STATUS scan;
	WorkerTable *table;

	list_free(sc_worker_tables);
	sc_worker_tables = NIL;

	hash_seq_init(&scan, by_relid);
	while ((table = hash_seq_search(&scan)) != NULL)
	{
		if (table->is_current)
		{
			table->is_current = false;
			sc_worker_tables = lappend(sc_worker_tables, table);
		}
		else
			hash_search(by_relid, &table->relid, HASH_REMOVE, NULL);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * Read the list, and bring our own and the shared entries into line with it.  If
 * it is locked, this asks to be called again.
 */
void
sc_load_tables(PrunedDatabase *database)
{
	long		before;
	bool		fits = true;
	bool		changed;
	ListCell   *cell;

	if (by_relid == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(WorkerTable)};

		by_relid = hash_create("snapcache pruned tables", 16, &control, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(relcache_callback, PointerGetDatum(database));
	}

	/* A request that comes from now on may be for a change that we miss. */
	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	database->reload = database->recheck = false;
	LWLockRelease(sc_prune_lock);
	AcceptInvalidationMessages();

	list_relid = sc_list_relid();
	if (OidIsValid(list_relid) && !ConditionalLockRelationOid(list_relid, AccessShareLock))
	{
		database->recheck = true;
		return;
	}

	before = hash_get_num_entries(by_relid);
	sc_list_tidy();
	foreach(cell, sc_listed_tables())
		fits &= keep_with_partitions(lfirst_oid(cell));
	changed = hash_get_num_entries(by_relid) != before;
	drop_outdated();

	LWLockAcquire(sc_prune_lock, LW_EXCLUSIVE);
	changed |= sc_unlist_tables_except(is_kept);
	database->listed = sc_worker_tables != NIL || !fits || database->reload;
	LWLockRelease(sc_prune_lock);
	if (changed)
		sc_tables_changed();

	if (!fits && !database->too_many)
		ereport(LOG,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("snapcache cannot prune all listed tables, because there are more than %d with their partitions",
						snapcache_prune_max_tables),
				 errhint("Increase \"snapcache.prune_max_tables\".")));
	database->too_many = !fits;
}

/*
 * Called before each piece of work on a table, which stays open for the rest of this
 * round.  The lock conflicts with that of an index build, which might otherwise take
 * in versions that we then remove.
 */
OpenResult
sc_open_table(WorkerTable *table)
{
	Relation	relation;

	at_work = table;
	if (table->open.relation != NULL)
		return TABLE_OPEN;
	if (sc_table_is_paused(table->open.shared))
		return TABLE_UNFIT;
	if (!ConditionalLockRelationOid(table->relid, RowExclusiveLock))
		return TABLE_LOCKED;

	relation = try_relation_open(table->relid, NoLock);
	if (relation == NULL)
		return TABLE_UNFIT;
	if (relation->rd_rel->relkind != RELKIND_RELATION || sc_why_unfit(relation) != NULL)
	{
		relation_close(relation, RowExclusiveLock);
		return TABLE_UNFIT;
	}

	table->open.relation = relation;
	table->open.nblocks = RelationGetNumberOfBlocks(relation);
	table->open.traits.bit = sc_table_bit(table->relid);
	table->open.traits.referenced = sc_is_referenced(relation);
	open_tables = lappend(open_tables, table);
	return TABLE_OPEN;
}

/* At the end of a round */
void
sc_close_tables(void)
{
	ListCell   *cell;

	foreach(cell, open_tables)
	{
		WorkerTable *table = lfirst(cell);

		relation_close(table->open.relation, NoLock);
		table->open.relation = NULL;
	}
	open_tables = NIL;
	at_work = NULL;
}

/* After an error, keep the next worker from meeting it again at once. */
void
sc_pause_failed_table(void)
{
	if (at_work != NULL)
		sc_pause_table(at_work->open.shared);
}
