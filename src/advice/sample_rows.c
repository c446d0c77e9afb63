/*-------------------------------------------------------------------------
 *
 * sample_rows.c
 *	  Which xids did a finished statement look for in its snapshot?
 *
 * No hook reports that, so we count the rows that its scans found and take one
 * heap page as typical of them.
 *
 * The rows come from the counters that the scans keep for pg_stat_all_tables
 * and pg_stat_all_indexes, read when the plan starts and again when it ends.
 * Instrumenting the plan would be more exact, but other extensions take that
 * for EXPLAIN ANALYZE.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "access/genam.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "utils/memdebug.h"
#include "utils/rel.h"

#include "advice/sample.h"
#include "compat.h"
#include "prng.h"
#include "side_work.h"

/* Of a plan with more counters, so many are chosen to stand for the rest. */
#define MAX_COUNTERS 64

/* A reading of the counter of visible heap rows that a scan advances */
typedef struct RowCounter
{
	Oid			relid;			/* table or index */
	bool		sequential;		/* tuples_returned, not tuples_fetched? */
	int64		rows;
	int64		scans;
} RowCounter;

typedef struct ScanChoice
{
	bool		alone;			/* has no other statement started since? */
	double		total_rows;		/* of all heap scans */
	ScanState  *scan;			/* one of them, by lot in proportion to rows */
	ItemPointerData tid;		/* a typical row of that one */
	double		rows_per_loop;
} ScanChoice;

/* The sampled plan's counters as it started, and how many it has in all */
static RowCounter at_start[MAX_COUNTERS];
static int	plan_counters;

/* The relation that counts a node's rows, or NULL if it scans no shared heap */
Relation
sc_counting_relation(PlanState *node)
{
	Relation	table;

	if (!IsA(node, SeqScanState) && !IsA(node, IndexScanState) &&
		!IsA(node, IndexOnlyScanState) && !IsA(node, BitmapHeapScanState))
		return NULL;

	table = ((ScanState *) node)->ss_currentRelation;
	if (table->rd_tableam != GetHeapamTableAmRoutine() || RelationUsesLocalBuffers(table))
		return NULL;

	if (IsA(node, IndexScanState))
		return ((IndexScanState *) node)->iss_RelationDesc;
	if (IsA(node, IndexOnlyScanState))
		return ((IndexOnlyScanState *) node)->ioss_RelationDesc;
	return table;
}

/*
 * The statistics that this backend has yet to report, or NULL if there are none.  They
 * outlive a relcache entry, and the next one is linked to them only by its first scan.
 */
PgStat_TableStatus *
sc_pending_statistics(Relation rel)
{
	return rel->pgstat_info != NULL ? rel->pgstat_info : find_tabstat_entry(RelationGetRelid(rel));
}

static bool
read_counter(PlanState *node, RowCounter *counter)
{
	Relation	rel = sc_counting_relation(node);
	PgStat_TableStatus *pending;

	if (rel == NULL)
		return false;

	counter->relid = RelationGetRelid(rel);
	counter->sequential = IsA(node, SeqScanState);
	counter->rows = counter->scans = 0;

	pending = sc_pending_statistics(rel);
	if (pending != NULL)
	{
		counter->rows = counter->sequential ?
			sc_pending_count(pending, tuples_returned) : sc_pending_count(pending, tuples_fetched);
		if (!IsA(node, BitmapHeapScanState))
			counter->scans = sc_pending_count(pending, numscans);
	}
	return true;
}

static RowCounter *
find_at_start(const RowCounter *counter)
{
	for (int i = 0; i < Min(plan_counters, MAX_COUNTERS); i++)
	{
		if (at_start[i].relid == counter->relid &&
			at_start[i].sequential == counter->sequential)
			return &at_start[i];
	}
	return NULL;
}

