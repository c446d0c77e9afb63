/*-------------------------------------------------------------------------
 *
 * snapcache.c
 *	  Entry point: settings, shared memory and hook installation.
 *
 * docs/design.md says how the modules under src/ fit together, and
 * src/entry.h states the locking rules.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "utils/guc.h"

#include "entry.h"
#include "events.h"
#include "observe.h"
#include "running.h"
#include "serve.h"
#include "snapcache.h"
#include "stats.h"
#include "subtrans_map.h"
#include "verify.h"
#include "xid_queue.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

bool		snapcache_enabled = true;
int			snapcache_strategy = STRATEGY_INCREMENTAL;
bool		snapcache_single_flight = false;
double		snapcache_verify_rate = 0.0001;
int			snapcache_subtrans_map_size = 32 * 1024;

const SnapshotHookAPI *snapcache_core = NULL;

static const struct config_enum_entry strategy_options[] = {
	{"rebuild", STRATEGY_REBUILD, false},
	{"incremental", STRATEGY_INCREMENTAL, false},
	{NULL, 0, false}
};

static bool preloaded = false;
static shmem_request_hook_type prev_shmem_request_hook = NULL;
static shmem_startup_hook_type prev_shmem_startup_hook = NULL;

void
snapcache_require_preload(void)
{
	if (!preloaded)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snapcache must be loaded via \"shared_preload_libraries\""),
				 errhint("Add snapcache to \"shared_preload_libraries\" and restart the server.")));
}

static void
define_settings(void)
{
	DefineCustomBoolVariable("snapcache.enabled",
							 "Takes snapshots from the shared cache.",
							 "When off, this backend scans the ProcArray as a stock server does.",
							 &snapcache_enabled, true,
							 PGC_SUSET, 0, NULL, sc_serve_assign_enabled, NULL);

	DefineCustomEnumVariable("snapcache.strategy",
							 "Selects what the end of a transaction does to the shared snapshot.",
							 "\"incremental\" updates it; \"rebuild\" leaves the next reader to scan for all.",
							 &snapcache_strategy, STRATEGY_INCREMENTAL,
							 strategy_options,
							 PGC_POSTMASTER, 0, NULL, NULL, NULL);

	DefineCustomBoolVariable("snapcache.single_flight",
							 "On a miss, waits for the backend that is already scanning.",
							 NULL,
							 &snapcache_single_flight, false,
							 PGC_SIGHUP, 0, NULL, NULL, NULL);

	DefineCustomRealVariable("snapcache.verify_rate",
							 "Sets the share of served snapshots that are checked against a scan.",
							 "A mismatch is logged and suspends the cache until the server restarts.",
							 &snapcache_verify_rate, 0.0001, 0.0, 1.0,
							 PGC_SUSET, 0, NULL, sc_verify_assign_rate, NULL);

	DefineCustomIntVariable("snapcache.subtrans_map_size",
							"Sets the shared memory for finding the parents of recent subtransactions.",
							"Each transaction ID takes four bytes. Only the incremental strategy uses it.",
							&snapcache_subtrans_map_size, 32 * 1024,
							0, 1024 * 1024,
							PGC_POSTMASTER, GUC_UNIT_KB, NULL, NULL, NULL);

	MarkGUCPrefixReserved("snapcache");
}

/*
 * Install our hooks if the server lets us.  If it doesn't, say why and carry
 * on: a package update that restores the stock binary must not keep a
 * database from starting.
 */
static void
attach_to_server(void)
{
	const SnapshotHookAPI *api = *find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);
	SnapshotHooks hooks = {
		.get_snapshot = sc_serve_snapshot,
		.xid_event = sc_event_invalidate,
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
	}

	if (api == NULL)
	{
		cause = "this server was built without the snapshot hooks";
		remedy = "To use the cache, run a server that was built with the patches that come with snapcache.";
	}
	else if (api->version != SNAPSHOT_HOOK_VERSION)
	{
		cause = psprintf("this server has version %d of the snapshot hooks, not version %d",
						 api->version, SNAPSHOT_HOOK_VERSION);
		remedy = "To use the cache, take the server's patches and the extension from the same release of snapcache.";
	}
	else if (!api->install(&hooks))
	{
		cause = "another library has taken the snapshot hooks";
		remedy = "To use the cache, remove that library from \"shared_preload_libraries\".";
	}
	else
	{
		snapcache_core = api;
		return;
	}

	if (!IsUnderPostmaster)
		ereport(WARNING,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("snapcache is only observing, because %s", cause),
				 errhint("%s", remedy)));
}

static bool
is_incremental(void)
{
	return snapcache_core != NULL && snapcache_strategy == STRATEGY_INCREMENTAL;
}

static void
request_shmem(void)
{
	if (prev_shmem_request_hook)
		prev_shmem_request_hook();

	sc_stats_shmem_request();
	sc_observe_shmem_request();
	if (snapcache_core != NULL)
		sc_entry_shmem_request();
	if (is_incremental())
	{
		sc_queue_shmem_request();
		sc_running_shmem_request();
		sc_map_shmem_request();
	}
}

static void
startup_shmem(void)
{
	if (prev_shmem_startup_hook)
		prev_shmem_startup_hook();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	sc_stats_shmem_init();
	sc_observe_shmem_init();
	if (snapcache_core != NULL)
		sc_entry_shmem_init();
	if (is_incremental())
	{
		sc_queue_shmem_init();
		sc_running_shmem_init();
		sc_map_shmem_init();
	}
	LWLockRelease(AddinShmemInitLock);
}

void
_PG_init(void)
{
	/* Let CREATE EXTENSION work regardless; the functions will complain. */
	if (!process_shared_preload_libraries_in_progress)
		return;
	preloaded = true;

	define_settings();
	attach_to_server();
	if (snapcache_core != NULL)
		sc_events_register_callbacks();
	if (is_incremental())
		sc_queue_register_callbacks();
	sc_observe_install_hooks();

	prev_shmem_request_hook = shmem_request_hook;
	shmem_request_hook = request_shmem;
	prev_shmem_startup_hook = shmem_startup_hook;
	shmem_startup_hook = startup_shmem;
}
