/*-------------------------------------------------------------------------
 *
 * changed_pages.c
 *	  How backends tell a worker which pages they have changed.
 *
 * Each worker has a hash set with no lock.  It only says where to look, so an entry that
 * is lost, repeated or meant for an earlier worker costs nothing but time.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "port/pg_bitutils.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "prune/changed_pages.h"
#include "settings.h"

/* A bucket is 64 bytes. */
#define BUCKET_SIZE	8
#define NUM_BUCKETS	1024

typedef struct ChangedPages
{
	/* The table's OID, then the block; zero if unused */
	pg_atomic_uint64 pages[NUM_BUCKETS][BUCKET_SIZE];

	/* Set for a bucket after an addition, so that a worker can skip the rest */
	pg_atomic_uint32 used[NUM_BUCKETS / 32];
} ChangedPages;

static ChangedPages *sets = NULL;

/* Whatever snapcache.prune_max_workers is set to */
int
sc_max_prune_workers(void)
{
	return Min(Max(max_worker_processes, 1), MAX_PRUNE_WORKERS);
}

void
sc_changed_pages_shmem_request(void)
{
	RequestAddinShmemSpace(sc_max_prune_workers() * sizeof(ChangedPages));
}

void
sc_changed_pages_shmem_init(void)
{
	bool		found;

	sets = ShmemInitStruct("snapcache changed pages", sc_max_prune_workers() * sizeof(ChangedPages), &found);
	for (ChangedPages *set = sets; !found && set < sets + sc_max_prune_workers(); set++)
	{
		for (int i = 0; i < NUM_BUCKETS; i++)
		{
			for (int j = 0; j < BUCKET_SIZE; j++)
				pg_atomic_init_u64(&set->pages[i][j], 0);
			pg_atomic_init_u32(&set->used[i / 32], 0);
		}
	}
}

/* Called after a row on the page has been changed.  Returns false if there is no room. */
bool
sc_note_page(int worker, PageKey key)
{
	ChangedPages *set = &sets[worker];
	uint64		page = (uint64) key.relid << 32 | key.block;
	uint32		bucket = (murmurhash32(key.relid) + key.block) % NUM_BUCKETS;

	for (int i = 0; i < BUCKET_SIZE; i++)
	{
		uint64		seen = pg_atomic_read_u64(&set->pages[bucket][i]);

		if (seen == page)
			return true;
		if (seen == 0 && pg_atomic_compare_exchange_u64(&set->pages[bucket][i], &seen, page))
		{
			pg_atomic_fetch_or_u32(&set->used[bucket / 32], 1U << bucket % 32);
			return true;
		}
	}
	return false;
}

/* Empty a worker's set. */
void
sc_take_pages(int worker, void (*take) (PageKey key))
{
	ChangedPages *set = &sets[worker];

	for (int i = 0; i < NUM_BUCKETS / 32; i++)
	{
		uint32		used = pg_atomic_read_u32(&set->used[i]);

		if (used != 0)
			used = pg_atomic_exchange_u32(&set->used[i], 0);
		for (; used != 0; used &= used - 1)
		{
			pg_atomic_uint64 *bucket = set->pages[32 * i + pg_rightmost_one_pos32(used)];

			for (int j = 0; j < BUCKET_SIZE; j++)
			{
				uint64		page = pg_atomic_read_u64(&bucket[j]) != 0 ? pg_atomic_exchange_u64(&bucket[j], 0) : 0;
				PageKey		key = {(Oid) (page >> 32), (BlockNumber) page};

				if (page != 0)
					take(key);
			}
		}
	}
}
