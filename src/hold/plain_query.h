/*-------------------------------------------------------------------------
 *
 * plain_query.h
 *	  A shorter way to keep track of the most common statements.
 *
 * A query is plain if it is all of a client's statement under READ COMMITTED, is run to its
 * end at once, calls only core's code, and is the only one open.  Its snapshot is then the
 * only one, and the slot can be filled with no frames and no list.
 *
 * At the first call of any other kind, snapshots.c takes over the query where it stands,
 * and keeps track of the rest of the transaction.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_PLAIN_QUERY_H
#define SNAPCACHE_HOLD_PLAIN_QUERY_H

#include "access/xact.h"
#include "tcop/pquery.h"

#include "hold/open_queries.h"

typedef enum PlainStep
{
	PLAIN_STARTING,
	PLAIN_STARTED,
	PLAIN_RUNNING,
	PLAIN_HAS_RUN,
	PLAIN_FINISHING,
} PlainStep;

typedef struct PlainQuery
{
	QueryDesc  *query;			/* NULL if there is none */
	Portal		portal;
	LocalTransactionId lxid;	/* in any other, the query has failed */
	PlainStep	step;

	/* These two are snapshots.c's to set. */
	LocalTransactionId tracked_lxid;
	bool		is_client;
} PlainQuery;

extern PlainQuery sc_plain;

/* The portal of the CALL or DO that the client has sent, while that runs */
extern Portal sc_procedure;

/* Is this query all of its portal's statement? */
static inline bool
sc_is_whole_statement(const QueryDesc *query)
{
	return ActivePortal != NULL && list_length(ActivePortal->stmts) == 1 &&
		linitial(ActivePortal->stmts) == query->plannedstmt;
}

/* Each of these returns false if the query is not plain, and then does nothing. */
static inline bool
sc_plain_before_start(QueryDesc *query)
{
	LocalTransactionId lxid = sc_proc_lxid(MyProc);

	if (unlikely(!sc_plain.is_client || sc_procedure != NULL || sc_plain.tracked_lxid == lxid || IsolationUsesXactSnapshot() ||
				 (sc_plain.query != NULL && sc_plain.lxid == lxid) || !sc_is_whole_statement(query)))
		return false;

	sc_plain.query = query;
	sc_plain.portal = ActivePortal;
	sc_plain.lxid = lxid;
	sc_plain.step = PLAIN_STARTING;

	/* The client may leave it idle before it runs. */
	sc_slot_hold_all();
	return true;
}

static inline bool
sc_plain_step(const QueryDesc *query, PlainStep step)
{
	if (unlikely(sc_plain.query != query || sc_plain.lxid != sc_proc_lxid(MyProc)))
		return false;
	sc_plain.step = step;
	return true;
}

static inline bool
sc_plain_before_run(QueryDesc *query, uint64 count)
{
	HeldTables	held;
	HeldTables	with_tids;

	if (unlikely(sc_plain.query != query || count != 0 || query->dest->mydest == DestSPI))
		return false;

	held.count = with_tids.count = 0;
	held.has_unpinned_scan = false;
	if (unlikely(sc_find_named_tables(query->plannedstmt, &held, &with_tids) ||
				 sc_examine_scans(query->planstate, &held) || held.count > 1 || held.has_unpinned_scan ||
				 !sc_plain_step(query, PLAIN_RUNNING)))
		return false;

	sc_slot_publish_one(query->snapshot->xmin, query->snapshot->xmax, held.count > 0 ? held.tables : NULL);
	return true;
}

static inline bool
sc_plain_after_run(const QueryDesc *query)
{
	if (!sc_plain_step(query, PLAIN_HAS_RUN))
		return false;

	/* Its portal keeps the snapshot, but has no more use for it. */
	sc_slot_unsettle();
	if (!sc_changes_rows(query) && sc_plain.portal->name[0] == '\0')
		sc_slot_release_tables();
	return true;
}

static inline bool
sc_plain_after_finish(const QueryDesc *query)
{
	if (!sc_plain_step(query, PLAIN_HAS_RUN))
		return false;
	sc_slot_release_tables();
	return true;
}

static inline void
sc_plain_before_end(const QueryDesc *query)
{
	if (sc_plain.query == query)
		sc_plain.query = NULL;
}

#endif							/* SNAPCACHE_HOLD_PLAIN_QUERY_H */
