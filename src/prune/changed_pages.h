/*-------------------------------------------------------------------------
 *
 * changed_pages.h
 *	  How backends tell the workers which pages they have changed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_CHANGED_PAGES_H
#define SNAPCACHE_PRUNE_CHANGED_PAGES_H

#include "storage/block.h"

#include "prune/tables.h"

extern void sc_changes_shmem_request(void);
extern void sc_changes_shmem_init(void);
extern void sc_note_page(PrunedTable *table, BlockNumber block);
extern int	sc_take_pages(void (*take) (PrunedTable *table, BlockNumber block));

#endif							/* SNAPCACHE_PRUNE_CHANGED_PAGES_H */
