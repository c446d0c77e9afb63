/*-------------------------------------------------------------------------
 *
 * compat.h
 *	  The differences between the supported majors, but for those in prune records.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_COMPAT_H
#define SNAPCACHE_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "snapcache supports PostgreSQL 15 to 18"
#endif

/* Is there a folder in patches/ for this major? */
#define SC_HAS_PATCHES (PG_VERSION_NUM / 10000 != 16)

/* The first minor whose ExportSnapshot() keeps the xids of a recovery snapshot */
#if PG_VERSION_NUM < 160000
#define SC_SOUND_EXPORT_MINOR 20
#elif PG_VERSION_NUM < 170000
#define SC_SOUND_EXPORT_MINOR 16
#elif PG_VERSION_NUM < 180000
#define SC_SOUND_EXPORT_MINOR 12
#else
#define SC_SOUND_EXPORT_MINOR 7
#endif

/* The oldest minor for the cache.  The patches of the other majors have that fix. */
#define SC_OLDEST_CACHED_MINOR (PG_MAJORVERSION_NUM == 17 ? SC_SOUND_EXPORT_MINOR : 0)

#if PG_VERSION_NUM < 160000
#define sc_init_buffer_tag(tag, rel, block) \
	INIT_BUFFERTAG(*(tag), (rel)->rd_node, MAIN_FORKNUM, block)
#define sc_pending_count(pending, name) ((pending)->t_counts.t_##name)
#define SC_LOCATOR RelFileNode
#define sc_locator_of(rel) ((rel)->rd_node)
#define sc_tablespace_of(locator) ((locator).spcNode)
#define sc_database_of(locator) ((locator).dbNode)
#define sc_filenode_of(locator) ((locator).relNode)
#define sc_raise_snapshot_conflict(horizon, locator) ResolveRecoveryConflictWithSnapshot(horizon, locator)
#else
#define sc_init_buffer_tag(tag, rel, block) \
	InitBufferTag(tag, &(rel)->rd_locator, MAIN_FORKNUM, block)
#define sc_pending_count(pending, name) ((pending)->counts.name)
#define SC_LOCATOR RelFileLocator
#define sc_locator_of(rel) ((rel)->rd_locator)
#define sc_tablespace_of(locator) ((locator).spcOid)
#define sc_database_of(locator) ((locator).dbOid)
#define sc_filenode_of(locator) ((locator).relNumber)
#define sc_raise_snapshot_conflict(horizon, locator) ResolveRecoveryConflictWithSnapshot(horizon, false, locator)
#endif

#if PG_VERSION_NUM < 160000
#define sc_owns_table(relid) pg_class_ownercheck(relid, GetUserId())
#define sc_owns_schema(schema) pg_namespace_ownercheck(schema, GetUserId())
#define sc_permission_infos(plan) ((plan)->rtable)
#define SC_PERMISSION_INFO RangeTblEntry
#define sc_is_named_in_query(entry) ((entry)->requiredPerms != 0)
#define sc_vacuum_defer_cleanup_age() vacuum_defer_cleanup_age
#else
#define sc_owns_table(relid) object_ownercheck(RelationRelationId, relid, GetUserId())
#define sc_owns_schema(schema) object_ownercheck(NamespaceRelationId, schema, GetUserId())
#define sc_permission_infos(plan) ((plan)->permInfos)
#define SC_PERMISSION_INFO RTEPermissionInfo
#define sc_is_named_in_query(entry) ((entry)->perminfoindex != 0)
#define sc_vacuum_defer_cleanup_age() 0
#endif

/*
 * The oldest minor on which tables are pruned.  Before it a bitmap scan could
 * return a row that had been vacuumed, and before 15.8 heap_page_prune() took no
 * cutoff.
 *
 * The first minor whose MERGE does not follow an update chain under REPEATABLE READ
 */
#if PG_VERSION_NUM < 160000
#define SC_OLDEST_PRUNING_MINOR 13
#define SC_STRICT_MERGE_MINOR 18
#elif PG_VERSION_NUM < 170000
#define SC_OLDEST_PRUNING_MINOR 9
#define SC_STRICT_MERGE_MINOR 14
#elif PG_VERSION_NUM < 180000
#define SC_OLDEST_PRUNING_MINOR 5
#define SC_STRICT_MERGE_MINOR 10
#else
#define SC_OLDEST_PRUNING_MINOR 0
#define SC_STRICT_MERGE_MINOR 4
#endif

