/*-------------------------------------------------------------------------
 *
 * overflow_counts.c
 *	  Transactions that have overflowed, counted by application and role.
 *
 * Many short ones keep snapshots overflowed just as one long one does, but none
 * of them lasts long enough to be logged, or to be found in a view.
 *
 * An application can have any number of names, so the table is of fixed size.
 * When it is full, a newcomer takes the place of the entry with the least
 * weight, and inherits that weight but not its figures.  So no figure is too
 * high, and whoever has more than 1 / MAX_ENTRIES of all the overflowed time has
 * an entry.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "advice/overflow_counts.h"
#include "state.h"

#define COUNTS_TRANCHE "SnapcacheOverflows"
#define MAX_ENTRIES 64

typedef struct CountEntry
{
	OverflowCount count;
	int64		weight;			/* count.usecs, and what was inherited */
} CountEntry;

typedef struct CountTable
{
	int			used;
	CountEntry	entries[MAX_ENTRIES];
} CountTable;

static CountTable *counts = NULL;
static LWLock *counts_lock = NULL;

void
sc_overflow_counts_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(CountTable));
	sc_request_named_lock(COUNTS_TRANCHE);
}

void
sc_overflow_counts_shmem_init(void)
{
	bool		found;

	counts = ShmemInitStruct("snapcache overflow counts", sizeof(CountTable), &found);
	counts_lock = sc_named_lock(COUNTS_TRANCHE);
	if (!found)
		counts->used = 0;
}

/* Caller holds the lock exclusively. */
static CountEntry *
find_or_add(const char *application, Oid role)
{
	CountEntry *place = counts->entries;

	for (CountEntry *entry = counts->entries; entry < counts->entries + counts->used; entry++)
	{
		if (entry->count.role == role && strcmp(entry->count.application, application) == 0)
			return entry;
		if (entry->weight < place->weight)
			place = entry;
	}

	if (counts->used < MAX_ENTRIES)
	{
		place = &counts->entries[counts->used++];
		place->weight = 0;
	}
	memset(&place->count, 0, sizeof(OverflowCount));
	place->count.role = role;
	strlcpy(place->count.application, application, NAMEDATALEN);
	return place;
}

/*
 * Our own transaction has ended, or has been prepared.  This raises no error.
 */
void
sc_count_overflow(const char *application, int subxids, TimestampTz since)
{
	TimestampTz now = GetCurrentTimestamp();
	int64		usecs = Max(now - since, 1);
	CountEntry *entry;

	LWLockAcquire(counts_lock, LW_EXCLUSIVE);
	entry = find_or_add(application, MyProc->roleId);
	entry->weight += usecs;
	entry->count.usecs += usecs;
	entry->count.transactions++;
	entry->count.most_subxids = Max(entry->count.most_subxids, subxids);
	entry->count.last_ended = now;
	LWLockRelease(counts_lock);
}

/*
 * All entries, whoever's they are
 */
OverflowCount *
sc_list_overflow_counts(int *count)
{
	OverflowCount *list = palloc(MAX_ENTRIES * sizeof(OverflowCount));

	LWLockAcquire(counts_lock, LW_SHARED);
	*count = counts->used;
	for (int i = 0; i < counts->used; i++)
		list[i] = counts->entries[i].count;
	LWLockRelease(counts_lock);

	return list;
}

void
sc_overflow_counts_reset(void)
{
	LWLockAcquire(counts_lock, LW_EXCLUSIVE);
	counts->used = 0;
	LWLockRelease(counts_lock);
}
