/*-------------------------------------------------------------------------
 *
 * round.c
 *	  One round of a worker.
 *
 * A round is a transaction of some milliseconds.  It takes in the pages that have
 * been noted, computes a horizon, and prunes those that are due.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "access/xact.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/freespace.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "prune/changed_pages.h"
#include "prune/eligible.h"
#include "pruner/page_queue.h"
#include "pruner/round.h"
#include "pruner/worker_tables.h"
#include "settings.h"

/* A round takes on no further page after this time, and so lets go of its locks. */
#define ROUND_MS 10

/* How often to do what takes a look at every table or blocked page */
#define CHORES_MS 250

/* How many pages a sweep reads in one round, and how many it may skip */
#define SWEEP_READS 32
#define SWEEP_SKIPS 32768

typedef struct Round
{
	TimestampTz start;
	uint64		next_xid;
	Survey		survey;
	bool		has_pruned;		/* has it got to look at any page? */
} Round;

/* Pages that have been taken from the shared set, as PageKeys */
static StringInfoData taken;

/* May a table be due for a sweep? */
static bool sweep_is_wanted = false;

static void
take_page(PrunedTable *table, BlockNumber block)
{
	PageKey		key = {table->relid, block};

	appendBinaryStringInfo(&taken, (char *) &key, sizeof(key));
}

static void
lose_page(Oid relid)
{
	WorkerTable *table = sc_worker_table(relid);

	if (table != NULL)
		table->open.shared->unnoted = true;
}

/* Also sets next_xid, which must be read after the pages. */
static int
queue_changed_pages(Round *round)
{
	int			count;

	initStringInfo(&taken);
	count = sc_take_pages(take_page);
	round->next_xid = U64FromFullTransactionId(ReadNextFullTransactionId());

	for (const PageKey *key = (PageKey *) taken.data; key < (PageKey *) taken.data + count; key++)
	{
		if (!sc_queue_page(*key, round->next_xid, NULL))
			lose_page(key->relid);
	}
	return count;
}

static bool
has_time(const Round *round)
{
	CHECK_FOR_INTERRUPTS();
	return !TimestampDifferenceExceeds(round->start, GetCurrentTimestamp(), ROUND_MS);
}

/* Returns whether the page must be looked at again, and for whom. */
static bool
prune(Round *round, WorkerTable *table, BlockNumber block, BufferAccessStrategy strategy, Blocker *blocker)
{
	PageResult	result = sc_prune_page(&round->survey, &table->open, block, strategy);

	round->has_pruned |= result.outcome != PAGE_BUSY;
	if (result.removed > 0)
	{
		pg_atomic_fetch_add_u64(&table->listed_as->removed, result.removed);
		pg_atomic_write_u64(&table->listed_as->last_pruned, round->start);
		table->freed_from = table->freed_upto == 0 ? block : Min(table->freed_from, block);
		table->freed_upto = Max(table->freed_upto, block + 1);
	}

	*blocker = result.blocker;
	return result.outcome != PAGE_DONE;
}

static void
prune_queued_pages(Round *round)
{
	PageKey		key;

	/* A page that goes back in line may be due again at once. */
	for (long left = sc_count_queued_pages();
		 left > 0 && has_time(round) && sc_next_page(&round->survey.horizon, round->next_xid, &key); left--)
	{
		WorkerTable *table = sc_worker_table(key.relid);
		OpenResult	opened = table != NULL ? sc_open_table(table) : TABLE_UNFIT;
		Blocker		blocker = {0};

		if (opened == TABLE_UNFIT)
			lose_page(key.relid);
		else if (opened == TABLE_LOCKED ||
				 (key.block < table->open.nblocks && prune(round, table, key.block, NULL, &blocker)))
			(void) sc_queue_page(key, round->next_xid, &blocker);
	}
}

/* Go on through the pages that are not all-visible.  Returns false if it can't. */
static bool
sweep(Round *round, WorkerTable *table)
{
	static BufferAccessStrategy strategy = NULL;
	Buffer		map = InvalidBuffer;
	int			reads = 0;

	if (sc_open_table(table) != TABLE_OPEN)
		return false;
	if (strategy == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		strategy = GetAccessStrategy(BAS_VACUUM);
		MemoryContextSwitchTo(caller);
	}

	for (int i = 0; i < SWEEP_SKIPS && reads < SWEEP_READS && table->next_to_sweep < table->open.nblocks; i++)
	{
		PageKey		key = {table->relid, table->next_to_sweep++};
		Blocker		blocker;

		if (VM_ALL_VISIBLE(table->open.relation, key.block, &map))
			continue;
		if (prune(round, table, key.block, strategy, &blocker))
			(void) sc_queue_page(key, round->next_xid, &blocker);
		reads = has_time(round) ? reads + 1 : SWEEP_READS;
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);

	round->has_pruned = true;
	if (table->next_to_sweep >= table->open.nblocks)
		table->unnoted_before = 0;
	return true;
}