#define SC_BUILT_FOR_PRUNING (PG_VERSION_NUM % 10000 >= SC_OLDEST_PRUNING_MINOR)

#if PG_VERSION_NUM < 160000
#define sc_table_stat(entry, name) ((entry)->n_##name)
#define sc_automatic_count(entry, command) ((entry)->autovac_##command##_count)
#define sc_local_beentry(index) pgstat_fetch_stat_local_beentry(index)
#define sc_slot_is_invalidated(slot) \
	(!XLogRecPtrIsInvalid((slot)->data.invalidated_at) && XLogRecPtrIsInvalid((slot)->data.restart_lsn))
#else
#define sc_table_stat(entry, name) ((entry)->name)
#define sc_automatic_count(entry, command) ((entry)->auto##command##_count)
#define sc_local_beentry(index) pgstat_get_local_beentry_by_index(index)
#define sc_slot_is_invalidated(slot) ((slot)->data.invalidated != RS_INVAL_NONE)
#endif

/* GlobalVisState is opaque.  In each of these majors it is two bounds. */
#define SC_GLOBAL_VIS_SIZE (2 * sizeof(FullTransactionId))

/* 17 removed the setting. */
#if PG_VERSION_NUM < 170000
#define sc_old_snapshot_threshold() old_snapshot_threshold
#define sc_set_old_snapshot_threshold(value) (old_snapshot_threshold = (value))
#else
#define sc_old_snapshot_threshold() (-1)
#define sc_set_old_snapshot_threshold(value) ((void) (value))
#endif

#if PG_VERSION_NUM < 170000
#define TransamVariables ShmemVariableCache
#define MyProcNumber (MyProc->pgprocno)
#define sc_proc_lxid(proc) ((proc)->lxid)
#define sc_status_index(proc) ((proc)->backendId - 1)
#define sc_vxid_proc(id) BackendIdGetProc((id).backendId)
#else
#define sc_proc_lxid(proc) ((proc)->vxid.lxid)
#define sc_status_index(proc) ((proc)->vxid.procNumber)
#define sc_vxid_proc(id) GetPGProcByNumber((id).procNumber)
#endif

#if PG_VERSION_NUM >= 180000
#define SC_EXECUTOR_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count
#define SC_EXECUTOR_RUN_ARGS query, direction, count
#else
#define SC_EXECUTOR_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define SC_EXECUTOR_RUN_ARGS query, direction, count, once
#endif

/*
 * Can the cache of pg_subtrans be sized, and how many pages do we give it at most?
 * Before 17 it is searched slot by slot, which for many more is no faster than a read.
 */
#define SC_HAS_SUBTRANS_SETTING (PG_VERSION_NUM >= 170000)
#define SC_MAX_AUTO_SUBTRANS_PAGES (SC_HAS_SUBTRANS_SETTING ? 8192 : 4096)

/*
 * Core searches subxip from end to end, with SIMD from 16 on.  Is that, for
 * SC_RESOLVE_LIMIT subxids, no slower than the cheapest lookup in pg_subtrans?
 */
#define SC_LIST_BEATS_ANY_LOOKUP (PG_VERSION_NUM >= 160000)

/*
 * Places where a test can hold a process still.  A callback is declared with
 * SC_INJECTION_PARAMS, and finds the point's argument in SC_INJECTION_ARG.
 */
#ifndef USE_INJECTION_POINTS
#define SC_INJECTION_POINT(name, arg) ((void) 0)
#elif PG_VERSION_NUM >= 180000
#include "utils/injection_point.h"
#define SC_INJECTION_PARAMS const char *name, const void *private_data, void *injection_arg
#define SC_INJECTION_ARG injection_arg
#define SC_INJECTION_POINT(name, arg) INJECTION_POINT(name, arg)
#else
#include "fmgr.h"
#include "utils/injection_point.h"
#define SC_INJECTION_PARAMS const char *name, const void *private_data
#define SC_INJECTION_ARG (*find_rendezvous_variable("snapcache injection argument"))
#define SC_INJECTION_POINT(name, arg) (SC_INJECTION_ARG = (arg), INJECTION_POINT(name))
#endif

#endif							/* SNAPCACHE_COMPAT_H */
