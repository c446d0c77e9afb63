/*-------------------------------------------------------------------------
 *
 * dead_reads.c
 *	  Which tables are slowed by dead row versions.
 *
 * pg_stat_all_tables says where dead versions lie, but not whether anybody has to
 * step over them now: its counts of reads are totals since long ago.  So while
 * something holds back cleanup, each backend watches a few statements a second.
 * It reads its own pending statistics before and after each, and adds the result
 * to sums that fade with time.  No page is read for this.
 *
 * An index scan marks the entries of removable versions, and skips them from then
 * on.  So entries that lead to no row show how much of its reading is wasted.  Other
 * scans do not tell, and are charged by the table's share of dead versions.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/shmem.h"
#include "utils/pgstat_internal.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "advice/dead_reads.h"
#include "advice/sample.h"
#include "settings.h"
#include "side_work.h"
#include "state.h"

#define DEAD_READS_TRANCHE "SnapcacheDeadReads"

/* So many in a row take in each kind of statement that a transaction has. */
#define WATCHED_STATEMENTS 16

/* Of one statement, and of the server */
#define MAX_SCANNED_TABLES 32
#define MAX_ENTRIES 64

/* A statement that wastes fewer pages is not slowed. */
#define MIN_PAGES 8

/* Nor is a table with fewer dead versions. */
#define MIN_DEAD_TUPLES 1000

/* Up to this share they may just be waiting for autovacuum. */
#define MIN_DEAD_SHARE 0.5

/* The sums fade by a factor of e in the first time, and are void after the second. */
#define FADE_SECONDS 3.0
#define VOID_SECONDS 10.0

typedef enum ReadKind
{
	READ_DEAD,					/* pages that index scans have wasted */
	READ_BULK,					/* all pages of sequential and bitmap scans */
} ReadKind;

#define NUM_READ_KINDS (READ_BULK + 1)

/* A backend's pending statistics on a table, and on the indexes that it scans */
typedef struct TableCounts
{
	Relation	table;
	int64		pages;
	int64		entries;
	int64		rows;			/* to which those entries led */
	bool		bulk;
	bool		index_only;
} TableCounts;

typedef struct PlanCounts
{
	PlanState  *plan;
	int			ntables;
	TableCounts tables[MAX_SCANNED_TABLES];
} PlanCounts;

typedef struct ReadEntry
{
	Oid			database;
	Oid			relid;			/* invalid if the entry is unused */
	NameData	name;
	TimestampTz time;			/* to which the sums have been faded */
	double		pages[NUM_READ_KINDS];
	double		statements[NUM_READ_KINDS];
} ReadEntry;

static ReadEntry *entries = NULL;
static LWLock *entries_lock = NULL;

int64		sc_dead_reads_countdown = 0;

static int64 countdown_began = 0;
static double run_weight = 1;

/*
 * Called about once a second in a busy backend.  The next few statements stand for
 * as many as there have been in each of the seconds since the last call.
 */
void
sc_watch_dead_reads(bool tables_are_held, double seconds)
{
	run_weight = Max((double) (countdown_began - sc_dead_reads_countdown) / Max(seconds, 1) / WATCHED_STATEMENTS, 1);
	sc_dead_reads_countdown = countdown_began = tables_are_held && snapcache_sample ? WATCHED_STATEMENTS : 0;
}

static TableCounts *
counts_of(PlanCounts *counts, Relation table)
{
	TableCounts *added;
	PgStat_TableStatus *pending;

	for (int i = 0; i < counts->ntables; i++)
	{
		if (counts->tables[i].table == table)
			return &counts->tables[i];
	}
	if (counts->ntables == MAX_SCANNED_TABLES)
		return NULL;

	added = &counts->tables[counts->ntables++];
	memset(added, 0, sizeof(TableCounts));
	added->table = table;

	pending = sc_pending_statistics(table);
	if (pending != NULL)
		added->pages = sc_pending_count(pending, blocks_fetched);
	return added;
}

