/*-------------------------------------------------------------------------
 *
 * open_queries.c
 *	  This backend's queries, from their start to their end.
 *
 * A query is forgotten with its memory, however it ends.  A slot that still lists it only
 * holds back more.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "nodes/execnodes.h"

#include "hold/open_queries.h"

dlist_head	sc_open_queries = DLIST_STATIC_INIT(sc_open_queries);
int			sc_num_open_queries = 0;

/* This saves most statements an allocation. */
static OpenQuery first_query;

static pg_attribute_hot void
forget_query(void *arg)
{
	dlist_delete(&((OpenQuery *) arg)->node);
	sc_num_open_queries--;
}

/* For one that has started.  It holds nothing yet. */
pg_attribute_hot OpenQuery *
sc_add_open_query(QueryDesc *query)
{
	MemoryContext context = query->estate->es_query_cxt;
	OpenQuery  *open = sc_num_open_queries == 0 ? &first_query : MemoryContextAlloc(context, sizeof(OpenQuery));

	open->query = query;
	open->range = sc_range_of(query->snapshot);
	open->calls = 0;
	open->has_gaps = open->held.has_unpinned_scan = false;
	open->held.count = 0;

	open->at_end.func = forget_query;
	open->at_end.arg = open;
	MemoryContextRegisterResetCallback(context, &open->at_end);
	dlist_push_tail(&sc_open_queries, &open->node);
	sc_num_open_queries++;
	return open;
}

bool
sc_any_cursor_has_gaps(void)
{
	dlist_iter	iter;

	dlist_foreach(iter, &sc_open_queries)
	{
		if (dlist_container(OpenQuery, node, iter.cur)->has_gaps)
			return true;
	}
	return false;
}
