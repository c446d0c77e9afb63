/*-------------------------------------------------------------------------
 *
 * scans.h
 *	  The tables that queries on this standby are reading.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_SCANS_H
#define SNAPCACHE_STANDBY_SCANS_H

#include "executor/execdesc.h"
#include "storage/proc.h"

#define MAX_SCANNED_TABLES 32

typedef struct OpenScan OpenScan;

extern void sc_scans_shmem_request(void);
extern void sc_scans_shmem_init(void);
extern void sc_expect_lingering(void);
extern void sc_begin_query_scan(QueryDesc *query);
extern OpenScan *sc_begin_copy_scan(const Node *statement);
extern void sc_end_scan(OpenScan *scan);
extern int	sc_read_lasting_scans(const PGPROC *proc, TimestampTz before, Oid *relids);

#endif							/* SNAPCACHE_STANDBY_SCANS_H */
