/*-------------------------------------------------------------------------
 *
 * compat.h
 *	  Every difference between the supported PostgreSQL majors.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_COMPAT_H
#define SNAPCACHE_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "snapcache supports PostgreSQL 15 and 18, and can observe 16 and 17"
#endif

#if PG_VERSION_NUM < 160000
#define sc_relation_file(rel) ((rel)->rd_node)
#else
#define sc_relation_file(rel) ((rel)->rd_locator)
#endif

#if PG_VERSION_NUM < 170000
#define TransamVariables ShmemVariableCache
#define MyProcNumber (MyProc->pgprocno)
#endif

/* Before 17 there is no setting to raise, so no number is too small. */
#if PG_VERSION_NUM >= 170000
#define sc_subtrans_buffers() subtransaction_buffers
#else
#define sc_subtrans_buffers() PG_INT32_MAX
#endif

#if PG_VERSION_NUM >= 180000
#define SC_EXECUTOR_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count
#define SC_EXECUTOR_RUN_ARGS query, direction, count
#else
#define SC_EXECUTOR_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define SC_EXECUTOR_RUN_ARGS query, direction, count, once
#endif

/*
 * Core searches subxip from end to end, with SIMD from 16 on.  Beyond this
 * length that is slower than pg_subtrans; see docs/benchmarks.md.
 */
#if PG_VERSION_NUM >= 160000
#define SC_PAYING_SUBXIDS 1024
#else
#define SC_PAYING_SUBXIDS 256
#endif

/* Places where a test can hold a process still */
#if PG_VERSION_NUM >= 180000
#include "utils/injection_point.h"
#define SC_INJECTION_POINT(name, arg) INJECTION_POINT(name, arg)
#else
#define SC_INJECTION_POINT(name, arg) ((void) 0)
#endif

#endif							/* SNAPCACHE_COMPAT_H */
