/*-------------------------------------------------------------------------
 *
 * tolls.c
 *	  What has happened to each table while a holder has lasted.
 *
 * Each look at the holders adds what dead_reads.c and the pruning workers have counted since the
 * last.  When a holder that was logged ends, its tolls are handed to a background worker in each
 * database, since only there can the tables be named and measured.
 *
 * Unless a function says otherwise, its caller holds sc_holders_lock exclusively.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "advice/dead_reads.h"
#include "advice/tolls.h"
#include "prune/launch.h"
#include "prune/tables.h"
#include "state.h"

#define HOLDERS_TRANCHE "SnapcacheHolders"
#define MAX_TOLLS 128

/* A table's toll is kept for so many of its oldest holders. */
#define MAX_HOLDERS_OF_TABLE 4

typedef struct Tolls
{
	TimestampTz launched;		/* zero unless a worker is on its way */
	Toll		tolls[MAX_TOLLS];
} Tolls;

LWLock	   *sc_holders_lock = NULL;

static Tolls *shared = NULL;

void
sc_tolls_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(Tolls));
	sc_request_named_lock(HOLDERS_TRANCHE);
}

void
sc_tolls_shmem_init(void)
{
	bool		found;

	sc_holders_lock = sc_named_lock(HOLDERS_TRANCHE);
	shared = ShmemInitStruct("snapcache tolls", sizeof(Tolls), &found);
	if (!found)
		memset(shared, 0, sizeof(Tolls));
}

static inline bool
is_open(const Toll *toll)
{
	return OidIsValid(toll->relid) && toll->ended == 0;
}

static inline bool
is_of_tenure(const Toll *toll, Tenure tenure)
{
	return is_open(toll) && toll->tenure.place == tenure.place && toll->tenure.since == tenure.since;
}

static inline double
weight_of(const Toll *toll)
{
	return OidIsValid(toll->relid) ? toll->pages + (double) toll->removed : -1;
}

/* Unless the holder has one for that table.  It displaces the lightest, if that is lighter. */
static void
open_toll(const Toll *added, Tenure tenure)
{
	Toll	   *lightest = shared->tolls;

	for (Toll *toll = shared->tolls; toll < shared->tolls + MAX_TOLLS; toll++)
	{
		if (is_of_tenure(toll, tenure) && toll->relid == added->relid && toll->database == added->database)
			return;
		if (weight_of(toll) < weight_of(lightest))
			lightest = toll;
	}

	if (weight_of(lightest) < weight_of(added))
	{
		*lightest = *added;
		lightest->tenure = tenure;
	}
}

static void
add_toll(const Toll *added, List *lasting)
{
	int			count = 0;
	ListCell   *cell;

	for (Toll *toll = shared->tolls; toll < shared->tolls + MAX_TOLLS; toll++)
	{
		if (!is_open(toll) || toll->relid != added->relid || toll->database != added->database)
			continue;
		toll->pages += added->pages;
		toll->worst_statement = Max(toll->worst_statement, added->worst_statement);
		toll->removed += added->removed;
	}

	foreach(cell, lasting)
	{
		const LastingHolder *holder = lfirst(cell);
		Tenure		tenure = {holder->holder->place, holder->since};

		if (!TransactionIdIsValid(sc_holds_tables_at(holder->holder, added->database)))
			continue;
		open_toll(added, tenure);
		if (++count == MAX_HOLDERS_OF_TABLE)
			break;
	}
}

static void
add_removals(Oid database, Oid relid, uint64 removed, void *lasting)
{
	Toll		added = {database, relid,.removed = removed};

	add_toll(&added, lasting);
}

/* Takes LastingHolders, the oldest first, and the time since the last call. */
void
sc_add_tolls(List *lasting, double seconds)
{
	ListCell   *cell;

	sc_take_removals(add_removals, lasting);
	foreach(cell, lasting != NIL ? sc_find_slowed_tables() : NIL)
	{
		const SlowedTable *table = lfirst(cell);
		Toll		added = {
			table->database, table->relid,.pages = table->pages_per_second * seconds,.worst_statement = table->pages_per_statement
		};

		add_toll(&added, lasting);
	}
}

/* Have a holder's tolls logged.  Returns their number. */
int
sc_close_tolls(Tenure tenure, const char *holder_name, TimestampTz now)
{
	int			count = 0;

	for (Toll *toll = shared->tolls; toll < shared->tolls + MAX_TOLLS; toll++)
	{
		if (!is_of_tenure(toll, tenure))
			continue;
		strlcpy(toll->holder_name, holder_name, sizeof(toll->holder_name));
		toll->ended = now;
		count++;
	}
	return count;
}

/* Drop the tolls of holders that have ended unlogged, and start one worker if any are due. */
void
sc_review_tolls(bool (*goes_on) (Tenure tenure), TimestampTz now)
{
	Oid			due = InvalidOid;

	for (Toll *toll = shared->tolls; toll < shared->tolls + MAX_TOLLS; toll++)
	{
		if (is_open(toll) && !goes_on(toll->tenure))
			toll->relid = InvalidOid;
		if (OidIsValid(toll->relid) && toll->ended != 0)
			due = toll->database;
	}

	if (OidIsValid(due) && llabs(now - shared->launched) > START_TIMEOUT_MS * INT64CONST(1000) &&
		sc_register_worker("snapcache aftermath", "snapcache_aftermath_main", due))
		shared->launched = now;
}

static int
compare_weights(const ListCell *a, const ListCell *b)
{
	return (weight_of(lfirst(a)) < weight_of(lfirst(b))) - (weight_of(lfirst(a)) > weight_of(lfirst(b)));
}

/* For that worker: copies of those that are due, the heaviest first.  This takes the lock. */
List *
sc_take_tolls(Oid database)
{
	List	   *due = NIL;

	LWLockAcquire(sc_holders_lock, LW_EXCLUSIVE);
	for (Toll *toll = shared->tolls; toll < shared->tolls + MAX_TOLLS; toll++)
	{
		if (!OidIsValid(toll->relid) || toll->ended == 0 || toll->database != database)
			continue;
		due = lappend(due, memcpy(palloc(sizeof(Toll)), toll, sizeof(Toll)));
		toll->relid = InvalidOid;
	}
	shared->launched = 0;
	LWLockRelease(sc_holders_lock);

	list_sort(due, compare_weights);
	return due;
}
