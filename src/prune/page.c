/*-------------------------------------------------------------------------
 *
 * page.c
 *	  Pruning one page.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/heapam.h"
#include "commands/vacuum.h"
#include "pgstat.h"
#include "storage/freespace.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "prune/chain_guard.h"
#include "prune/page.h"

/* Returns false if the tuple has no updater, or goes whatever the cutoff is. */
static bool
describe_version(HeapTuple tuple, Buffer buffer, uint64 known_xid, UpdatedVersion *version)
{
	HeapTupleHeader header = tuple->t_data;
	TransactionId updater;
	HTSV_Result state = HeapTupleSatisfiesVacuumHorizon(tuple, buffer, &updater);

	if (state == HEAPTUPLE_LIVE || state == HEAPTUPLE_DEAD)
		return false;

	/* Its inserter may have updated it too, and may commit before core looks. */
	if (state != HEAPTUPLE_RECENTLY_DEAD)
	{
		if ((header->t_infomask & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask))
			return false;
		updater = HeapTupleHeaderGetUpdateXid(header);
	}

	version->inserter = sc_xid_near(known_xid, HeapTupleHeaderGetXmin(header));
	version->updater = sc_xid_near(known_xid, updater);
	version->committed = state == HEAPTUPLE_RECENTLY_DEAD;
	return true;
}

static int
find_updated_versions(Relation relation, Buffer buffer, uint64 known_xid, UpdatedVersion *versions)
{
	Page		page = BufferGetPage(buffer);
	OffsetNumber last = Min(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(relation)};
	int			count = 0;

	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		ItemId		item = PageGetItemId(page, offset);

		if (!ItemIdIsNormal(item))
			continue;
		tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
		tuple.t_len = ItemIdGetLength(item);
		ItemPointerSet(&tuple.t_self, BufferGetBlockNumber(buffer), offset);
		if (describe_version(&tuple, buffer, known_xid, &versions[count]))
			count++;
	}
	return count;
}

/* Returns the number of versions that core has removed. */
static int
prune_with_cutoff(Relation relation, Buffer buffer, TransactionId cutoff)
{
	int			removed = 0;
	int			now_dead = 0;

	sc_heap_page_prune(relation, buffer, cutoff, &removed, &now_dead);

	/* As in heap_page_prune_opt(), a dead line pointer still needs VACUUM. */
	if (removed > now_dead)
		pgstat_update_heap_dead_tuples(relation, removed - now_dead);
	return removed;
}

PageResult
sc_prune_page(const Survey *survey, const OpenTable *table, BlockNumber block, BufferAccessStrategy strategy)
{
	const PruneHorizon *horizon = &survey->horizon;
	PageResult	result = {.outcome = PAGE_BUSY};
	UpdatedVersion versions[MaxHeapTuplesPerPage];
	Buffer		buffer = ReadBufferExtended(table->relation, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
	PageCutoff	page;
	Size		free_space;

	if (!ConditionalLockBufferForCleanup(buffer))
	{
		ReleaseBuffer(buffer);
		return result;
	}

	page = sc_page_cutoff(horizon, &table->traits, versions,
						  find_updated_versions(table->relation, buffer, horizon->limit, versions),
						  TransactionIdDidCommit);
	if (sc_leaves_gap(horizon, &page) && !sc_announce_gap(table->shared, page.newest_removed, survey->followers))
	{
		UnlockReleaseBuffer(buffer);
		return result;
	}

	if (page.newest_removed != 0)
		result.removed = prune_with_cutoff(table->relation, buffer, (TransactionId) page.cutoff);
	free_space = PageGetHeapFreeSpace(BufferGetPage(buffer));
	UnlockReleaseBuffer(buffer);

	if (result.removed > 0)
		RecordPageWithFreeSpace(table->relation, block, free_space);

	result.outcome = !page.keeps_some ? PAGE_DONE : page.blocker != 0 ? PAGE_BLOCKED : PAGE_TOO_NEW;
	result.blocker = page.blocker;
	return result;
}
