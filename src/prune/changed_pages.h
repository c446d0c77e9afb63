/*-------------------------------------------------------------------------
 *
 * changed_pages.h
 *	  How backends tell a worker which pages they have changed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_CHANGED_PAGES_H
#define SNAPCACHE_PRUNE_CHANGED_PAGES_H

#include "storage/block.h"

typedef struct PageKey
{
	Oid			relid;
	BlockNumber block;
} PageKey;

extern void sc_changed_pages_shmem_request(void);
extern void sc_changed_pages_shmem_init(void);
extern int	sc_max_prune_workers(void);
extern bool sc_note_page(int worker, PageKey key);
extern void sc_take_pages(int worker, void (*take) (PageKey key));

#endif							/* SNAPCACHE_PRUNE_CHANGED_PAGES_H */
