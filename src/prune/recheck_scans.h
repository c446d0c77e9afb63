/*-------------------------------------------------------------------------
 *
 * recheck_scans.h
 *	  Keeping an index-only scan from returning a removed version.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_RECHECK_SCANS_H
#define SNAPCACHE_PRUNE_RECHECK_SCANS_H

#include "executor/execdesc.h"

extern void sc_recheck_shmem_request(void);
extern void sc_recheck_shmem_init(void);
extern void sc_count_all_visible(Oid filenode);
extern void sc_recheck_scans(QueryDesc *query, bool in_recovery);

#endif							/* SNAPCACHE_PRUNE_RECHECK_SCANS_H */
