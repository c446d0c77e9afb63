/*-------------------------------------------------------------------------
 *
 * settings.c
 *	  The settings.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "prune_mode.h"
#include "settings.h"
#include "verify_rate.h"

bool		snapcache_enabled = true;
int			snapcache_strategy = STRATEGY_INCREMENTAL;
bool		snapcache_single_flight = false;
bool		snapcache_resolve_overflow = false;
bool		snapcache_resolve_always = false;
int			snapcache_subtransaction_buffers = -1;
double		snapcache_verify_rate = 0.0001;
int			snapcache_subtrans_map_size = 32 * 1024;
bool		snapcache_sample = true;
int			snapcache_sample_duration = 3600;
int			snapcache_log_overflow_min_duration = 10000;
int			snapcache_log_holder_min_duration = 300;
int			snapcache_prune_max_tables = 4096;
int			snapcache_prune_max_workers = 2;
int			snapcache_prune_inactive_slot_age = -1;
int			snapcache_prune_min_age = 1000;
int			snapcache_prune_min_heat = 4096;
int			snapcache_share_min_xids = 256;
int			snapcache_mark_idle_visits = 16384;

static const struct config_enum_entry strategy_options[] = {
	{"rebuild", STRATEGY_REBUILD, false},
	{"incremental", STRATEGY_INCREMENTAL, false},
	{NULL, 0, false}
};

void
sc_define_settings(void)
{
	DefineCustomBoolVariable("snapcache.enabled",
							 "Takes snapshots from the shared cache.",
							 "When off, this backend scans the ProcArray as a stock server does.",
							 &snapcache_enabled, true,
							 PGC_SUSET, 0, NULL, NULL, NULL);

	DefineCustomEnumVariable("snapcache.strategy",
							 "Selects what the end of a transaction does to the shared snapshot.",
							 "\"incremental\" updates it; \"rebuild\" leaves it to the next backend that needs a snapshot.",
							 &snapcache_strategy, STRATEGY_INCREMENTAL,
							 strategy_options,
							 PGC_POSTMASTER, 0, NULL, NULL, NULL);

	DefineCustomBoolVariable("snapcache.single_flight",
							 "On a miss, waits for the backend that is already scanning.",
							 NULL,
							 &snapcache_single_flight, false,
							 PGC_SIGHUP, 0, NULL, NULL, NULL);

	DefineCustomBoolVariable("snapcache.resolve_overflow",
							 "Lists the subtransactions of overflowed snapshots on an unpatched server.",
							 "Visibility checks then need not read pg_subtrans.",
							 &snapcache_resolve_overflow, false,
							 PGC_SUSET, 0, NULL, NULL, NULL);

	DefineCustomBoolVariable("snapcache.debug_resolve_always",
							 "Resolves overflowed snapshots even for statements that gain nothing by it.",
							 "This is for testing snapcache.",
							 &snapcache_resolve_always, false,
							 PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.subtransaction_buffers",
							"Sets the size up to which the cache of pg_subtrans may grow on an unpatched PostgreSQL 15 or 16.",
							"-1 means a fraction of \"shared_buffers\". 0 leaves that cache alone.",
							&snapcache_subtransaction_buffers, -1, -1, 16384,
							PGC_POSTMASTER, GUC_UNIT_BLOCKS, NULL, NULL, NULL);

	DefineCustomRealVariable("snapcache.verify_rate",
							 "Sets the share of served snapshots that are checked against a scan.",
							 "A mismatch is logged and suspends the cache until the server restarts.",
							 &snapcache_verify_rate, 0.0001, 0.0, 1.0,
							 PGC_SUSET, 0, NULL, sc_set_verify_rate, NULL);

	DefineCustomIntVariable("snapcache.subtrans_map_size",
							"Sets the shared memory for finding the parents of recent subtransactions.",
							"Each transaction ID takes four bytes. Only the incremental strategy uses it.",
							&snapcache_subtrans_map_size, 32 * 1024,
							0, 1024 * 1024,
							PGC_POSTMASTER, GUC_UNIT_KB, NULL, NULL, NULL);

	DefineCustomBoolVariable("snapcache.sample",
							 "Measures a few statements for snapcache_advice().",
							 NULL,
							 &snapcache_sample, true,
							 PGC_SUSET, 0, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.debug_sample_duration",
							"Sets the time for which statements are sampled after snapcache_reset() or snapcache_advice().",
							"This is for testing snapcache.",
							&snapcache_sample_duration, 3600, 0, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_S | GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.log_holder_min_duration",
							"Sets the time for which something must have held back cleanup to be logged.",
							"-1 disables this.",
							&snapcache_log_holder_min_duration, 300,
							-1, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.log_overflow_min_duration",
							"Sets the time for which a transaction must have overflowed to be logged.",
							"-1 disables this. 0 logs every transaction that overflows.",
							&snapcache_log_overflow_min_duration, 10000,
							-1, INT_MAX,
							PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);

	sc_define_prune_mode();

	DefineCustomIntVariable("snapcache.prune_max_tables",
							"Sets the number of tables that can be pruned around old transactions at the same time.",
							"Partitions count, and so do the tables of all databases.",
							&snapcache_prune_max_tables, 4096, 1, 1024 * 1024,
							PGC_POSTMASTER, 0, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.prune_max_workers",
							"Sets the number of databases that can be pruned at the same time.",
							"Each takes one of \"max_worker_processes\". If more need it, they take turns.",
							&snapcache_prune_max_workers, 2, 1, MAX_PRUNE_WORKERS,
							PGC_SIGHUP, 0, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.prune_inactive_slot_age",
							"Sets the time after which pruning gets past a physical replication slot that is not in use.",
							"-1 disables this. If its standby comes back, queries that were open there can be canceled.",
							&snapcache_prune_inactive_slot_age, -1, -1, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.debug_prune_min_age",
							"Sets the age from which pruning gets past any transaction that it can.",
							"This is for testing snapcache.",
							&snapcache_prune_min_age, 1000, 0, 3600 * 1000,
							PGC_SIGHUP, GUC_UNIT_MS | GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.debug_prune_min_heat",
							"Sets the heat from which a table is pruned without being listed.",
							"This is for testing snapcache.",
							&snapcache_prune_min_heat, 4096, 0, 1024 * 1024,
							PGC_SIGHUP, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.debug_share_min_xids",
							"Sets the number of transaction IDs from which copies of a snapshot share its arrays.",
							"This is for testing snapcache.",
							&snapcache_share_min_xids, 256, 1, INT_MAX,
							PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);

	DefineCustomIntVariable("snapcache.debug_sweep_idle_visits",
							"Sets how many idle backends a backend looks at for horizons before it marks them to be skipped.",
							"This is for testing snapcache.",
							&snapcache_mark_idle_visits, 16384, 1, INT_MAX,
							PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);

	MarkGUCPrefixReserved("snapcache");
}
