/*-------------------------------------------------------------------------
 *
 * page.c
 *	  Pruning one page.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/heapam.h"
#include "storage/freespace.h"

#include "prune/chain_guard.h"
#include "prune/self_check.h"
#include "pruner/note.h"
#include "pruner/page.h"
#include "pruner/remove.h"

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

	version->inserter = sc_widen_xid(known_xid, HeapTupleHeaderGetXmin(header));
	version->updater = sc_widen_xid(known_xid, updater);
	version->committed = state == HEAPTUPLE_RECENTLY_DEAD;
	version->is_single = (header->t_infomask2 & (HEAP_ONLY_TUPLE | HEAP_HOT_UPDATED)) == 0;
	return true;
}

static int
find_updated_versions(Relation relation, Buffer buffer, uint64 known_xid,
					  UpdatedVersion *versions, OffsetNumber *offsets)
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
			offsets[count++] = offset;
	}
	return count;
}

/* A note that is left over would be applied to somebody else's record. */
static int
remove_by_cutoff(const Survey *survey, Relation relation, Buffer buffer, uint64 cutoff,
				 const UpdatedVersion *versions, int nversions)
{
	volatile int removed = 0;

	sc_log_note(survey, relation, buffer, versions, nversions, cutoff);
	PG_TRY();
	{
		SC_INJECTION_POINT("snapcache-noted", NULL);
		removed = sc_remove_before(relation, buffer, (TransactionId) cutoff);
	}
	PG_FINALLY();
	{
		if (removed == 0)
			sc_revoke_note(relation, buffer);
	}
	PG_END_TRY();

	return removed;
}

/* Returns the number of versions that have gone. */
static int
remove_versions(const Survey *survey, Relation relation, Buffer buffer, const PageCutoff *page,
				const UpdatedVersion *versions, OffsetNumber *offsets, int nversions)
{
	int			by_cutoff = 0;
	int			count = 0;
	uint64		conflict_horizon = 0;

	for (int i = 0; i < nversions; i++)
	{
		if (!versions[i].goes_alone)
			continue;
		offsets[count++] = offsets[i];

		/* No query on a standby has seen what its own inserter has updated. */
		if (versions[i].inserter != versions[i].updater)
			conflict_horizon = Max(conflict_horizon, versions[i].updater);
	}

	/* These come first, since core may by now find them removable by itself. */
	if (count > 0)
	{
		sc_log_note(survey, relation, buffer, versions, nversions, NO_CUTOFF);
		sc_remove_singles(relation, buffer, offsets, count, (TransactionId) conflict_horizon);
	}
	if (page->passes_some)
		by_cutoff = remove_by_cutoff(survey, relation, buffer, page->cutoff, versions, nversions);
	return count + by_cutoff;
}

/* Returns false if the page must be left as it is, for now. */
static bool
announce_gaps(const Survey *survey, Relation relation, const PageCutoff *page)
{
	Gaps		gaps = sc_gaps_left(survey, page, false);

	return gaps.updater == 0 ||
		sc_announce_gap(MyDatabaseId, RelationGetRelid(relation), gaps, sc_gaps_left(survey, page, true), survey->followers);
}

/* The version that was inserted first is the likeliest to be seen by somebody. */
static void
sample_removal(const Survey *survey, Relation relation, const PageCutoff *page,
			   const UpdatedVersion *versions, int nversions)
{
	Removal		first = {MyDatabaseId, RelationGetRelid(relation)};

	for (const UpdatedVersion *version = versions; version < versions + nversions; version++)
	{
		Removal		removal = {first.database, first.relid, version->inserter, version->updater};

		if ((version->goes_alone || version->updater < page->cutoff) && version->updater >= survey->oldest &&
			(first.updater == 0 || removal.inserter < first.inserter))
			first = removal;
	}
	if (first.updater != 0)
		sc_sample_removal(&first, survey->oldest);
}

PageResult
sc_prune_page(const Survey *survey, const OpenTable *table, BlockNumber block, BufferAccessStrategy strategy)
{
	PageResult	result = {.outcome = PAGE_BUSY};
	UpdatedVersion versions[MaxHeapTuplesPerPage];
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	int			nversions = 0;
	Buffer		buffer = ReadBufferExtended(table->relation, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
	PageCutoff	page;
	Size		free_space;

	if (!ConditionalLockBufferForCleanup(buffer))
	{
		ReleaseBuffer(buffer);
		return result;
	}

	/* To look at its rows would set hint bits, and have the page written. */
	if (TransactionIdIsValid(((PageHeader) BufferGetPage(buffer))->pd_prune_xid))
		nversions = find_updated_versions(table->relation, buffer, survey->limit, versions, offsets);

	page = sc_page_cutoff(survey, &table->blocker, versions, nversions, TransactionIdDidCommit);
	if (!announce_gaps(survey, table->relation, &page))
	{
		UnlockReleaseBuffer(buffer);
		return result;
	}

	sample_removal(survey, table->relation, &page, versions, nversions);
	result.removed = remove_versions(survey, table->relation, buffer, &page, versions, offsets, nversions);
	free_space = PageGetHeapFreeSpace(BufferGetPage(buffer));
	UnlockReleaseBuffer(buffer);

	if (result.removed > 0)
		RecordPageWithFreeSpace(table->relation, block, free_space);

	result.outcome = page.keeps_some ? PAGE_UNFINISHED : PAGE_DONE;
	result.blocker = page.blocker;
	result.newest_removed = page.newest_removed;
	return result;
}
