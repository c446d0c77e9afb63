/*-------------------------------------------------------------------------
 *
 * attach.h
 *	  The cache, as the rest of the extension sees it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ATTACH_H
#define SNAPCACHE_ATTACH_H

#include "cache/strategy.h"

/* What snapcache.strategy names, whether or not the server has the hooks */
extern const Strategy *sc_strategy;

extern void sc_cache_attach(void);
extern void sc_announce(void);
extern void sc_cache_shmem_request(void);
extern void sc_cache_shmem_init(void);
extern SharedSummary sc_cache_summarize(void);

#endif							/* SNAPCACHE_ATTACH_H */
