/*-------------------------------------------------------------------------
 *
 * scans.c
 *	  The tables that queries on this standby are reading.
 *
 * Replay of a prune record waits for whoever has that page pinned, and at last cancels them.
 * A scan can stop on any page, so the primary is asked to leave its table alone.  That would
 * stop all pruning of a table that is often read, so it goes only for a scan that has lasted.
 *
 * One that is likely to last says so at once, and waits for the primary to have heard before
 * it pins anything.  None of this bears on what a query returns.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "lib/ilist.h"
#include "storage/spin.h"
#include "tcop/pquery.h"

#include "prune/tables.h"
#include "standby/per_backend.h"
#include "standby/scans.h"
#include "standby/uplink.h"
#include "state.h"

/* Beside a plan of this cost, the wait for the primary is not noticed. */
#define LINGERING_COST 1000

typedef struct ScannedTable
{
	TimestampTz since;			/* zero if it is expected to last */
	Oid			relid;			/* it stands for its partitions too */
} ScannedTable;

typedef struct BackendScans
{
	slock_t		mutex;
	int			count;
	ScannedTable tables[MAX_SCANNED_TABLES];	/* the last may stand for all */
} BackendScans;

struct OpenScan
{
	dlist_node	node;
	MemoryContextCallback at_end;
	TimestampTz since;
	List	   *relids;			/* NIL once it has ended */
};

static BackendScans *all_scans = NULL;
static dlist_head open_scans = DLIST_STATIC_INIT(open_scans);

/* The start of the last statement of which this is true */
static TimestampTz sleeping_statement = 0;
static TimestampTz waiting_statement = 0;

void
sc_scans_shmem_request(void)
{
	sc_request_per_backend(sizeof(BackendScans));
}

void
sc_scans_shmem_init(void)
{
	bool		found;

	all_scans = sc_init_per_backend("snapcache scans", sizeof(BackendScans), &found);
	for (int i = 0; !found && all_scans != NULL && i < MaxBackends; i++)
		SpinLockInit(&all_scans[i].mutex);
}

/* Returns false if there was no room, so that all tables are covered. */
static bool
add_table(BackendScans *scans, Oid relid, TimestampTz since)
{
	ScannedTable *table = scans->tables;

	while (table < scans->tables + scans->count && table->relid != relid)
		table++;

	if (table == scans->tables + MAX_SCANNED_TABLES)
	{
		table[-1].relid = InvalidOid;
		table[-1].since = Min(table[-1].since, since);
		return false;
	}
	table->since = table == scans->tables + scans->count ? since : Min(table->since, since);
	table->relid = relid;
	scans->count = Max(scans->count, (int) (table - scans->tables) + 1);
	return true;
}

static void
publish(void)
{
	BackendScans *mine = &all_scans[MyProcNumber];
	BackendScans scans;
	bool		has_room = true;
	dlist_iter	iter;
	ListCell   *cell;

	scans.count = 0;
	dlist_foreach(iter, &open_scans)
	{
		const OpenScan *scan = dlist_container(OpenScan, node, iter.cur);

		foreach(cell, has_room ? scan->relids : NIL)
			has_room &= add_table(&scans, lfirst_oid(cell), scan->since);
	}

	SpinLockAcquire(&mine->mutex);
	mine->count = scans.count;
	for (int i = 0; i < scans.count; i++)
		mine->tables[i] = scans.tables[i];
	SpinLockRelease(&mine->mutex);
}

/* It may be NULL, or have ended.  It also ends with its memory context. */
void
sc_end_scan(OpenScan *scan)
{
	if (scan == NULL || scan->relids == NIL)
		return;
	scan->relids = NIL;
	dlist_delete(&scan->node);
	publish();
}

static void
end_with_context(void *scan)
{
	sc_end_scan(scan);
}

/* In the current memory context */
static OpenScan *
begin_scan(List *relids, bool lingers)
{
	OpenScan   *scan = palloc(sizeof(OpenScan));

	scan->since = lingers ? 0 : GetCurrentStatementStartTimestamp();
	scan->relids = relids;
	scan->at_end.func = end_with_context;
	scan->at_end.arg = scan;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &scan->at_end);
	dlist_push_tail(&open_scans, &scan->node);
	publish();
	return scan;
}

/* A function may open a cursor for each row, so a statement waits only once. */
static void
wait_for_primary(void)
{
	waiting_statement = GetCurrentStatementStartTimestamp();
	sc_wait_until_heeded();
}

static inline bool
may_wait(void)
{
	Answer		answer;

	return waiting_statement != GetCurrentStatementStartTimestamp() && !IsParallelWorker() && sc_read_answer(&answer);
}

/* Called when the statement is about to use pg_sleep() */
void
sc_expect_lingering(void)
{
	sleeping_statement = GetCurrentStatementStartTimestamp();
}

static bool
may_linger(const QueryDesc *query)
{
	return (ActivePortal != NULL && ActivePortal->status == PORTAL_DEFINED && ActivePortal->visible &&
			ActivePortal->name[0] != '\0') ||
		query->plannedstmt->planTree->total_cost >= LINGERING_COST ||
		sleeping_statement == GetCurrentStatementStartTimestamp();
}

/* After its executor has started */
void
sc_begin_query_scan(QueryDesc *query)
{
	MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	bool		lingers = may_linger(query) && may_wait();
	bool		is_pruned = false;
	List	   *relids = NIL;
	ListCell   *cell;

	foreach(cell, query->plannedstmt->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind != RTE_RELATION || entry->relid < FirstNormalObjectId ||
			(entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_PARTITIONED_TABLE))
			continue;
		if (sc_is_named_in_query(entry))
			relids = lappend_oid(relids, entry->relid);
		is_pruned = is_pruned || (lingers && sc_was_pruned_lately(MyDatabaseId, entry->relid));
	}

	if (relids != NIL)
		(void) begin_scan(relids, is_pruned);
	MemoryContextSwitchTo(caller);
	if (is_pruned)
		wait_for_primary();
}

/* Returns NULL unless the statement is COPY of a table, which has no executor. */
OpenScan *
sc_begin_copy_scan(const Node *statement)
{
	const CopyStmt *copy = IsA(statement, CopyStmt) ? (const CopyStmt *) statement : NULL;
	Oid			relid = copy != NULL && copy->relation != NULL && !copy->is_from ?
		RangeVarGetRelid(copy->relation, NoLock, true) : InvalidOid;
	bool		is_pruned;
	OpenScan   *scan;

	if (!OidIsValid(relid))
		return NULL;

	is_pruned = may_wait() && sc_was_pruned_lately(MyDatabaseId, relid);
	scan = begin_scan(list_make1_oid(relid), is_pruned);
	if (is_pruned)
		wait_for_primary();
	return scan;
}

/* Of those that began before a time.  Returns their number.  InvalidOid stands for all. */
int
sc_read_lasting_scans(const PGPROC *proc, TimestampTz before, Oid *relids)
{
	BackendScans *scans = &all_scans[proc - ProcGlobal->allProcs];
	int			count = 0;

	SpinLockAcquire(&scans->mutex);
	for (int i = 0; i < scans->count; i++)
	{
		if (scans->tables[i].since < before)
			relids[count++] = scans->tables[i].relid;
	}
	SpinLockRelease(&scans->mutex);

	return count;
}