static bool
is_due_for_sweep(const WorkerTable *table, const PruneHorizon *horizon)
{
	return table->unnoted_before > horizon->oldest && table->unnoted_before <= horizon->limit;
}

/* Tables take turns, so that a large one holds up no other. */
static void
sweep_tables(Round *round)
{
	static int	turn = 0;
	int			count = list_length(sc_worker_tables);

	for (int i = 0; i < count && sweep_is_wanted; i++)
	{
		WorkerTable *table = list_nth(sc_worker_tables, turn = (turn + 1) % count);

		if (is_due_for_sweep(table, &round->survey.horizon) && sweep(round, table) &&
			(table->unnoted_before != 0 || !has_time(round)))
			return;
	}
	sweep_is_wanted = false;
}

/* Returns whether any table may still need a sweep. */
static bool
do_chores(Round *round)
{
	const PruneHorizon *horizon = &round->survey.horizon;
	bool		any_unnoted = false;
	ListCell   *cell;

	foreach(cell, sc_worker_tables)
	{
		WorkerTable *table = lfirst(cell);

		/* What core's own horizon has passed is left to core. */
		if (table->unnoted_before <= horizon->oldest)
			table->unnoted_before = 0;
		if (table->unnoted_before == 0 && table->open.shared->unnoted && !table->is_partitioned)
		{
			table->open.shared->unnoted = false;
			table->unnoted_before = U64FromFullTransactionId(ReadNextFullTransactionId());
			table->next_to_sweep = 0;
		}
		any_unnoted |= table->unnoted_before != 0;

		if (table->freed_upto != 0 && has_time(round) && sc_open_table(table) == TABLE_OPEN)
		{
			FreeSpaceMapVacuumRange(table->open.relation, table->freed_from, table->freed_upto);
			table->freed_upto = 0;
		}
	}

	sc_unblock_pages(horizon, round->next_xid);
	sc_remove_unlisted(horizon->oldest);
	return any_unnoted;
}

static bool
is_time(TimestampTz *last, TimestampTz now, int interval)
{
	if (now >= *last && !TimestampDifferenceExceeds(*last, now, interval))
		return false;
	*last = now;
	return true;
}

RoundResult
sc_run_round(PrunedDatabase *database)
{
	static TimestampTz last_load = 0;
	static TimestampTz last_chores = 0;
	static bool any_unnoted = false;
	Round		round = {.start = GetCurrentTimestamp()};
	const PruneHorizon *horizon = &round.survey.horizon;
	bool		is_passing = false;
	int			nchanged;

	/* Deleting from the list takes an xid, which a survey would not see. */
	if (last_load == 0 || database->reload || (database->recheck && is_time(&last_load, round.start, 1000)))
	{
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
		PushActiveSnapshot(GetTransactionSnapshot());
		sc_load_tables(database);
		PopActiveSnapshot();
		CommitTransactionCommand();
		last_load = round.start;
		last_chores = 0;
	}

	SC_INJECTION_POINT("snapcache-surveying", NULL);
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	nchanged = queue_changed_pages(&round);
	if (sc_survey(&round.survey, snapcache_enabled && sc_why_server_cannot_prune() == NULL))
	{
		SC_INJECTION_POINT("snapcache-surveyed", NULL);
		round.start = GetCurrentTimestamp();
		database->holders = round.survey.holders;
		if (is_time(&last_chores, round.start, CHORES_MS))
			sweep_is_wanted = any_unnoted = do_chores(&round);

		is_passing = horizon->nranges > 0 || horizon->nwriters > 0;
		prune_queued_pages(&round);
		if (is_passing)
			sweep_tables(&round);
	}
	sc_close_tables();
	PopActiveSnapshot();
	CommitTransactionCommand();

	if (nchanged == 0 && sc_count_queued_pages() == 0 && !any_unnoted && !round.has_pruned)
		return ROUND_IDLE;
	return round.has_pruned ? ROUND_PRUNED : is_passing ? ROUND_PASSING : ROUND_WATCHING;
}

static void
drop_page(PrunedTable *table, BlockNumber block)
{
	table->unnoted = true;
}

/* The worker is exiting.  Leave what it has not done to the next one's sweeps. */
void
sc_abandon_pages(void)
{
	ListCell   *cell;

	(void) sc_take_pages(drop_page);
	foreach(cell, sc_worker_tables)
	{
		WorkerTable *table = lfirst(cell);

		if (table->unnoted_before != 0 || sc_count_queued_pages() > 0)
			table->open.shared->unnoted = true;
	}
}
