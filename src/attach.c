/*-------------------------------------------------------------------------
 *
 * attach.c
 *	  Attaching the cache to a server that has the hooks.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"

#include "attach.h"
#include "cache/serve.h"
#include "cache/shared_snapshot.h"
#include "cache/subtrans_map.h"
#include "cache/tentative_xmin.h"
#include "cache/verify.h"
#include "incremental/horizon_oldest_xmin.h"
#include "incremental/horizon_skip_idle.h"
#include "incremental/in_progress_verify.h"
#include "incremental/incremental.h"
#include "incremental/reader_share.h"
#include "incremental/xid_hidden.h"
#include "incremental/xid_queue.h"
#include "rebuild/rebuild.h"
#include "settings.h"

/* Core calls each callback twice for every transaction, so we have just one. */
static void
xact_callback(XactEvent event, void *arg)
{
	if (unlikely(sc_check_is_postponed))
		sc_verify_postponed();
	if (unlikely(TransactionIdIsValid(sc_suspect)))
		sc_examine_suspect();

	if (event == XACT_EVENT_ABORT)
		sc_awake_note_abort();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		sc_queue_after_transaction();
}

/*
 * Install our hooks if the server lets us.  If it doesn't, say why and carry
 * on: a package update that restores the stock binary must not keep a
 * database from starting.
 */
void
sc_cache_attach(void)
{
	const SnapshotHookAPI *api = *find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);
	SnapshotHooks hooks = {
		.get_snapshot = sc_serve_snapshot,
		.xid_event = sc_event_invalidate,
		.settle_xmin = sc_settle_xmin,
	};
	const char *cause;
	const char *remedy;

	if (snapcache_strategy == STRATEGY_INCREMENTAL)
	{
		hooks.xid_assigned = sc_queue_announce;
		hooks.xid_event = sc_event_apply;
		hooks.subtrans_page_zeroed = sc_map_zero_page;
		hooks.subtrans_parent_set = sc_map_set_parent;
		hooks.subtrans_topmost = sc_map_topmost;
		hooks.subtrans_rules_out = sc_map_rules_out;
		hooks.settle_xmin = sc_settle_and_note_holder;
		hooks.xid_in_progress = sc_answer_in_progress;
		hooks.copy_snapshot = sc_share_snapshot;
		hooks.free_snapshot = sc_unshare_snapshot;
		hooks.transaction_started = sc_awake_note_start;
		hooks.count_idle_procs = sc_count_asleep;
		hooks.xid_is_held_back = sc_is_held_back;
	}

	if (api == NULL)
	{
		cause = "this server was built without the snapshot hooks";
		remedy = SC_HAS_PATCHES ?
			"To use the cache, run a server that was built with the patches that come with snapcache. \"snapcache.resolve_overflow\" works without them." :
			"The cache is not available for PostgreSQL " PG_MAJORVERSION ", but \"snapcache.resolve_overflow\" is.";
	}
	else if (api->version != SNAPSHOT_HOOK_VERSION)
	{
		cause = psprintf("this server has version %d of the snapshot hooks, not version %d",
						 api->version, SNAPSHOT_HOOK_VERSION);
		remedy = api->version < SNAPSHOT_HOOK_VERSION ?
			"To use the cache, rebuild the server with the patches that come with this release of snapcache." :
			"To use the cache, install the release of snapcache that the server's patches came from.";
	}
	else if (!api->install(&hooks))
	{
		cause = "another library has taken the snapshot hooks";
		remedy = "To use the cache, remove that library from \"shared_preload_libraries\".";
	}
	else
	{
		snapcache_core = api;
		RegisterXactCallback(xact_callback, NULL);
		if (snapcache_strategy == STRATEGY_INCREMENTAL)
			sc_queue_register_callback();
		return;
	}

	if (IsUnderPostmaster)
		return;
	if (!snapcache_enabled || !snapcache_resolve_overflow)
		ereport(WARNING,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snapcache is only observing, because %s", cause),
				 errhint("%s", remedy)));
	else
		ereport(api == NULL ? LOG : WARNING,
				(errmsg("snapcache is resolving overflowed snapshots, but has no cache, because %s", cause),
				 api == NULL ? 0 : errhint("%s", remedy)));
}

void
sc_cache_shmem_request(void)
{
	if (snapcache_core == NULL)
		return;

	sc_entry_shmem_request();
	sc_claim_shmem_request();
	sc_rebuild_shmem_request();
	if (snapcache_strategy == STRATEGY_INCREMENTAL)
	{
		sc_queue_shmem_request();
		sc_hidden_shmem_request();
		sc_awake_shmem_request();
		sc_map_shmem_request();
	}
}

void
sc_cache_shmem_init(void)
{
	if (snapcache_core == NULL)
		return;

	sc_entry_shmem_init();
	sc_claim_shmem_init();
	sc_rebuild_shmem_init();
	if (snapcache_strategy == STRATEGY_INCREMENTAL)
	{
		sc_queue_shmem_init();
		sc_hidden_shmem_init();
		sc_awake_shmem_init();
		sc_map_shmem_init();
	}
}

EntrySummary
sc_cache_summarize(void)
{
	EntrySummary summary = {0};

	if (snapcache_core == NULL)
		return summary;

	LWLockAcquire(sc_build_lock, LW_SHARED);
	LWLockAcquire(ProcArrayLock, LW_SHARED);
	summary.xmin = sc_entry->contents.xmin;
	summary.xmax = sc_entry->contents.xmax;
	summary.xid_count = sc_list_count(&sc_entry->contents.tops);
	summary.subxid_count = sc_list_count(&sc_entry->contents.subs);
	summary.overflowed = sc_entry->contents.nunlisted > 0;
	summary.valid = sc_entry_version() != ENTRY_INVALID;
	LWLockRelease(ProcArrayLock);
	LWLockRelease(sc_build_lock);

	return summary;
}