static bool
count_node(PlanState *node, void *context)
{
	Relation	counting = sc_counting_relation(node);
	TableCounts *counts = counting == NULL ? NULL :
		counts_of(context, ((ScanState *) node)->ss_currentRelation);
	PgStat_TableStatus *pending;

	if (counts != NULL && counting == counts->table)
		counts->bulk = true;
	else if (counts != NULL && (pending = sc_pending_statistics(counting)) != NULL)
	{
		counts->entries += sc_pending_count(pending, tuples_returned);
		counts->rows += sc_pending_count(pending, tuples_fetched);
		counts->index_only |= IsA(node, IndexOnlyScanState);
	}

	return planstate_tree_walker(node, count_node, context);
}

static void
count_plan(void *arg)
{
	PlanCounts *counts = arg;

	counts->ntables = 0;
	count_node(counts->plan, counts);
}

static double
seconds_since(const ReadEntry *entry, TimestampTz now)
{
	return fabs((double) (now - entry->time)) / USECS_PER_SEC;
}

static double
fading(const ReadEntry *entry, TimestampTz now)
{
	double		seconds = seconds_since(entry, now);

	return seconds < VOID_SECONDS ? exp(-seconds / FADE_SECONDS) : 0;
}

/* A newcomer displaces the least read.  Caller holds the lock exclusively. */
static ReadEntry *
find_or_add(Relation table, TimestampTz now)
{
	ReadEntry  *place = entries;
	double		least = HUGE_VAL;

	for (ReadEntry *entry = entries; entry < entries + MAX_ENTRIES; entry++)
	{
		if (entry->relid == RelationGetRelid(table) && entry->database == MyDatabaseId)
			return entry;
	}

	for (ReadEntry *entry = entries; entry < entries + MAX_ENTRIES; entry++)
	{
		/* Bulk reads are often of healthy tables, so they give way first. */
		double		pages = (entry->pages[READ_DEAD] + entry->pages[READ_BULK] / 100) * fading(entry, now);

		if (pages < least)
		{
			least = pages;
			place = entry;
		}
	}

	memset(place, 0, sizeof(ReadEntry));
	place->database = MyDatabaseId;
	place->relid = RelationGetRelid(table);
	place->name = table->rd_rel->relname;
	return place;
}

static void
add_read(Relation table, ReadKind kind, double pages, double weight)
{
	TimestampTz now;
	ReadEntry  *entry;
	double		factor;

	if (pages < MIN_PAGES || table->rd_rel->relisshared ||
		!LWLockConditionalAcquire(entries_lock, LW_EXCLUSIVE))
		return;

	now = GetCurrentTimestamp();
	entry = find_or_add(table, now);
	factor = fading(entry, now);
	for (int i = 0; i < NUM_READ_KINDS; i++)
	{
		entry->pages[i] *= factor;
		entry->statements[i] *= factor;
	}
	entry->time = now;
	entry->pages[kind] += weight * pages;
	entry->statements[kind] += weight;
	LWLockRelease(entries_lock);
}

struct WatchedRun
{
	double		weight;
	PlanCounts	before;
};

static void
add_reads(void *arg)
{
	WatchedRun *run = arg;
	PlanCounts	after;

	/* The same plan gives the same tables, in the same order. */
	after.plan = run->before.plan;
	count_plan(&after);

	for (int i = 0; i < Min(run->before.ntables, after.ntables); i++)
	{
		TableCounts *start = &run->before.tables[i];
		TableCounts *end = &after.tables[i];
		double		pages = (double) (end->pages - start->pages);
		double		found = (double) (end->entries - start->entries);
		double		rows = (double) (end->rows - start->rows);

		if (end->bulk)
			add_read(end->table, READ_BULK, pages, run->weight);
		else if (found > rows)
		{
			double		wasted = pages * (found - rows) / found;

			/* Its entries for all-visible pages are not followed at all. */
			if (end->index_only)
				wasted = Min(wasted, pages - rows);
			add_read(end->table, READ_DEAD, Min(wasted, found - rows), run->weight);
		}
	}
}

