/*-------------------------------------------------------------------------
 *
 * heat.c
 *	  Which tables are hot enough to be pruned without being listed.
 *
 * Pruning pays where versions die that were written after an old transaction began.  So while
 * there is one, backends look at some of the versions that they update or delete.  A young one
 * warms its table, an older one cools it, and so does time.
 *
 * The heat is kept in a cache with no lock, in which tables that seldom change displace each
 * other before any gets hot.  It only says where to look, so a race costs nothing but time.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/heapam.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "prng.h"
#include "prune/eligible.h"
#include "prune/heat.h"
#include "settings.h"
#include "wide_xid.h"

#define BUCKET_SIZE 4

/* What a version's death adds.  A few hot rows must show among many others that change. */
#define HEAT_OF_OLD (-1)
#define HEAT_OF_YOUNG 4
#define HEAT_OF_SHORT_LIVED 16
#define SHORT_LIFE_XIDS 1024

/* A table that gets hot goes at once to so many times the threshold, and no further. */
#define MAX_HEAT_FACTOR 4

#define HALF_LIFE_USECS USECS_PER_MINUTE

/* Of a table that is cold or hot, one version in so many is looked at. */
#define SAMPLE_INTERVAL 8

/* A standby's feedback is young for a moment each time that it is sent. */
#define LINGER_MS 15000

typedef struct Spot
{
	pg_atomic_uint64 table;		/* database, then table */
	pg_atomic_uint32 heat;		/* zero if the spot is free */
	pg_atomic_uint32 period;	/* of HALF_LIFE_USECS, in which it had that */
} Spot;

typedef struct Heat
{
	pg_atomic_uint64 last_old;	/* when something last was, as a TimestampTz */
	pg_atomic_uint32 young_from;	/* invalid while heat is not measured */
	Spot		spots[FLEXIBLE_ARRAY_MEMBER];
} Heat;

static Heat *shared = NULL;

static inline uint32
num_spots(void)
{
	return Max(snapcache_prune_max_tables, 1024) / BUCKET_SIZE * BUCKET_SIZE;
}

static Size
shmem_size(void)
{
	return add_size(offsetof(Heat, spots), mul_size(num_spots(), sizeof(Spot)));
}

void
sc_heat_shmem_request(void)
{
	RequestAddinShmemSpace(shmem_size());
}

void
sc_heat_shmem_init(void)
{
	bool		found;

	shared = ShmemInitStruct("snapcache heat", shmem_size(), &found);
	if (found)
		return;

	pg_atomic_init_u64(&shared->last_old, 0);
	pg_atomic_init_u32(&shared->young_from, InvalidTransactionId);
	for (Spot *spot = shared->spots; spot < shared->spots + num_spots(); spot++)
	{
		pg_atomic_init_u64(&spot->table, 0);
		pg_atomic_init_u32(&spot->heat, 0);
		pg_atomic_init_u32(&spot->period, 0);
	}
}

pg_attribute_hot bool
sc_heat_is_measured(void)
{
	return TransactionIdIsValid(pg_atomic_read_u32(&shared->young_from));
}

/* Called a few times a second, with the xid of the oldest holder that has lasted, if any */
void
sc_measure_heat_from(TransactionId oldest, TimestampTz now)
{
	if (TransactionIdIsValid(oldest))
	{
		pg_atomic_write_u64(&shared->last_old, (uint64) now);
		pg_atomic_write_u32(&shared->young_from, oldest);
	}
	else if (sc_heat_is_measured() &&
			 llabs(now - (TimestampTz) pg_atomic_read_u64(&shared->last_old)) > LINGER_MS * INT64CONST(1000))
	{
		/* Beside the next holder, each table must get hot anew to be swept. */
		pg_atomic_write_u32(&shared->young_from, InvalidTransactionId);
		for (Spot *spot = shared->spots; spot < shared->spots + num_spots(); spot++)
			pg_atomic_write_u32(&spot->heat, 0);
	}
}

/* All must agree on this, also a procedure whose statement began long ago. */
static inline uint32
this_period(void)
{
	return (uint32) (pg_atomic_read_u64(&shared->last_old) / HALF_LIFE_USECS);
}

