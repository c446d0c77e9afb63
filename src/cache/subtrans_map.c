/*-------------------------------------------------------------------------
 *
 * subtrans_map.c
 *	  A copy of recent pg_subtrans pages that is read without a lock.
 *
 * Core reports each write to pg_subtrans, on a primary and on a standby, and
 * we repeat it in a ring of pages.  So the map knows what pg_subtrans knows,
 * no more and no less, except that it names the top-level parent at once.
 *
 * Each place in the ring has a tag that says which page it holds.  A reader
 * checks the tag before and after its read.  A page is zeroed whenever xids
 * reach it, so nothing survives from before a wraparound.
 *
 * A second, much longer ring has a summary of each page: the oldest parent on
 * it.  Most pages hold only the children of short transactions, and then the
 * summary shows that an xid belongs to none of the long ones in a snapshot.
 * That saves a cache miss, and it goes on working after the page is gone.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#include "cache/subtrans_map.h"
#include "counters.h"
#include "settings.h"
#include "state.h"
#include "xid_array.h"

#define XIDS_PER_PAGE	((uint32) (BLCKSZ / sizeof(TransactionId)))
#define NO_PAGE			PG_UINT32_MAX

#define SUMMARIES_PER_PAGE 32

/* A summary is a page number and an xid, which is invalid if there is none. */
#define MakeSummary(pageno, oldest) (((uint64) (pageno) << 32) | (oldest))
#define SummaryPage(summary)	((uint32) ((summary) >> 32))
#define SummaryOldest(summary)	((TransactionId) (summary))

typedef struct MapShmem
{
	union
	{
		/* keeps a place from being recycled under a writer */
		slock_t		mutex;
		char		mutex_pad[PG_CACHE_LINE_SIZE];
	};
	pg_atomic_uint64 summaries[FLEXIBLE_ARRAY_MEMBER];
	/* the tags follow, and then the pages */
} MapShmem;

uint32		sc_map_span = 0;

static MapShmem *map = NULL;
static pg_atomic_uint32 *tags = NULL;
static volatile TransactionId *parents = NULL;
static uint32 npages = 0;
static uint32 summary_mask = 0;

/* The number of pages that fit in the setting, with their tags and summaries */
static uint32
map_page_count(void)
{
	Size		size = (Size) snapcache_subtrans_map_size * 1024;
	Size		overhead = offsetof(MapShmem, summaries) + PG_CACHE_LINE_SIZE;

	if (size < overhead)
		return 0;
	return (size - overhead) / (BLCKSZ + sizeof(pg_atomic_uint32) +
								2 * SUMMARIES_PER_PAGE * sizeof(pg_atomic_uint64));
}

/* A power of two, and no more than there are page numbers */
static uint32
map_summary_count(void)
{
	return Min(pg_nextpower2_32(Max(map_page_count() * SUMMARIES_PER_PAGE, 1)),
			   MaxTransactionId / XIDS_PER_PAGE + 1);
}

static Size
map_pages_offset(void)
{
	return CACHELINEALIGN(offsetof(MapShmem, summaries) +
						  map_summary_count() * sizeof(pg_atomic_uint64) +
						  map_page_count() * sizeof(pg_atomic_uint32));
}

static Size
map_shmem_size(void)
{
	return map_pages_offset() + (Size) map_page_count() * BLCKSZ;
}

void
sc_map_shmem_request(void)
{
	RequestAddinShmemSpace(map_shmem_size());
}

void
sc_map_shmem_init(void)
{
	bool		found;

	map = ShmemInitStruct("snapcache subtrans map", map_shmem_size(), &found);
	parents = (TransactionId *) ((char *) map + map_pages_offset());
	tags = (pg_atomic_uint32 *) (map->summaries + map_summary_count());
	npages = map_page_count();
	summary_mask = map_summary_count() - 1;
	sc_map_span = npages * XIDS_PER_PAGE;

	if (!found)
	{
		SpinLockInit(&map->mutex);
		for (uint32 i = 0; i < npages; i++)
			pg_atomic_init_u32(&tags[i], NO_PAGE);
		for (uint32 i = 0; i <= summary_mask; i++)
			pg_atomic_init_u64(&map->summaries[i], MakeSummary(NO_PAGE, 0));
	}
}

/*
 * SnapshotHooks.subtrans_page_zeroed
 *
 * Only one process at a time gets here: the startup process, or the one that
 * holds XidGenLock.
 */
