/*-------------------------------------------------------------------------
 *
 * snapcache.c
 *	  Entry point: wires the parts together.
 *
 * src/README is the map of the parts.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"

#include "advice/dead_reads.h"
#include "advice/holder_log.h"
#include "advice/overflow_counts.h"
#include "advice/overflow_log.h"
#include "advice/sample.h"
#include "advice/tolls.h"
#include "attach.h"
#include "counters.h"
#include "hold/backend_slot.h"
#include "hold/standbys.h"
#include "hold/xid_clock.h"
#include "hooks.h"
#include "overflow/missing_pages.h"
#include "overflow/parent_list_shared.h"
#include "overflow/room.h"
#include "prune/changed_pages.h"
#include "prune/changed_tables.h"
#include "prune/heat.h"
#include "prune/insert_page.h"
#include "prune/list.h"
#include "prune/recheck_scans.h"
#include "prune/self_check.h"
#include "prune/tables.h"
#include "prune_mode.h"
#include "settings.h"
#include "sql_api.h"
#include "standby/look.h"
#include "standby/per_backend.h"
#include "standby/replay.h"
#include "standby/reporter.h"
#include "standby/scans.h"
#include "standby/uplink.h"
#include "state.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static shmem_request_hook_type prev_shmem_request_hook = NULL;
static shmem_startup_hook_type prev_shmem_startup_hook = NULL;

static void
request_shmem(void)
{
	if (prev_shmem_request_hook)
		prev_shmem_request_hook();

	sc_state_shmem_request();
	sc_counters_shmem_request();
	sc_parents_shmem_request();
	sc_room_shmem_request();
	sc_cache_shmem_request();
	sc_sample_shmem_request();
	sc_overflow_shmem_request();
	sc_overflow_counts_shmem_request();
	sc_holder_log_shmem_request();
	sc_tolls_shmem_request();
	sc_dead_reads_shmem_request();
	sc_slots_shmem_request();
	sc_xid_clock_shmem_request();
	sc_prune_mode_shmem_request();
	sc_heat_shmem_request();
	sc_tables_shmem_request();
	sc_databases_shmem_request();
	sc_changed_pages_shmem_request();
	sc_changed_tables_shmem_request();
	sc_insert_pages_shmem_request();
	sc_self_check_shmem_request();
	sc_recheck_shmem_request();
	sc_reports_shmem_request();
	sc_standbys_shmem_request();
	sc_look_shmem_request();
	sc_scans_shmem_request();
	sc_uplink_shmem_request();
}

static void
startup_shmem(void)
{
	if (prev_shmem_startup_hook)
		prev_shmem_startup_hook();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	sc_state_shmem_init();
	sc_counters_shmem_init();
	sc_parents_shmem_init();
	sc_cache_shmem_init();
	sc_sample_shmem_init();
	sc_overflow_shmem_init();
	sc_overflow_counts_shmem_init();
	sc_holder_log_shmem_init();
	sc_tolls_shmem_init();
	sc_dead_reads_shmem_init();
	sc_slots_shmem_init();
	sc_xid_clock_shmem_init();
	sc_prune_mode_shmem_init();
	sc_heat_shmem_init();
	sc_tables_shmem_init();
	sc_databases_shmem_init();
	sc_changed_pages_shmem_init();
	sc_changed_tables_shmem_init();
	sc_insert_pages_shmem_init();
	sc_self_check_shmem_init();
	sc_recheck_shmem_init();
	sc_reports_shmem_init();
	sc_standbys_shmem_init();
	sc_look_shmem_init();
	sc_scans_shmem_init();
	sc_uplink_shmem_init();
	LWLockRelease(AddinShmemInitLock);

	sc_room_shmem_init();
	sc_announce();
}

void
_PG_init(void)
{
	/* Let CREATE EXTENSION and a restore work; the functions will complain. */
	if (!process_shared_preload_libraries_in_progress)
	{
		sc_register_label_provider();
		return;
	}

	sc_define_settings();
	sc_cache_attach();
	sc_missing_pages_attach();
	sc_room_configure();
	sc_detect_standby();
	sc_replay_attach();
	sc_register_reporter();
	sc_install_hooks();
	sc_sql_enable();

	prev_shmem_request_hook = shmem_request_hook;
	shmem_request_hook = request_shmem;
	prev_shmem_startup_hook = shmem_startup_hook;
	shmem_startup_hook = startup_shmem;
}
