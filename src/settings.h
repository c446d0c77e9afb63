/*-------------------------------------------------------------------------
 *
 * settings.h
 *	  The settings.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SETTINGS_H
#define SNAPCACHE_SETTINGS_H

typedef enum SnapcacheStrategy
{
	STRATEGY_REBUILD,
	STRATEGY_INCREMENTAL,
} SnapcacheStrategy;

#define MAX_PRUNE_WORKERS 32

/* GUC variables */
extern bool snapcache_enabled;
extern int	snapcache_strategy;
extern bool snapcache_single_flight;
extern bool snapcache_resolve_overflow;
extern bool snapcache_resolve_always;
extern int	snapcache_subtransaction_buffers;
extern double snapcache_verify_rate;
extern int	snapcache_subtrans_map_size;
extern bool snapcache_sample;
extern int	snapcache_sample_duration;
extern int	snapcache_log_overflow_min_duration;
extern int	snapcache_log_holder_min_duration;
extern int	snapcache_prune_max_tables;
extern int	snapcache_prune_max_workers;
extern int	snapcache_prune_inactive_slot_age;
extern int	snapcache_prune_min_age;
extern int	snapcache_prune_min_heat;
extern int	snapcache_share_min_xids;
extern int	snapcache_mark_idle_visits;

extern void sc_define_settings(void);

#endif							/* SNAPCACHE_SETTINGS_H */