static bool
note_counters(PlanState *node, void *context)
{
	RowCounter	counter;

	if (read_counter(node, &counter) && find_at_start(&counter) == NULL)
	{
		uint64		place = plan_counters++;

		/* Each has the same chance of being kept. */
		if (place >= MAX_COUNTERS)
			place = pg_prng_uint64_range(sc_prng(), 0, place);
		if (place < MAX_COUNTERS)
			at_start[place] = counter;
	}

	return planstate_tree_walker(node, note_counters, context);
}

static void
note_plan(void *plan)
{
	note_counters(plan, NULL);
}

/*
 * Prepare for sc_sample_rows() of a plan that has not yet run, in place of any
 * earlier plan.  Even a walk of the tree can fail, for want of stack.
 */
bool
sc_start_counting_rows(PlanState *plan)
{
	plan_counters = 0;
	return plan != NULL && sc_side_work(note_plan, plan);
}

/* The heap rows that the planner expects of one run of a scan */
static double
planned_rows(ScanState *scan)
{
	if (IsA(scan, SeqScanState))
		return Max(scan->ss_currentRelation->rd_rel->reltuples, scan->ps.plan->plan_rows);
	return scan->ps.plan->plan_rows;
}

/* The last row that an index scan found; for others, any place in the table */
static bool
choose_row(ScanState *scan, ItemPointer tid)
{
	HeapScanDesc heap_scan = (HeapScanDesc) scan->ss_currentScanDesc;
	IndexScanDesc index_scan = NULL;

	if (IsA(scan, IndexScanState))
		index_scan = ((IndexScanState *) scan)->iss_ScanDesc;
	else if (IsA(scan, IndexOnlyScanState))
		index_scan = ((IndexOnlyScanState *) scan)->ioss_ScanDesc;

	if (index_scan != NULL)
		*tid = index_scan->xs_heaptid;
	else if (heap_scan != NULL && heap_scan->rs_nblocks > 0)
		ItemPointerSet(tid, pg_prng_uint32(sc_prng()) % heap_scan->rs_nblocks,
					   FirstOffsetNumber);
	else
		return false;

	return ItemPointerIsValid(tid);
}

/*
 * The least number of live rows to charge for a page.  One that was picked
 * blindly may have nothing but dead rows, and must be shared out among as many
 * live ones as the average page has.
 */
static double
least_live_rows(const ScanChoice *choice)
{
	ScanState  *scan = choice->scan;
	double		rows = Max(scan->ss_currentRelation->rd_rel->reltuples, choice->rows_per_loop);

	if (IsA(scan, IndexScanState) || IsA(scan, IndexOnlyScanState))
		return 1;
	return rows / ((HeapScanDesc) scan->ss_currentScanDesc)->rs_nblocks;
}

static bool
choose_scan(PlanState *node, void *context)
{
	ScanChoice *choice = context;
	RowCounter	now;
	RowCounter *start;
	ItemPointerData tid;

	if (read_counter(node, &now) && (start = find_at_start(&now)) != NULL &&
		now.rows > start->rows && choose_row((ScanState *) node, &tid))
	{
		double		rows = (double) (now.rows - start->rows);
		double		rows_per_loop = rows / (double) Max(now.scans - start->scans, 1);

		/*
		 * Statements that were nested in ours, or ran between the fetches
		 * from its cursor, have advanced the same counters.
		 */
		if (!choice->alone)
			rows = Min(rows, planned_rows((ScanState *) node));

		choice->total_rows += rows;
		if (pg_prng_double(sc_prng()) * choice->total_rows < rows)
		{
			choice->scan = (ScanState *) node;
			choice->tid = tid;
			choice->rows_per_loop = Min(rows, rows_per_loop);
		}

		/* Another node may share the counter. */
		*start = now;
	}

	return planstate_tree_walker(node, choose_scan, context);
}

/* Only xids in [xmin, xmax) make XidInMVCCSnapshot() search. */
static inline int
note_xid(TransactionId xid, Snapshot snapshot, RowXids *result)
{
	if (xid - snapshot->xmin >= snapshot->xmax - snapshot->xmin ||
		!TransactionIdIsNormal(xid) || TransactionIdIsCurrentTransactionId(xid))
		return 0;

	if (result->count < MAX_ROW_XIDS)
		result->xids[result->count++] = xid;
	return 1;
}

