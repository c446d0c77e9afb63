/*-------------------------------------------------------------------------
 *
 * changed_pages.c
 *	  How backends tell the workers which pages they have changed.
 *
 * This is a hash set with no lock.  It only says where to look, so an entry that is
 * lost, repeated or outdated costs nothing but time.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "prune/changed_pages.h"

/* A bucket is 64 bytes. */
#define BUCKET_SIZE	8
#define NUM_BUCKETS	2048

typedef struct ChangedPages
{
	/* One more than the table's index, then the block; zero if unused */
	pg_atomic_uint64 pages[NUM_BUCKETS][BUCKET_SIZE];

	/* Set for a bucket after an addition, so that a worker can skip the rest */
	pg_atomic_uint32 used[NUM_BUCKETS / 32];
} ChangedPages;

static ChangedPages *changed = NULL;

void
sc_changes_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(ChangedPages));
}

void
sc_changes_shmem_init(void)
{
	bool		found;

	changed = ShmemInitStruct("snapcache changed pages", sizeof(ChangedPages), &found);
	if (found)
		return;

	for (int i = 0; i < NUM_BUCKETS; i++)
	{
		for (int j = 0; j < BUCKET_SIZE; j++)
			pg_atomic_init_u64(&changed->pages[i][j], 0);
		pg_atomic_init_u32(&changed->used[i / 32], 0);
	}
}

static inline void
mark_used(uint32 bucket)
{
	pg_atomic_fetch_or_u32(&changed->used[bucket / 32], 1U << bucket % 32);
}

/* Called after a row on the page has been updated or deleted */
void
sc_note_page(PrunedTable *table, BlockNumber block)
{
	uint32		number = table - sc_pruned_tables + 1;
	uint64		page = (uint64) number << 32 | block;
	uint32		bucket = (murmurhash32(number) + block) % NUM_BUCKETS;

	for (int i = 0; i < BUCKET_SIZE; i++)
	{
		uint64		seen = pg_atomic_read_u64(&changed->pages[bucket][i]);

		if (seen == page)
			return;
		if (seen == 0 && pg_atomic_compare_exchange_u64(&changed->pages[bucket][i], &seen, page))
		{
			mark_used(bucket);
			return;
		}
	}
	table->unnoted = true;
}

static int
take_from_bucket(uint32 bucket, void (*take) (PrunedTable *table, BlockNumber block))
{
	int			count = 0;

	for (int i = 0; i < BUCKET_SIZE; i++)
	{
		uint64		page = pg_atomic_read_u64(&changed->pages[bucket][i]);
		PrunedTable *table;

		if (page == 0)
			continue;

		/* Anybody clears away what is left of a table that has gone. */
		table = &sc_pruned_tables[(page >> 32) - 1];
		if (table->database != MyDatabaseId && OidIsValid(table->database))
			mark_used(bucket);
		else if (pg_atomic_compare_exchange_u64(&changed->pages[bucket][i], &page, 0) &&
				 table->database == MyDatabaseId)
		{
			take(table, (BlockNumber) page);
			count++;
		}
	}
	return count;
}

/* Remove our database's pages, and return how many there were. */
int
sc_take_pages(void (*take) (PrunedTable *table, BlockNumber block))
{
	int			count = 0;

	for (int i = 0; i < NUM_BUCKETS / 32; i++)
	{
		uint32		used = pg_atomic_read_u32(&changed->used[i]);

		if (used != 0)
			used = pg_atomic_exchange_u32(&changed->used[i], 0);
		for (; used != 0; used &= used - 1)
			count += take_from_bucket(32 * i + pg_rightmost_one_pos32(used), take);
	}
	return count;
}
