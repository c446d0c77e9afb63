/*-------------------------------------------------------------------------
 *
 * remove.c
 *	  Removing row versions from a page, in each major's way.
 *
 * The caller holds the cleanup lock.  The page and the WAL end up as core's own
 * pruning could have left them.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/heapam_xlog.h"
#include "access/xloginsert.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "pruner/remove.h"

/*
 * Have core prune the page, taking each committed updater before the cutoff for old
 * enough.  Returns the number of versions that it has removed.
 */
int
sc_remove_before(Relation relation, Buffer buffer, TransactionId cutoff)
{
	int			removed = 0;
	int			now_dead = 0;

#if !SC_BUILT_FOR_PRUNING
	elog(ERROR, "snapcache was built without pruning");
#elif PG_VERSION_NUM < 170000
	removed = heap_page_prune(relation, buffer, cutoff, GlobalVisTestFor(relation),
							  InvalidTransactionId, 0, &now_dead, NULL);
#else
	struct VacuumCutoffs cutoffs = {.OldestXmin = cutoff};
	PruneFreezeResult result;
	OffsetNumber offset;

	heap_page_prune_and_freeze(relation, buffer, GlobalVisTestFor(relation), 0, &cutoffs, &result,
							   PRUNE_ON_ACCESS, &offset, NULL, NULL);
	removed = result.ndeleted;
	now_dead = result.nnewlpdead;
#endif

	/* As in heap_page_prune_opt(), a dead line pointer still needs VACUUM. */
	if (removed > now_dead)
		pgstat_update_heap_dead_tuples(relation, removed - now_dead);
	return removed;
}

static void
log_singles(Relation relation, Buffer buffer, OffsetNumber *offsets, int count, TransactionId conflict_horizon)
{
#if PG_VERSION_NUM >= 170000
	log_heap_prune_and_freeze(relation, buffer, conflict_horizon, true, PRUNE_ON_ACCESS,
							  NULL, 0, NULL, 0, offsets, count, NULL, 0);
#else
	xl_heap_prune record = {.ndead = count};
	XLogRecPtr	lsn;

#if PG_VERSION_NUM >= 160000
	record.snapshotConflictHorizon = conflict_horizon;
#else
	record.latestRemovedXid = conflict_horizon;
#endif

	XLogBeginInsert();
	XLogRegisterBuffer(0, buffer, REGBUF_STANDARD);
	XLogRegisterBufData(0, (char *) offsets, count * (int) sizeof(OffsetNumber));
	XLogRegisterData((char *) &record, SizeOfHeapPrune);
	lsn = XLogInsert(RM_HEAP2_ID, XLOG_HEAP2_PRUNE);
	PageSetLSN(BufferGetPage(buffer), lsn);
#endif
}

/*
 * Leave only dead line pointers of versions that are in no HOT chain.  Core can't be
 * asked to remove some of a page's and keep others with older updaters.
 */
void
sc_remove_singles(Relation relation, Buffer buffer, OffsetNumber *offsets, int count,
				  TransactionId conflict_horizon)
{
	START_CRIT_SECTION();

#if PG_VERSION_NUM >= 170000
	heap_page_prune_execute(buffer, false, NULL, 0, offsets, count, NULL, 0);
#else
	heap_page_prune_execute(buffer, NULL, 0, offsets, count, NULL, 0);
#endif
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(relation))
		log_singles(relation, buffer, offsets, count, conflict_horizon);

	END_CRIT_SECTION();
}