void
sc_map_zero_page(int64 pageno)
{
	uint32		place;

	if (npages == 0)
		return;
	place = (uint32) pageno % npages;

	SpinLockAcquire(&map->mutex);
	pg_atomic_write_u32(&tags[place], NO_PAGE);
	pg_atomic_write_u64(&map->summaries[pageno & summary_mask],
						MakeSummary(pageno, InvalidTransactionId));
	SpinLockRelease(&map->mutex);

	/* These pair with the second and the first read barrier in lookup(). */
	pg_write_barrier();
	memset(unvolatize(TransactionId *, parents + (Size) place * XIDS_PER_PAGE),
		   0, BLCKSZ);
	pg_write_barrier();

	pg_atomic_write_u32(&tags[place], (uint32) pageno);
}

/*
 * SnapshotHooks.subtrans_parent_set
 */
void
sc_map_set_parent(TransactionId xid, TransactionId parent)
{
	uint32		pageno = xid / XIDS_PER_PAGE;
	pg_atomic_uint64 *slot = &map->summaries[pageno & summary_mask];
	uint64		summary;
	uint32		place;

	if (npages == 0)
		return;
	place = pageno % npages;

	/* Recovery has no xid of its own, and always names the top-level xid. */
	if (TransactionIdIsValid(MyProc->xid))
		parent = MyProc->xid;

	SpinLockAcquire(&map->mutex);
	summary = pg_atomic_read_u64(slot);
	if (SummaryPage(summary) == pageno &&
		(!TransactionIdIsValid(SummaryOldest(summary)) ||
		 xid_before(parent, SummaryOldest(summary))))
		pg_atomic_write_u64(slot, MakeSummary(pageno, parent));
	if (pg_atomic_read_u32(&tags[place]) == pageno)
		parents[place * XIDS_PER_PAGE + xid % XIDS_PER_PAGE] = parent;
	SpinLockRelease(&map->mutex);
}

static inline TransactionId
lookup(TransactionId xid)
{
	uint32		pageno = xid / XIDS_PER_PAGE;
	uint32		place;
	TransactionId top;

	if (npages == 0)
		return InvalidTransactionId;
	place = pageno % npages;

	if (pg_atomic_read_u32(&tags[place]) != pageno)
		return InvalidTransactionId;

	SC_INJECTION_POINT("snapcache-map-lookup", NULL);

	/* These pair with the write barriers in sc_map_zero_page(). */
	pg_read_barrier();
	top = parents[place * XIDS_PER_PAGE + xid % XIDS_PER_PAGE];
	pg_read_barrier();

	if (pg_atomic_read_u32(&tags[place]) != pageno)
		return InvalidTransactionId;

	return TransactionIdIsValid(top) ? top : xid;
}

/*
 * The top-level parent of xid, xid itself if it has none, or an invalid xid
 * if its page is not in the map.
 */
TransactionId
sc_map_lookup(TransactionId xid)
{
	return lookup(xid);
}

/*
 * SnapshotHooks.subtrans_topmost
 */
TransactionId
sc_map_topmost(TransactionId xid)
{
	TransactionId top;

	if (!snapcache_enabled || *sc_suspended)
		return InvalidTransactionId;

	top = lookup(xid);
	if (TransactionIdIsValid(top))
		sc_count(COUNT_SUBTRANS_MAP_HITS);
	else
		sc_count(COUNT_FALLBACKS_SUBTRANS);
	return top;
}

/*
 * SnapshotHooks.subtrans_rules_out
 *
 * The caller has passed the barrier that this needs.  A parent is recorded
 * before its child can be found in a row, which takes the buffer's lock, and
 * on a standby before the child is left out of a snapshot.
 */
bool
sc_map_rules_out(TransactionId xid, TransactionId bound)
{
	uint32		pageno = xid / XIDS_PER_PAGE;
	uint64		summary = pg_atomic_read_u64(&map->summaries[pageno & summary_mask]);
	TransactionId oldest = SummaryOldest(summary);

	if (SummaryPage(summary) != pageno ||
		(TransactionIdIsValid(oldest) && !xid_before(bound, oldest)) ||
		!snapcache_enabled || *sc_suspended)
		return false;

	sc_count(COUNT_SUBTRANS_MAP_HITS);
	return true;
}
