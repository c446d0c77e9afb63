/*-------------------------------------------------------------------------
 *
 * observe_rows.c
 *	  Which xids did a finished statement look for in its snapshot?
 *
 * No hook reports that, so we count the rows that its scans found and take one
 * heap page as typical of them.  The page is only read: no hint bit is set,
 * nothing is pruned and no predicate lock is taken.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "common/pg_prng.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "advice/observe.h"
#include "compat.h"

typedef struct ScanChoice
{
	double		total_rows;		/* of all heap scans */
	ScanState  *scan;			/* one of them, by lot in proportion to rows */
	double		rows_per_loop;	/* of that one */
} ScanChoice;

/* The heap rows that a node found visible, whether or not it returned them */
static double
heap_rows(PlanState *node)
{
	Instrumentation *counts = node->instrument;

	if (counts == NULL ||
		!(IsA(node, SeqScanState) || IsA(node, IndexScanState) ||
		  IsA(node, IndexOnlyScanState) || IsA(node, BitmapHeapScanState)) ||
		((ScanState *) node)->ss_currentRelation->rd_tableam != GetHeapamTableAmRoutine())
		return 0;

	/* ntuples2 is what EXPLAIN calls "Heap Fetches". */
	if (IsA(node, IndexOnlyScanState))
		return counts->ntuples2;
	return counts->ntuples + counts->tuplecount + counts->nfiltered1 + counts->nfiltered2;
}

static bool
choose_scan(PlanState *node, void *context)
{
	ScanChoice *choice = context;
	double		rows = heap_rows(node);

	choice->total_rows += rows;
	if (pg_prng_double(&pg_global_prng_state) * choice->total_rows < rows)
	{
		choice->scan = (ScanState *) node;
		choice->rows_per_loop = rows / (node->instrument->nloops + 1);
	}

	return planstate_tree_walker(node, choose_scan, context);
}

/*
 * The last row that an index scan found; for others, any place in the table.
 */
static bool
choose_row(ScanState *scan, ItemPointer tid)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(scan->ss_currentRelation);
	IndexScanDesc index_scan = NULL;

	if (nblocks == 0)
		return false;

	/* In a parallel scan, the leader may not have found any row itself. */
	if (IsA(scan, IndexScanState))
		index_scan = ((IndexScanState *) scan)->iss_ScanDesc;
	else if (IsA(scan, IndexOnlyScanState))
		index_scan = ((IndexOnlyScanState *) scan)->ioss_ScanDesc;

	if (index_scan != NULL && scan->ps.worker_instrument == NULL)
		*tid = index_scan->xs_heaptid;
	else
		ItemPointerSet(tid, pg_prng_uint32(&pg_global_prng_state) % nblocks,
					   FirstOffsetNumber);

	return ItemPointerIsValid(tid) && ItemPointerGetBlockNumber(tid) < nblocks;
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
read_page(Page page, OffsetNumber start, Snapshot snapshot, RowXids *result)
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

	return (double) checks / Max(live, 1);
}

/*
 * The plan has run with INSTRUMENT_ROWS, and has not been shut down.
 */
void
sc_sample_rows(PlanState *plan, Snapshot snapshot, RowXids *result)
{
	ScanChoice	choice = {0};
	ItemPointerData tid;
	Relation	table;
	BlockNumber block;
	Buffer		buffer;
	double		checks_per_row;

	result->checks = 0;
	result->count = 0;
	if (snapshot->xmin == snapshot->xmax)
		return;

	choose_scan(plan, &choice);
	if (choice.scan == NULL || !choose_row(choice.scan, &tid))
		return;

	/* A read would make the statement wait, and might make it fail. */
	table = choice.scan->ss_currentRelation;
	block = ItemPointerGetBlockNumber(&tid);
	buffer = PrefetchBuffer(table, MAIN_FORKNUM, block).recent_buffer;
	if (!BufferIsValid(buffer) ||
		!ReadRecentBuffer(sc_relation_file(table), MAIN_FORKNUM, block, buffer))
		return;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	checks_per_row = read_page(BufferGetPage(buffer), ItemPointerGetOffsetNumber(&tid),
							   snapshot, result);
	UnlockReleaseBuffer(buffer);

	result->checks = checks_per_row * choice.total_rows;

	/* Neighbours share pages of pg_subtrans, which a lone row can't count on. */
	result->count = (int) Min(result->count, ceil(checks_per_row * choice.rows_per_loop));
}
