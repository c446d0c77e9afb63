/*-------------------------------------------------------------------------
 *
 * page_queue.c
 *	  A worker's pages that still have something to remove.
 *
 * A page is either in line, in the order of ready_at, or set aside until its blocker
 * has ended.  "next_xid" is the server's, as read after the page was noted.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/procarray.h"
#include "utils/hsearch.h"

#include "pruner/page_queue.h"

/* For 2 GB of changed pages, in 25 MB of memory */
#define MAX_QUEUED_PAGES (1 << 18)

static HTAB *pages = NULL;
static dlist_head in_line = DLIST_STATIC_INIT(in_line);
static dlist_head set_aside = DLIST_STATIC_INIT(set_aside);

static void
line_up(QueuedPage *page, uint64 next_xid)
{
	page->blocker.xmin = 0;
	page->ready_at = next_xid;
	dlist_push_tail(&in_line, &page->node);
}

/*
 * Put a page in line, or set it aside if it has a blocker.  One that is in
 * line already keeps its place.  Returns false if there is no room.
 */
bool
sc_queue_page(PageKey key, uint64 next_xid, const Blocker *blocker)
{
	QueuedPage *page;
	bool		found;

	if (pages == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(PageKey),.entrysize = sizeof(QueuedPage)};

		pages = hash_create("snapcache queued pages", 1024, &control, HASH_ELEM | HASH_BLOBS);
	}

	/* A blocked page is the cheapest to lose. */
	if (hash_get_num_entries(pages) >= MAX_QUEUED_PAGES && !dlist_is_empty(&set_aside))
		hash_search(pages, &dlist_container(QueuedPage, node, dlist_pop_head_node(&set_aside))->key,
					HASH_REMOVE, NULL);

	page = hash_search(pages, &key, hash_get_num_entries(pages) < MAX_QUEUED_PAGES ? HASH_ENTER : HASH_FIND, &found);
	if (page == NULL)
		return false;

	page->changed_before = next_xid;
	if (found && page->blocker.xmin == 0)
		return true;
	if (found)
		dlist_delete(&page->node);

	if (blocker == NULL || blocker->xmin == 0)
		line_up(page, next_xid);
	else
	{
		page->blocker = *blocker;
		dlist_push_tail(&set_aside, &page->node);
	}
	return true;
}

/*
 * Take the next page that is worth a look, if there is one.  Those that core's own
 * horizon has passed are left to core.
 */
bool
sc_next_page(const Survey *survey, PageKey *key)
{
	while (!dlist_is_empty(&in_line))
	{
		QueuedPage *page = dlist_head_element(QueuedPage, node, &in_line);
		bool		is_ours = survey->oldest < Min(page->changed_before, survey->limit);

		if (page->ready_at > survey->limit)
			break;

		dlist_delete(&page->node);
		if (!is_ours && page->changed_before > survey->limit)
		{
			line_up(page, survey->next_xid);
			continue;
		}

		*key = page->key;
		hash_search(pages, key, HASH_REMOVE, NULL);
		if (is_ours)
			return true;
	}
	return false;
}

/* Put back in line the pages whose blockers have ended. */
void
sc_unblock_pages(const Survey *survey)
{
	dlist_mutable_iter iter;
	const Blocker *remaining = NULL;

	dlist_foreach_modify(iter, &set_aside)
	{
		QueuedPage *page = dlist_container(QueuedPage, node, iter.cur);

		/* One statement may have blocked a great many. */
		if (remaining != NULL && page->blocker.xmin == remaining->xmin && page->blocker.xmax == remaining->xmax &&
			page->blocker.proc == remaining->proc && page->blocker.relid == remaining->relid)
			continue;

		if (sc_is_still_blocked(survey, &page->blocker, TransactionIdIsInProgress))
			remaining = &page->blocker;
		else
		{
			dlist_delete(&page->node);
			line_up(page, survey->next_xid);
		}
	}
}

void
sc_list_queued_pages(void (*take) (PageKey key))
{
	dlist_iter	iter;

	dlist_foreach(iter, &in_line)
		take(dlist_container(QueuedPage, node, iter.cur)->key);
	dlist_foreach(iter, &set_aside)
		take(dlist_container(QueuedPage, node, iter.cur)->key);
}

long
sc_count_queued_pages(void)
{
	return pages != NULL ? hash_get_num_entries(pages) : 0;
}
