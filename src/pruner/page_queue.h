/*-------------------------------------------------------------------------
 *
 * page_queue.h
 *	  A worker's pages that still have something to remove.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_PAGE_QUEUE_H
#define SNAPCACHE_PRUNER_PAGE_QUEUE_H

#include "lib/ilist.h"

#include "prune/changed_pages.h"
#include "pruner/cutoff.h"

typedef struct QueuedPage
{
	PageKey		key;
	dlist_node	node;
	uint64		ready_at;		/* look at it when the limit has got here */
	uint64		changed_before; /* its updaters precede this */
	Blocker		blocker;		/* if it is set aside */
} QueuedPage;

extern bool sc_queue_page(PageKey key, uint64 next_xid, const Blocker *blocker);
extern bool sc_next_page(const Survey *survey, PageKey *key);
extern void sc_unblock_pages(const Survey *survey);
extern void sc_list_queued_pages(void (*take) (PageKey key));
extern long sc_count_queued_pages(void);

#endif							/* SNAPCACHE_PRUNER_PAGE_QUEUE_H */
