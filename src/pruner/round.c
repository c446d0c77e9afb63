/*-------------------------------------------------------------------------
 *
 * round.c
 *	  One round of a worker.
 *
 * A round is a transaction of some milliseconds.  It takes in the pages that have
 * been noted, makes a survey, and prunes those that are due.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/freespace.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "prune/changed_tables.h"
#include "prune/self_check.h"
#include "prune_mode.h"
#include "pruner/history.h"
#include "pruner/page_queue.h"
#include "pruner/round.h"
#include "pruner/survey.h"
#include "pruner/sweep.h"

/* A round takes on no further page after this time, and so lets go of its locks. */
#define ROUND_MS 10

/* How often to do what takes a look at every table or blocked page */
#define CHORES_MS 250

typedef struct Round
{
	TimestampTz start;
	Survey		survey;
	bool		has_pruned;		/* has it got to look at any page? */
} Round;

/* Pages that have been taken from the shared set, as PageKeys */
static StringInfoData taken;

/* May a sweep be able to go on? */
static bool may_sweep = false;

static void
take_page(PageKey key)
{
	appendBinaryStringInfo(&taken, (char *) &key, sizeof(key));
}

static void
take_table(Oid relid, TransactionId changed_before)
{
	uint64		next = sc_next_wide_xid();

	sc_want_sweep(sc_worker_table(relid), Min(next, sc_widen_xid(next, changed_before)));
}

/* Also sets next_xid, which must be read after the pages. */
static void
queue_changed_pages(Round *round, int worker)
{
	initStringInfo(&taken);
	sc_take_pages(worker, take_page);
	round->survey.next_xid = sc_next_wide_xid();

	for (const PageKey *key = (PageKey *) taken.data; key < (PageKey *) (taken.data + taken.len); key++)
	{
		if (!sc_queue_page(*key, round->survey.next_xid, NULL))
			sc_want_sweep(sc_worker_table(key->relid), round->survey.next_xid);
	}
}

static bool
has_time(const Round *round)
{
	CHECK_FOR_INTERRUPTS();
	return !TimestampDifferenceExceeds(round->start, GetCurrentTimestamp(), ROUND_MS);
}

static void
prune_queued_page(Round *round, PageKey key)
{
	WorkerTable *table = sc_worker_table(key.relid);
	OpenResult	opened = sc_open_table(table, &round->survey, round->start);

	if (opened == TABLE_LOCKED)
		(void) sc_queue_page(key, round->survey.next_xid, NULL);
	else if (opened == TABLE_UNFIT || !sc_page_is_cached(table->open.relation, key.block))
		sc_want_sweep(table, round->survey.next_xid);
	else if (key.block < table->open.nblocks)
	{
		(void) sc_prune_in_table(table, &round->survey, key.block, NULL);
		round->has_pruned = true;
	}
}

static void
prune_queued_pages(Round *round)
{
	PageKey		key;

	/* A page that goes back in line may be due again at once. */
	for (long left = sc_count_queued_pages(); left > 0 && has_time(round) && sc_next_page(&round->survey, &key); left--)
		prune_queued_page(round, key);
}

/* Tables take turns, so that a large one holds up no other. */
static void
sweep_tables(Round *round)
{
	dlist_node *last = dlist_is_empty(&sc_worker_tables) ? NULL : dlist_tail_node(&sc_worker_tables);

	for (dlist_node *node = NULL; node != last;)
	{
		WorkerTable *table;

		node = dlist_pop_head_node(&sc_worker_tables);
		dlist_push_tail(&sc_worker_tables, node);
		table = dlist_container(WorkerTable, node, node);
		if (!sc_sweep_is_pending(table, &round->survey))
			continue;

		round->has_pruned |= sc_sweep_some(table, &round->survey, round->start);
		if ((table->open.relation != NULL && table->sweep.running_for != 0) || !has_time(round))
			return;
	}
	may_sweep = false;
}

/* No table is open yet. */
static void
do_chores(Round *round, PrunedDatabase *database)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &sc_worker_tables)
	{
		WorkerTable *table = dlist_container(WorkerTable, node, iter.cur);

		if (table->is_unwanted || (table->freed_upto == 0 && !sc_sweep_is_pending(table, &round->survey) &&
								   table->sweep.rests_until < round->start))
			sc_forget_worker_table(table);
		else if (table->freed_upto != 0 && has_time(round) &&
				 sc_open_table(table, &round->survey, round->start) == TABLE_OPEN)
		{
			FreeSpaceMapVacuumRange(table->open.relation, table->freed_from, table->freed_upto);
			table->freed_upto = 0;
		}
	}

	if (database->unnoted)
		sc_take_tables(database, take_table);
	sc_unblock_pages(&round->survey);
	may_sweep = true;
}

static bool
chores_are_due(TimestampTz now)
{
	static TimestampTz last = 0;

	if (now >= last && !TimestampDifferenceExceeds(last, now, CHORES_MS))
		return false;
	last = now;
	return true;
}

RoundResult
sc_run_round(PrunedDatabase *database)
{
	Round		round = {0};
	Conditions	conditions;
	bool		is_passing = true;
	bool		is_off;

	SC_INJECTION_POINT("snapcache-surveying", NULL);
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	is_off = sc_prune_mode() == PRUNE_OFF;
	sc_count_round(database);
	queue_changed_pages(&round, database->worker);
	if (sc_survey(&round.survey, &conditions) && !is_off)
	{
		SC_INJECTION_POINT("snapcache-surveyed", NULL);
		round.start = GetCurrentTimestamp();
		if (chores_are_due(round.start))
			do_chores(&round, database);

		is_passing = round.survey.nranges > 0 || round.survey.nwriters > 0 || round.survey.passes_standby;
		prune_queued_pages(&round);
		if (is_passing && may_sweep && round.survey.oldest < round.survey.limit)
			sweep_tables(&round);
	}
	sc_close_tables(&round.survey, round.start);
	sc_count_round(database);
	sc_end_sample();
	PopActiveSnapshot();
	CommitTransactionCommand();

	if (round.survey.awaits_standby && sc_count_queued_pages() > 0)
		sc_flush_for_standbys(GetCurrentTimestamp());

	if (is_off)
		return ROUND_UNWANTED;
	if (conditions.server != HOLD_NONE)
		return ROUND_FORBIDDEN;
	return round.has_pruned ? ROUND_PRUNED : is_passing ? ROUND_PASSING : ROUND_WATCHING;
}

static void
abandon_page(PageKey key)
{
	sc_note_table(sc_my_database(false), key.relid);
}

/* The worker is exiting.  Leave what it has not done to the next one's sweeps. */
void
sc_abandon_pages(PrunedDatabase *database)
{
	dlist_iter	iter;

	sc_take_pages(database->worker, abandon_page);
	sc_list_queued_pages(abandon_page);
	dlist_foreach(iter, &sc_worker_tables)
	{
		const WorkerTable *table = dlist_container(WorkerTable, node, iter.cur);

		/* After an error, the page that it was at is in no queue. */
		if (table->sweep.wanted_for != 0 || table->sweep.running_for != 0 || table->open.relation != NULL)
			sc_note_table(database, table->relid);
	}
}