/* If the clock has been set back, the spot's period is ahead. */
static inline int
heat_of(Spot *spot)
{
	int32		periods = (int32) (this_period() - pg_atomic_read_u32(&spot->period));

	return (int) (pg_atomic_read_u32(&spot->heat) >> Min(Max(periods, 0), 31));
}

static inline void
set_heat(Spot *spot, int heat)
{
	pg_atomic_write_u32(&spot->period, this_period());
	pg_atomic_write_u32(&spot->heat, Max(heat, 0));
}

static inline uint64
key_of(Oid relid)
{
	return (uint64) MyDatabaseId << 32 | relid;
}

static inline Spot *
bucket_of(Oid relid)
{
	return &shared->spots[murmurhash32(relid + murmurhash32(MyDatabaseId)) % (num_spots() / BUCKET_SIZE) * (Size) BUCKET_SIZE];
}

/* Returns NULL if the table has no heat. */
static Spot *
find_spot(Oid relid)
{
	Spot	   *bucket = bucket_of(relid);

	for (Spot *spot = bucket; spot < bucket + BUCKET_SIZE; spot++)
	{
		if (pg_atomic_read_u64(&spot->table) == key_of(relid) && heat_of(spot) > 0)
			return spot;
	}
	return NULL;
}

/* A newcomer cools the coolest, and takes its place when nothing is left of that. */
static void
add_spot(Oid relid, int heat)
{
	Spot	   *bucket = bucket_of(relid);
	Spot	   *coolest = bucket;
	int			rest;

	for (Spot *spot = bucket + 1; spot < bucket + BUCKET_SIZE; spot++)
	{
		if (heat_of(spot) < heat_of(coolest))
			coolest = spot;
	}

	rest = heat_of(coolest) - heat;
	set_heat(coolest, rest > 0 ? rest : heat);
	if (rest <= 0)
		pg_atomic_write_u64(&coolest->table, key_of(relid));
}

bool
sc_is_hot(Oid relid)
{
	Spot	   *spot;

	if (!sc_heat_is_measured())
		return false;
	spot = find_spot(relid);
	return (spot != NULL ? heat_of(spot) : 0) >= snapcache_prune_min_heat;
}

static int
heat_of_version(Relation table, ItemPointer tid)
{
	HeapTupleData tuple = {.t_self = *tid};
	uint64		next = sc_next_wide_xid();
	uint64		inserter;
	Buffer		buffer;

	if (sc_why_unfit(table) != NULL || !heap_fetch(table, SnapshotAny, &tuple, &buffer, false))
		return 0;
	inserter = sc_widen_xid(next, HeapTupleHeaderGetXmin(tuple.t_data));
	ReleaseBuffer(buffer);

	if (inserter < sc_widen_xid(next, pg_atomic_read_u32(&shared->young_from)))
		return HEAT_OF_OLD;
	return next - inserter < SHORT_LIFE_XIDS ? HEAT_OF_SHORT_LIVED : HEAT_OF_YOUNG;
}

/* For a version that has just been updated or deleted.  Returns true if that has made the table hot. */
bool
sc_count_death(Relation table, ItemPointer tid)
{
	Spot	   *spot = find_spot(RelationGetRelid(table));
	int			most = MAX_HEAT_FACTOR * snapcache_prune_min_heat;
	int			heat = spot != NULL ? heat_of(spot) : 0;
	bool		was_hot = heat >= snapcache_prune_min_heat;
	bool		gets_hot;

	if ((spot == NULL || was_hot) && pg_prng_uint32(sc_prng()) % SAMPLE_INTERVAL != 0)
		return false;

	heat += heat_of_version(table, tid);
	gets_hot = spot != NULL && !was_hot && heat >= snapcache_prune_min_heat;
	if (spot != NULL)
		set_heat(spot, gets_hot ? most : Min(heat, most));
	else if (heat > 0)
		add_spot(RelationGetRelid(table), heat);
	return gets_hot;
}

/* The OIDs of those in this database.  Some may have been dropped. */
List *
sc_hot_tables(void)
{
	List	   *tables = NIL;

	for (Spot *spot = shared->spots; spot < shared->spots + num_spots(); spot++)
	{
		uint64		key = pg_atomic_read_u64(&spot->table);

		if (key >> 32 == MyDatabaseId && sc_is_hot((Oid) key))
			tables = lappend_oid(tables, (Oid) key);
	}
	return tables;
}