/*
 * Call if sc_dead_reads_count_run() says so.  Unless the result is NULL, pass it
 * to sc_dead_reads_after_run().  After an error it goes with the query.
 */
WatchedRun *
sc_dead_reads_before_run(QueryDesc *query)
{
	WatchedRun *run = MemoryContextAllocExtended(query->estate->es_query_cxt, sizeof(WatchedRun),
												 MCXT_ALLOC_NO_OOM);

	if (run == NULL)
		return NULL;

	run->weight = run_weight;
	run->before.plan = query->planstate;
	if (query->planstate != NULL && sc_side_work(count_plan, &run->before) && run->before.ntables > 0)
		return run;

	pfree(run);
	return NULL;
}

void
sc_dead_reads_after_run(WatchedRun *run)
{
	(void) sc_side_work(add_reads, run);
	pfree(run);
}

/* NULL unless the table's statistics bear out that it is slowed */
static SlowedTable *
judge(const ReadEntry *entry, TimestampTz now)
{
	PgStat_StatTabEntry *stats;
	SlowedTable *table;
	double		pages = entry->pages[READ_DEAD];
	double		statements = entry->statements[READ_DEAD];
	double		dead_share;

	if (!OidIsValid(entry->relid) || fading(entry, now) == 0)
		return NULL;

	stats = pgstat_fetch_entry(PGSTAT_KIND_RELATION, entry->database, entry->relid);
	if (stats == NULL || sc_table_stat(stats, dead_tuples) < MIN_DEAD_TUPLES)
		return NULL;

	table = palloc(sizeof(SlowedTable));
	table->database = entry->database;
	table->relid = entry->relid;
	table->name = entry->name;
	table->dead_tuples = sc_table_stat(stats, dead_tuples);
	table->live_tuples = sc_table_stat(stats, live_tuples);

	dead_share = (double) table->dead_tuples / (double) (table->dead_tuples + table->live_tuples);
	if (dead_share > MIN_DEAD_SHARE)
	{
		pages += dead_share * entry->pages[READ_BULK];
		statements += entry->statements[READ_BULK];
	}
	if (statements == 0)
		return NULL;

	table->pages_per_statement = pages / statements;
	table->pages_per_second = pages * fading(entry, now) / FADE_SECONDS;
	return table;
}

static int
compare_waste(const ListCell *a, const ListCell *b)
{
	double		first = ((SlowedTable *) lfirst(a))->pages_per_second;
	double		second = ((SlowedTable *) lfirst(b))->pages_per_second;

	return (first < second) - (first > second);
}

/*
 * The slowed tables of all databases, the worst first
 */
List *
sc_find_slowed_tables(void)
{
	ReadEntry  *copy = palloc(MAX_ENTRIES * sizeof(ReadEntry));
	List	   *tables = NIL;
	TimestampTz now;

	LWLockAcquire(entries_lock, LW_SHARED);
	memcpy(copy, entries, MAX_ENTRIES * sizeof(ReadEntry));
	LWLockRelease(entries_lock);

	now = GetCurrentTimestamp();
	for (int i = 0; i < MAX_ENTRIES; i++)
	{
		SlowedTable *table = judge(&copy[i], now);

		if (table != NULL)
			tables = lappend(tables, table);
	}

	list_sort(tables, compare_waste);
	return tables;
}

void
sc_dead_reads_shmem_request(void)
{
	RequestAddinShmemSpace(MAX_ENTRIES * sizeof(ReadEntry));
	sc_request_named_lock(DEAD_READS_TRANCHE);
}

void
sc_dead_reads_shmem_init(void)
{
	bool		found;

	entries = ShmemInitStruct("snapcache dead reads", MAX_ENTRIES * sizeof(ReadEntry), &found);
	entries_lock = sc_named_lock(DEAD_READS_TRANCHE);
	if (!found)
		memset(entries, 0, MAX_ENTRIES * sizeof(ReadEntry));
}
