/*-------------------------------------------------------------------------
 *
 * xid_hidden.c
 *	  Running xids that snapshots leave out.
 *
 * A lazy VACUUM's xid is in no snapshot, yet it is in progress.  There are few
 * such xids, so they are kept in a plain array.  It changes under exclusive
 * ProcArrayLock while the shared snapshot's version is special, as the shared
 * snapshot does.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "cache/suspend.h"
#include "incremental/xid_hidden.h"

typedef struct HiddenXids
{
	int			count;
	TransactionId xids[FLEXIBLE_ARRAY_MEMBER];
} HiddenXids;

static HiddenXids *hidden = NULL;

static Size
hidden_shmem_size(void)
{
	return add_size(offsetof(HiddenXids, xids),
					mul_size(snapcache_max_xids(), sizeof(TransactionId)));
}

void
sc_hidden_shmem_request(void)
{
	RequestAddinShmemSpace(hidden_shmem_size());
}

void
sc_hidden_shmem_init(void)
{
	bool		found;

	hidden = ShmemInitStruct("snapcache hidden xids", hidden_shmem_size(), &found);
	if (!found)
		hidden->count = 0;
}

void
sc_hidden_add(SharedContents *draft, TransactionId xid)
{
	if (hidden->count == snapcache_max_xids())
	{
		sc_suspend_from_hook("More transactions seem to be running than the server has room for.");
		return;
	}

	sc_shared_begin_update();
	hidden->xids[hidden->count++] = xid;
	draft->any_hidden = true;
}

/* Does nothing if xid is not among them. */
void
sc_hidden_remove(SharedContents *draft, TransactionId xid)
{
	sc_shared_begin_update();
	hidden->count = xids_remove(hidden->xids, hidden->count, xid);
	if (hidden->count == 0)
		draft->any_hidden = draft->hidden_subxids = false;
}

/* Without the lock, the answer holds only if the version stays the same. */
bool
sc_is_hidden(TransactionId xid)
{
	return xids_find(hidden->xids, *(volatile int *) &hidden->count, xid) >= 0;
}