/*
 * Collect the page's xids, going backwards from the given row, and return the
 * searches per live row.  That charges the live rows for the dead ones.
 */
static double
read_page(Page page, OffsetNumber start, double least_live, Snapshot snapshot, RowXids *result)
{
	int			nitems = PageGetMaxOffsetNumber(page);
	int			checks = 0;
	int			live = 0;

	for (int i = nitems; i > 0; i--)
	{
		ItemId		item = PageGetItemId(page, (start - 1 + i) % nitems + 1);
		HeapTupleHeader tuple;

		if (!ItemIdIsNormal(item))
			continue;
		tuple = (HeapTupleHeader) PageGetItem(page, item);
		if (HeapTupleHeaderXminInvalid(tuple))
			continue;

		checks += note_xid(HeapTupleHeaderGetXmin(tuple), snapshot, result);
		if ((tuple->t_infomask & HEAP_XMAX_INVALID) != 0 ||
			HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask))
			live++;
		else if ((tuple->t_infomask & HEAP_XMAX_IS_MULTI) == 0)
			checks += note_xid(HeapTupleHeaderGetRawXmax(tuple), snapshot, result);
	}

	return checks / Max(Max(live, least_live), 1);
}

/*
 * read_page() for a row's page, or zero unless it can be had at once.
 *
 * The buffer manager would count a hit, keep the page in memory for longer, and
 * make VACUUM wait for our pin.  We need none: a buffer can't be given to
 * another page while we hold the lock on its entry in the mapping table.  Others
 * take the two locks in the opposite order, so we must not wait for the second.
 */
static double
peek_at_page(Relation table, ItemPointer tid, double least_live, Snapshot snapshot,
			 RowXids *result)
{
	double		checks_per_row = 0;
	BufferTag	tag;
	uint32		hash;
	int			id;

	sc_init_buffer_tag(&tag, table, ItemPointerGetBlockNumber(tid));
	hash = BufTableHashCode(&tag);

	LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
	id = BufTableLookup(&tag, hash);
	if (id >= 0)
	{
		BufferDesc *buffer = GetBufferDescriptor(id);
		LWLock	   *content_lock = BufferDescriptorGetContentLock(buffer);

		if (LWLockConditionalAcquire(content_lock, LW_SHARED))
		{
			/* It may be being read, or the read may have failed. */
			if ((pg_atomic_read_u32(&buffer->state) & BM_VALID) != 0)
			{
				Page		page = BufferGetPage(BufferDescriptorGetBuffer(buffer));

				pg_read_barrier();	/* pairs with TerminateBufferIO() */
				VALGRIND_MAKE_MEM_DEFINED(page, BLCKSZ);
				checks_per_row = read_page(page, ItemPointerGetOffsetNumber(tid),
										   least_live, snapshot, result);
			}
			LWLockRelease(content_lock);
		}
	}
	LWLockRelease(BufMappingPartitionLock(hash));

	return checks_per_row;
}

/*
 * The plan has run, and has not been ended.  "alone" says that no other
 * statement has started since sc_start_counting_rows().  Call as side work.
 */
void
sc_sample_rows(PlanState *plan, bool alone, Snapshot snapshot, RowXids *result)
{
	ScanChoice	choice = {.alone = alone};
	double		checks_per_row;

	result->checks = 0;
	result->count = 0;
	if (snapshot->xmin == snapshot->xmax || plan == NULL)
		return;

	choose_scan(plan, &choice);
	if (choice.scan == NULL)
		return;

	checks_per_row = peek_at_page(choice.scan->ss_currentRelation, &choice.tid,
								  least_live_rows(&choice), snapshot, result);
	result->checks = checks_per_row * choice.total_rows *
		Max((double) plan_counters / MAX_COUNTERS, 1);

	/* Neighbours share pages of pg_subtrans, which a lone row can't count on. */
	result->count = (int) Min(result->count, ceil(checks_per_row * choice.rows_per_loop));
}
