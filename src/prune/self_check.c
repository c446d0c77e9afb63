/*-------------------------------------------------------------------------
 *
 * self_check.c
 *	  Testing a sample of what was removed against real snapshots.
 *
 * Before a worker removes versions, it notes the one of each round that was inserted first.
 * A backend that has been passed asks core whether its snapshot sees any of those.  That
 * shares nothing with the survey or the cutoff, and so can find a fault in either.
 *
 * The sample has the latest such versions, and those that have lived longest.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "prune/self_check.h"
#include "quote.h"
#include "wide_xid.h"

#define SAMPLE_TRANCHE "SnapcachePruneSample"

#define NUM_LATEST 64
#define NUM_LONGEST 64

typedef struct RemovalSample
{
	pg_atomic_uint64 changes;	/* these two are used without the lock */
	pg_atomic_uint64 checks;
	uint32		rounds;
	Removal		removals[NUM_LATEST + NUM_LONGEST];
} RemovalSample;

static LWLock *sample_lock = NULL;
static RemovalSample *sample = NULL;

/* A worker's choice in this round, and where it is among the latest */
static Removal of_round;
static int	place_of_round;

void
sc_self_check_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(RemovalSample));
	sc_request_named_lock(SAMPLE_TRANCHE);
}

void
sc_self_check_shmem_init(void)
{
	bool		found;

	sample_lock = sc_named_lock(SAMPLE_TRANCHE);
	sample = ShmemInitStruct("snapcache removed versions", sizeof(RemovalSample), &found);
	if (found)
		return;

	memset(sample, 0, sizeof(RemovalSample));
	pg_atomic_init_u64(&sample->changes, 0);
	pg_atomic_init_u64(&sample->checks, 0);
}

/* In xids.  An updater can have the earlier one. */
static inline int64
lifetime(const Removal *removal)
{
	return (int64) (removal->updater - removal->inserter);
}

/* Caller holds the lock exclusively. */
static void
keep_if_long(const Removal *removal, uint64 oldest)
{
	Removal    *shortest = &sample->removals[NUM_LATEST];

	for (Removal *other = shortest; other < sample->removals + lengthof(sample->removals); other++)
	{
		if (other->updater < oldest)
		{
			*other = *removal;
			return;
		}
		if (lifetime(other) < lifetime(shortest))
			shortest = other;
	}
	if (lifetime(removal) > lifetime(shortest))
		*shortest = *removal;
}

/* Called before the version goes.  No snapshot here has an xmin before "oldest". */
void
sc_sample_removal(const Removal *removal, uint64 oldest)
{
	if (of_round.updater != 0 && removal->inserter >= of_round.inserter)
		return;

	LWLockAcquire(sample_lock, LW_EXCLUSIVE);
	if (of_round.updater == 0)
		place_of_round = (int) (sample->rounds++ % NUM_LATEST);
	sample->removals[place_of_round] = of_round = *removal;
	keep_if_long(removal, oldest);
	pg_atomic_fetch_add_u64(&sample->changes, 1);
	LWLockRelease(sample_lock);
}

/* Called at the end of a round */
void
sc_end_sample(void)
{
	of_round.updater = 0;
}

/* For an xid that has committed, however long ago */
static bool
sees_commit(Snapshot snapshot, uint64 xmin, uint64 xid)
{
	return xid < xmin || !XidInMVCCSnapshot((TransactionId) xid, snapshot);
}

static void
fail(const Removal *removal, Snapshot snapshot)
{
	char	   *name;

	pg_atomic_fetch_add_u32(&sc_backend_events->mismatches, 1);
	name = get_rel_name(removal->relid);
	name = name != NULL ? sc_quote_name(name) : psprintf("with OID %u", removal->relid);

	/* An exception handler could keep the error from the log. */
	ereport(LOG_SERVER_ONLY,
			(errcode(ERRCODE_INTERNAL_ERROR),
			 errmsg("snapcache has suspended pruning, because it removed a row version that a snapshot sees"),
			 errdetail("The version was in table %s, with xmin %u and xmax %u. The snapshot has xmin %u and xmax %u.",
					   name, (TransactionId) removal->inserter, (TransactionId) removal->updater,
					   snapshot->xmin, snapshot->xmax),
			 errhint("Please report this. Pruning resumes when the server is restarted.")));
	ereport(ERROR,
			(errcode(ERRCODE_INTERNAL_ERROR),
			 errmsg("pruning has removed a row version that this snapshot sees"),
			 errdetail("Rows of table %s may be missing from what this transaction has read.", name),
			 errhint("Run the transaction again. Pruning has been suspended.")));
}

/* Raises an error if the snapshot sees a version in the sample. */
void
sc_check_removals(Snapshot snapshot)
{
	static uint64 last_changes = 0;
	static TransactionId last_xmax = InvalidTransactionId;
	uint64		changes = pg_atomic_read_u64(&sample->changes);
	Removal		removals[lengthof(sample->removals)];
	uint64		xmin;

	if (snapshot == InvalidSnapshot || snapshot->snapshot_type != SNAPSHOT_MVCC)
		return;

	/* A function may run a query for each row. */
	if (changes == last_changes && snapshot->xmax == last_xmax)
		return;

	LWLockAcquire(sample_lock, LW_SHARED);
	memcpy(removals, sample->removals, sizeof(removals));
	LWLockRelease(sample_lock);

	xmin = sc_widen_xid(sc_next_wide_xid(), snapshot->xmin);
	for (const Removal *removal = removals; removal < removals + lengthof(removals); removal++)
	{
		if (removal->database == MyDatabaseId && !sees_commit(snapshot, xmin, removal->updater) &&
			sees_commit(snapshot, xmin, removal->inserter))
			fail(removal, snapshot);
	}

	last_changes = changes;
	last_xmax = snapshot->xmax;
	pg_atomic_fetch_add_u64(&sample->checks, 1);
}

int64
sc_count_checks(void)
{
	return (int64) pg_atomic_read_u64(&sample->checks);
}
