/*-------------------------------------------------------------------------
 *
 * changed_tables.c
 *	  The tables to be pruned that have changes of which no worker was told.
 *
 * Most of the time nothing is old and no worker runs, so nobody empties this set.  It is
 * a cache with no lock, in which a newcomer displaces the table that changed longest ago.
 * That one is swept when it changes again.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "common/hashfn.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "compat.h"
#include "prune/changed_tables.h"
#include "settings.h"

#define BUCKET_SIZE 8

/* The xids are rounded up, so that most statements write nothing here. */
#define XID_ROUNDING 0xFF

typedef struct Bucket
{
	pg_atomic_uint64 tables[BUCKET_SIZE];	/* database, then table; or zero */
	pg_atomic_uint32 changed_before[BUCKET_SIZE];
} Bucket;

static Bucket *buckets = NULL;

/* With a third in use, a bucket is seldom full. */
static inline uint32
num_buckets(void)
{
	return Max(snapcache_prune_max_tables, 1024) * 3 / BUCKET_SIZE;
}

void
sc_changed_tables_shmem_request(void)
{
	RequestAddinShmemSpace(num_buckets() * sizeof(Bucket));
}

void
sc_changed_tables_shmem_init(void)
{
	bool		found;

	buckets = ShmemInitStruct("snapcache changed tables", num_buckets() * sizeof(Bucket), &found);
	for (uint32 i = 0; !found && i < num_buckets() * BUCKET_SIZE; i++)
	{
		pg_atomic_init_u64(&buckets[i / BUCKET_SIZE].tables[i % BUCKET_SIZE], 0);
		pg_atomic_init_u32(&buckets[i / BUCKET_SIZE].changed_before[i % BUCKET_SIZE], 0);
	}
}

static pg_noinline void
add_table(Bucket *bucket, uint64 table, TransactionId present)
{
	int			place = 0;
	uint32		greatest_age = 0;

	for (int i = 0; i < BUCKET_SIZE; i++)
	{
		uint32		age = pg_atomic_read_u64(&bucket->tables[i]) == 0 ? PG_UINT32_MAX :
			present - pg_atomic_read_u32(&bucket->changed_before[i]);

		if (age > greatest_age)
		{
			greatest_age = age;
			place = i;
		}
	}
	pg_atomic_write_u32(&bucket->changed_before[place], present);

	/* This pairs with the barrier in sc_take_tables(). */
	(void) pg_atomic_exchange_u64(&bucket->tables[place], table);
}

/* Have a table swept, if it turns out that an older transaction is being passed. */
void
sc_note_table(PrunedDatabase *database, Oid relid)
{
	uint64		table = (uint64) database->oid << 32 | relid;
	Bucket	   *bucket = &buckets[murmurhash32(relid + murmurhash32(database->oid)) % num_buckets()];

	/* The lower half can be read without XidGenLock. */
	TransactionId present = XidFromFullTransactionId(TransamVariables->nextXid) | XID_ROUNDING;

	for (int i = 0; i < BUCKET_SIZE; i++)
	{
		if (pg_atomic_read_u64(&bucket->tables[i]) != table)
			continue;
		if (pg_atomic_read_u32(&bucket->changed_before[i]) != present)
			pg_atomic_write_u32(&bucket->changed_before[i], present);
		return;
	}

	add_table(bucket, table, present);
	database->unnoted = true;
}

/* Remove a database's tables.  Their xids may lie a little in the future. */
void
sc_take_tables(PrunedDatabase *database, void (*take) (Oid relid, TransactionId changed_before))
{
	database->unnoted = false;
	pg_memory_barrier();

	for (uint32 i = 0; i < num_buckets() * BUCKET_SIZE; i++)
	{
		Bucket	   *bucket = &buckets[i / BUCKET_SIZE];
		uint64		table = pg_atomic_read_u64(&bucket->tables[i % BUCKET_SIZE]);

		if (table >> 32 == database->oid && pg_atomic_compare_exchange_u64(&bucket->tables[i % BUCKET_SIZE], &table, 0))
			take((Oid) table, pg_atomic_read_u32(&bucket->changed_before[i % BUCKET_SIZE]));
	}
}
