/*-------------------------------------------------------------------------
 *
 * rebuild.c
 *	  The strategy that has a reader scan, and share the result.
 *
 * Any change to the running xids makes the shared snapshot invalid.  The next
 * backend that needs a snapshot computes it as core would, and publishes it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/get_snapshot.h"
#include "rebuild/rebuild.h"
#include "rebuild/shared_arrays.h"
#include "snapshot_fields.h"

#define BUILD_TRANCHE "SnapcacheBuild"

/* Held by the one backend that may publish its scan */
static LWLock *build_lock = NULL;

static void
shmem_request(void)
{
	sc_arrays_shmem_request();
	sc_request_named_lock(BUILD_TRANCHE);
}

static void
shmem_init(void)
{
	sc_arrays_shmem_init();
	build_lock = sc_named_lock(BUILD_TRANCHE);
}

/*
 * SnapshotHooks.xid_event
 */
static void
invalidate(XidEvent event, TransactionId xid, int nsubxids, const TransactionId *subxids)
{
	SC_INJECTION_POINT("snapcache-reporting", NULL);

	sc_shared_invalidate();
	sc_count_event(event);
}

/* sc_arrays_copy() has done the rest. */
static inline bool
complete(Snapshot snapshot, const SharedContents *seen, uint64 version)
{
	sc_snapshot_set_version(snapshot, version);
	return true;
}

/* Scan, and publish the result unless another backend is about to. */
static pg_noinline Source
fall_back(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin)
{
	Source		source;
	bool		builder;

	if (!snapcache_single_flight)
		builder = LWLockConditionalAcquire(build_lock, LW_EXCLUSIVE);
	else if (LWLockAcquireOrWait(build_lock, LW_EXCLUSIVE))
		builder = true;
	else
	{
		/*
		 * What we waited for may be out of date already.  Don't wait again,
		 * or a stream of commits could starve us.
		 */
		sc_count(COUNT_WAITS);
		source = sc_try_lock_free(&sc_rebuild_strategy, snapshot, horizon, set_xmin);
		if (source != SOURCE_NONE)
			return source;
		builder = LWLockConditionalAcquire(build_lock, LW_EXCLUSIVE);
	}

	if (!builder)
		return sc_get_snapshot_locked(&sc_rebuild_strategy, snapshot, horizon, set_xmin, NULL);

	SC_INJECTION_POINT("snapcache-building", NULL);
	source = sc_get_snapshot_locked(&sc_rebuild_strategy, snapshot, horizon, set_xmin, sc_arrays_publish);
	LWLockRelease(build_lock);

	return source;
}

/*
 * Another backend's scan does not tell whose transaction has overflowed.  If it
 * is only ours, core's snapshot would not read pg_subtrans, and that can fail.
 */
static inline bool
overflow_may_be_mine(Snapshot snapshot)
{
	return unlikely(MyProc->subxidStatus.overflowed) && snapshot->suboverflowed;
}

static pg_attribute_hot bool
get_snapshot(Snapshot snapshot)
{
	return sc_get_snapshot(&sc_rebuild_strategy, snapshot);
}

static pg_attribute_hot void
xact_callback(XactEvent event, void *arg)
{
	sc_verify_at_xact_event();
}

static SharedSummary
summarize(void)
{
	SharedSummary summary;

	LWLockAcquire(build_lock, LW_SHARED);
	summary = sc_shared_summarize();
	LWLockRelease(build_lock);

	return summary;
}

const Strategy sc_rebuild_strategy = {
	.hooks = {
		.get_snapshot = get_snapshot,
		.xid_event = invalidate,
		.settle_xmin = sc_settle_xmin,
	},
	.shmem_request = shmem_request,
	.shmem_init = shmem_init,
	.xact_callback = xact_callback,
	.summarize = summarize,
	.copy_xids = sc_arrays_copy,
	.complete = complete,
	.fall_back = fall_back,
	.is_unsuitable = overflow_may_be_mine,
};
