/*-------------------------------------------------------------------------
 *
 * in_progress.c
 *	  Whether an xid is in progress, from the shared snapshot.
 *
 * The answer is the one that TransactionIdIsInProgress() would have given
 * while the shared snapshot had the version that we read.  Core reports an end
 * after pg_xact has the outcome, and snapshots come from that version or a
 * later one.  So both agree with an answer of "ended".
 *
 * It is not the same as being in the current snapshot.  A hidden xid is running,
 * and an aborted subxid is not, although its parent may be.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"

#include "cache/subtrans_map.h"
#include "incremental/in_progress.h"
#include "incremental/xid_hidden.h"
#include "incremental/xid_list.h"

static inline bool
is_listed(const SharedContents *seen, TransactionId xid)
{
	return sc_list_find(&sc_tops, &seen->tops, xid) != NULL ||
		sc_list_find(&sc_subs, &seen->subs, xid) != NULL;
}

/* Could xid be running although it is in neither list? */
static inline bool
may_be_unlisted(const SharedContents *seen, TransactionId xid)
{
	return seen->nunlisted > 0 && !(seen->recovery && xid_before(seen->last_overflowed, xid));
}

/*
 * The answer for an xid that may be an unlisted transaction's subxid.  Like
 * core in that case, this reads pg_xact.
 */
static pg_noinline Progress
progress_by_parent(const SharedContents *seen, TransactionId xid)
{
	TransactionId top = sc_map_lookup(xid);

	/*
	 * A primary records a parent only just after it has assigned the child.
	 * One that has an outcome has any parent that it will ever have.
	 */
	if (top == xid && !seen->recovery)
	{
		if (!TransactionIdDidCommit(xid) && !TransactionIdDidAbort(xid))
			return PROGRESS_UNKNOWN;
		top = sc_map_lookup(xid);
	}

	if (!TransactionIdIsValid(top))
		return PROGRESS_UNKNOWN;
	return top != xid && is_listed(seen, top) && !TransactionIdDidAbort(xid) ?
		PROGRESS_RUNNING : PROGRESS_ENDED;
}

/*
 * An abort reaches pg_xact before the lists.  Meanwhile core says "running" for
 * a subxid that is cached in its PGPROC, but "ended" for any other.  That
 * matters: MultiXactIdExpand() keeps an updater that is said to be running,
 * beside the next one, who has seen it abort.  Only core knows which are cached,
 * but all are unless more are running than one PGPROC holds.
 */
static pg_noinline Progress
progress_of_listed_subxid(const SharedContents *seen, TransactionId xid)
{
	return sc_list_count(&seen->subs) > PGPROC_MAX_CACHED_SUBXIDS && TransactionIdDidAbort(xid) ?
		PROGRESS_UNKNOWN : PROGRESS_RUNNING;
}

/* The answer for an xid before xmax that is not hidden */
static inline Progress
progress_by_lists(const SharedContents *seen, TransactionId xid)
{
	bool		recent = !xid_before(xid, seen->xmin);

	if (recent && sc_list_find(&sc_tops, &seen->tops, xid) != NULL)
		return PROGRESS_RUNNING;
	if (recent && sc_list_find(&sc_subs, &seen->subs, xid) != NULL)
		return progress_of_listed_subxid(seen, xid);
	if (unlikely(seen->hidden_subxids))
		return PROGRESS_UNKNOWN;
	if (recent && may_be_unlisted(seen, xid))
		return progress_by_parent(seen, xid);
	return PROGRESS_ENDED;
}

/*
 * For a normal xid.  This needs no snapshot and no xmin.
 */
Progress
sc_progress_of(TransactionId xid)
{
	bool		in_recovery = RecoveryInProgress();

	/* Whatever the caller has seen, the version must be no older. */
	pg_read_barrier();

	for (int attempt = 0; attempt < LOCK_FREE_ATTEMPTS; attempt++)
	{
		uint64		version = sc_shared_await_version();
		SharedContents seen;
		bool		hidden;
		Progress	progress;

		if (version == VERSION_INVALID)
			break;

		sc_shared_read(&seen);
		hidden = unlikely(seen.any_hidden) && sc_is_hidden(xid);
		SC_INJECTION_POINT("snapcache-asking", NULL);

		/* pairs with the write barrier in sc_shared_begin_update() */
		pg_read_barrier();
		if (unlikely(sc_shared_version() != version))
			continue;

		if (seen.recovery != in_recovery)
			break;
		if (hidden || !xid_before(xid, seen.xmax))
			return PROGRESS_RUNNING;

		SC_INJECTION_POINT("snapcache-searching", NULL);
		progress = progress_by_lists(&seen, xid);
		if (likely(sc_list_is_intact(&sc_tops, version) && sc_list_is_intact(&sc_subs, version)))
			return progress;
	}

	return PROGRESS_UNKNOWN;
}
