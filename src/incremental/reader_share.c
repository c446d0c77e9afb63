/*-------------------------------------------------------------------------
 *
 * reader_share.c
 *	  Copies of a snapshot that share its arrays.
 *
 * Core copies a snapshot several times for each statement.  Our copies point
 * into the blocks of this backend's mirrors, and count as their users.  Their
 * arrays read like any others, and never move or change.
 *
 * A copy is known by its address.  Another library may make one more by
 * assigning the struct, and core may free that; it is no user, and lasts only
 * as long as its original, as on a stock server.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "incremental/reader_fill.h"
#include "incremental/reader_share.h"
#include "settings.h"
#include "snapshot_fields.h"

/* Further copies, as for many open cursors, are left to core. */
#define MAX_SHARERS 32

typedef struct Sharer
{
	Snapshot	copy;
	SnapshotBlocks blocks;
} Sharer;

static Sharer sharers[MAX_SHARERS];
static int	nsharers = 0;

/* Its function is set while it is registered. */
static MemoryContextCallback reset_callback;

static inline Sharer *
find_sharer(Snapshot copy)
{
	for (int i = nsharers - 1; i >= 0; i--)
	{
		if (sharers[i].copy == copy)
			return &sharers[i];
	}
	return NULL;
}

static inline void
remove_sharer(Sharer *sharer)
{
	sc_block_release(sharer->blocks.xip);
	sc_block_release(sharer->blocks.subxip);
	*sharer = sharers[--nsharers];
}

/* The end of a transaction disposes of copies without freeing them. */
static void
remove_all_sharers(void *arg)
{
	while (nsharers > 0)
		remove_sharer(&sharers[0]);
	reset_callback.func = NULL;
}

static inline TransactionId *
xids_of(XidBlock *block)
{
	return block != NULL ? block->xids : NULL;
}

static inline bool
find_blocks(Snapshot snapshot, SnapshotBlocks *blocks)
{
	const Sharer *sharer;

	if (!snapshot->copied)
		return sc_fill_find_blocks(snapshot, blocks);

	/* Another library may have given the copy arrays of its own. */
	sharer = find_sharer(snapshot);
	if (sharer == NULL || snapshot->xip != xids_of(sharer->blocks.xip) ||
		snapshot->subxip != xids_of(sharer->blocks.subxip))
		return false;

	*blocks = sharer->blocks;
	return true;
}

/*
 * SnapshotHooks.copy_snapshot
 */
Snapshot
sc_share_snapshot(Snapshot snapshot)
{
	SnapshotBlocks blocks;
	Snapshot	copy;

	/* A few xids are cheaper to copy. */
	if ((int) snapshot->xcnt + snapshot->subxcnt < snapcache_share_min_xids ||
		nsharers == MAX_SHARERS || !find_blocks(snapshot, &blocks))
		return NULL;

	copy = MemoryContextAlloc(TopTransactionContext, sizeof(SnapshotData));
	*copy = *snapshot;
	sc_snapshot_share_arrays(copy, xids_of(blocks.xip), xids_of(blocks.subxip));

	if (blocks.xip != NULL)
		blocks.xip->users++;
	if (blocks.subxip != NULL)
		blocks.subxip->users++;
	sharers[nsharers++] = (Sharer)
	{
		copy, blocks
	};

	if (reset_callback.func == NULL)
	{
		reset_callback.func = remove_all_sharers;
		MemoryContextRegisterResetCallback(TopTransactionContext, &reset_callback);
	}
	return copy;
}

/*
 * SnapshotHooks.free_snapshot
 */
void
sc_unshare_snapshot(Snapshot copy)
{
	Sharer	   *sharer = find_sharer(copy);

	if (sharer != NULL)
		remove_sharer(sharer);
}
