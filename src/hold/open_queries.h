/*-------------------------------------------------------------------------
 *
 * open_queries.h
 *	  This backend's queries, from their start to their end.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_OPEN_QUERIES_H
#define SNAPCACHE_HOLD_OPEN_QUERIES_H

#include "lib/ilist.h"
#include "utils/snapshot.h"

#include "hold/backend_slot.h"
#include "hold/plans.h"
#include "xid_array.h"

/* With more, each statement would spend too long on going through them. */
#define MAX_OPEN_QUERIES 64

typedef struct OpenQuery
{
	dlist_node	node;
	MemoryContextCallback at_end;
	QueryDesc  *query;
	XidRange	range;			/* invalid unless its snapshot is MVCC */
	int			calls;
	bool		has_gaps;		/* could WHERE CURRENT OF meet one? */
	HeldTables	held;
} OpenQuery;

extern dlist_head sc_open_queries;
extern int	sc_num_open_queries;

extern OpenQuery *sc_add_open_query(QueryDesc *query);
extern bool sc_any_cursor_has_gaps(void);

/* Returns NULL if there is none, or if there are too many to look. */
static inline OpenQuery *
sc_find_open_query(const QueryDesc *query)
{
	dlist_iter	iter;

	if (unlikely(sc_num_open_queries > MAX_OPEN_QUERIES))
		return NULL;
	dlist_reverse_foreach(iter, &sc_open_queries)
	{
		OpenQuery  *open = dlist_container(OpenQuery, node, iter.cur);

		if (open->query == query)
			return open;
	}
	return NULL;
}

/* The xmax of a logical slot's snapshot can precede its xmin. */
static inline XidRange
sc_range_of(Snapshot snapshot)
{
	XidRange	range = {InvalidTransactionId, InvalidTransactionId, HOLD_NONE};

	if (snapshot != InvalidSnapshot && snapshot->snapshot_type == SNAPSHOT_MVCC)
	{
		range.xmin = snapshot->xmin;
		range.xmax = xid_before(snapshot->xmax, snapshot->xmin) ? snapshot->xmin : snapshot->xmax;
	}
	return range;
}

static inline bool
sc_same_range(const XidRange *a, const XidRange *b)
{
	return a->xmin == b->xmin && a->xmax == b->xmax;
}

#endif							/* SNAPCACHE_HOLD_OPEN_QUERIES_H */
