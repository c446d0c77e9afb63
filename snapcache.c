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
#include "attach.h"
#include "counters.h"
#include "hooks.h"
#include "overflow/missing_pages.h"
#include "overflow/parent_list_shared.h"
#include "overflow/room.h"
#include "prune/hooks.h"
#include "settings.h"
#include "sql_api.h"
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
	sc_dead_reads_shmem_request();
	sc_prune_shmem_request();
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
	sc_dead_reads_shmem_init();
	sc_prune_shmem_init();
	LWLockRelease(AddinShmemInitLock);

	sc_room_shmem_init();
	sc_announce();
}

void
_PG_init(void)
{
	/* Let CREATE EXTENSION work regardless; the functions will complain. */
	if (!process_shared_preload_libraries_in_progress)
		return;

	sc_define_settings();
	sc_cache_attach();
	sc_missing_pages_attach();
	sc_room_configure();
	sc_install_hooks();
	sc_prune_install_hooks();
	sc_sql_enable();

	prev_shmem_request_hook = shmem_request_hook;
	shmem_request_hook = request_shmem;
	prev_shmem_startup_hook = shmem_startup_hook;
	shmem_startup_hook = startup_shmem;
}
