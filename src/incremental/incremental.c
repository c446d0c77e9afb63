/*-------------------------------------------------------------------------
 *
 * incremental.c
 *	  The strategy that keeps the shared snapshot current, so that nobody scans.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/get_snapshot.h"
#include "cache/subtrans_map.h"
#include "incremental/apply.h"
#include "incremental/horizon_oldest_xmin.h"
#include "incremental/horizon_skip_idle.h"
#include "incremental/in_progress_verify.h"
#include "incremental/incremental.h"
#include "incremental/reader_fill.h"
#include "incremental/reader_share.h"
#include "incremental/xid_hidden.h"
#include "incremental/xid_queue.h"

static void
shmem_request(void)
{
	sc_lists_shmem_request();
	sc_queue_shmem_request();
	sc_hidden_shmem_request();
	sc_awake_shmem_request();
	sc_map_shmem_request();
}

static void
shmem_init(void)
{
	sc_lists_shmem_init();
	sc_queue_shmem_init();
	sc_hidden_shmem_init();
	sc_awake_shmem_init();
	sc_map_shmem_init();
}

static pg_noinline Source
fall_back(Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin)
{
	if (sc_shared->contents.unsorted && !RecoveryInProgress())
		sc_apply_after_recovery();
	return sc_get_snapshot_locked(&sc_incremental_strategy, snapshot, horizon, set_xmin, NULL);
}

static pg_attribute_hot bool
get_snapshot(Snapshot snapshot)
{
	sc_awake_note_use();
	return sc_get_snapshot(&sc_incremental_strategy, snapshot);
}

static pg_attribute_hot void
xact_callback(XactEvent event, void *arg)
{
	sc_verify_at_xact_event();
	if (unlikely(TransactionIdIsValid(sc_suspect)))
		sc_examine_suspect();

	if (event == XACT_EVENT_ABORT)
		sc_awake_note_abort();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		sc_queue_after_transaction();
}

const Strategy sc_incremental_strategy = {
	.hooks = {
		.get_snapshot = get_snapshot,
		.xid_assigned = sc_queue_announce,
		.xid_event = sc_apply_event,
		.subtrans_page_zeroed = sc_map_zero_page,
		.subtrans_parent_set = sc_map_set_parent,
		.subtrans_topmost = sc_map_topmost,
		.subtrans_rules_out = sc_map_rules_out,
		.settle_xmin = sc_settle_and_note_holder,
		.xid_in_progress = sc_answer_in_progress,
		.copy_snapshot = sc_share_snapshot,
		.free_snapshot = sc_unshare_snapshot,
		.transaction_started = sc_awake_note_start,
		.count_idle_procs = sc_count_asleep,
		.xid_is_held_back = sc_is_held_back,
	},
	.speeds_visibility = true,
	.shmem_request = shmem_request,
	.shmem_init = shmem_init,
	.xact_callback = xact_callback,
	.subxact_callback = sc_queue_subxact_callback,
	.summarize = sc_shared_summarize,

	/*
	 * The lists keep their past, so they are read only after the version has
	 * been checked.  A commit spoils an attempt within a few instructions at
	 * most, however much is open.
	 */
	.complete = sc_fill_snapshot,
	.fall_back = fall_back,
};
