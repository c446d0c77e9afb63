/*-------------------------------------------------------------------------
 *
 * insert_page.h
 *	  Having all backends insert into the same page of a table that is to be pruned.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_INSERT_PAGE_H
#define SNAPCACHE_PRUNE_INSERT_PAGE_H

#include "utils/relcache.h"

extern void sc_insert_pages_shmem_request(void);
extern void sc_insert_pages_shmem_init(void);
extern void sc_share_insert_page(Relation table);

#endif							/* SNAPCACHE_PRUNE_INSERT_PAGE_H */
