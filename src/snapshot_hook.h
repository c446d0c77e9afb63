/*-------------------------------------------------------------------------
 *
 * snapshot_hook.h
 *	  Hooks that let a preloaded library supply MVCC snapshots.
 *
 * A library finds the API through the rendezvous variable named
 * SNAPSHOT_HOOK_RENDEZVOUS, and checks its version before anything else.  It
 * need not link against any symbol declared here, so the same binary can be
 * loaded by a server that lacks these hooks.
 *
 * src/include/storage/snapshot_hook.h
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPSHOT_HOOK_H
#define SNAPSHOT_HOOK_H

#include "access/transam.h"
#include "utils/snapshot.h"

#define SNAPSHOT_HOOK_RENDEZVOUS	"snapshot_hook_api"

/* Raise this with any change to the hooks, or to what they may rely on. */
#define SNAPSHOT_HOOK_VERSION		2

/*
 * Everything that changes the result of a ProcArray scan, but for the flip of
 * RecoveryInProgress().  Each event comes with a new xactCompletionCount, and
 * each new count with an event.
 */
typedef enum XidEvent
{
	/* Top-level transaction xid ended.  Its subxids are not passed. */
	XID_EVENT_END,
	/* This backend aborted subxact xid and its children.  Can repeat. */
	XID_EVENT_SUBXACT_ABORT,
	/* This backend handed its xids to a prepared transaction. */
	XID_EVENT_PREPARE,
	/* Replay removed xid and subxids from KnownAssignedXids: they ended. */
	XID_EVENT_REPLAY_END,
	/* Replay moved subxids from KnownAssignedXids to pg_subtrans. */
	XID_EVENT_REPLAY_ASSIGNMENT,
	/* KnownAssignedXids or latestCompletedXid changed in some other way. */
	XID_EVENT_REPLAY_RESET,
	/* Replay is over, or there was none.  No xid has been assigned yet. */
	XID_EVENT_RECOVERY_END,
	/* Prepared xid was recovered.  nsubxids is -1 if its cache overflowed. */
	XID_EVENT_RECOVERED,
} XidEvent;

/* What the GlobalVis* bounds are derived from, besides the snapshot itself */
typedef struct SnapshotHorizon
{
	FullTransactionId latest_completed;
	TransactionId oldest_xid;
} SnapshotHorizon;

struct PGPROC;

/*
 * Any of these may be NULL.  Those that report a change run under a heavily
 * used lock, some of them after commit, so they must not allocate memory,
 * raise an error or acquire an LWLock.
 */
typedef struct SnapshotHooks
{
	/*
	 * Called by GetSnapshotData() with the arrays allocated and ProcArrayLock
	 * not held.  Either fill the snapshot, see to MyProc->xmin and
	 * TransactionXmin, call finish() and return true; or return false to have
	 * it built the usual way.
	 */
	bool		(*get_snapshot) (Snapshot snapshot);

	/* This backend was assigned xid.  XidGenLock is held exclusively. */
	void		(*xid_assigned) (TransactionId xid, bool isSubXact);

	/*
	 * Called with ProcArrayLock held exclusively, after the change.  But an
	 * ending transaction's PGPROC may be cleared only afterwards.
	 */
	void		(*xid_event) (XidEvent event, TransactionId xid,
							  int nsubxids, const TransactionId *subxids);

	/* Writes to pg_subtrans, reported with the page's SLRU lock held */
	void		(*subtrans_page_zeroed) (int64 pageno);
	void		(*subtrans_parent_set) (TransactionId xid, TransactionId parent);

	/* Answers SubTransGetTopmostTransaction(), or returns an invalid xid. */
	TransactionId (*subtrans_topmost) (TransactionId xid);

	/* Returns true only if xid surely has no ancestor at or before bound. */
	bool		(*subtrans_rules_out) (TransactionId xid, TransactionId bound);

	/*
	 * get_snapshot may store an xmin before it knows that the snapshot is
	 * current.  This is called, with ProcArrayLock held, before the server
	 * acts on any backend's xmin.  Return that xmin, unless it is tentative:
	 * then see to it that it is never used, and return an invalid xid.
	 */
	TransactionId (*settle_xmin) (const struct PGPROC *proc);

	/*
	 * Answer TransactionIdIsInProgress() for an xid of another backend and
	 * return true, or return false to have the ProcArray searched.  The
	 * caller may hold buffer locks, and may have no snapshot.  Once the
	 * answer is "no", pg_xact must have any outcome and later snapshots must
	 * agree.
	 */
	bool		(*xid_in_progress) (TransactionId xid, bool *running);

	/*
	 * For CopySnapshot(): return NULL, or a copy of the struct that is
	 * allocated in TopTransactionContext and points to arrays that other
	 * copies may share.  They must stay as they are until the copy is passed
	 * to free_snapshot, or that context is reset.  free_snapshot is called
	 * for other copies too.
	 */
	Snapshot	(*copy_snapshot) (Snapshot snapshot);
	void		(*free_snapshot) (Snapshot snapshot);

	/*
	 * This backend has begun a transaction.  Its fpLocalTransactionId is set,
	 * and a full memory barrier has followed.  Must not raise an error.
	 */
	void		(*transaction_started) (void);

	/*
	 * Called with ProcArrayLock held while horizons are computed, with the
	 * numbers of the PGPROCs that remain, in ascending order.  Return how
	 * many of these, from the first on, surely have neither an xid nor an
	 * xmin.
	 */
	int			(*count_idle_procs) (const int *pgprocnos, int count);

	/*
	 * Return true if the horizons for this database can't have passed xid, so
	 * that it is no use computing them.  A wrong "true" only delays pruning.
	 */
	bool		(*xid_is_held_back) (TransactionId xid);
} SnapshotHooks;

typedef struct SnapshotHookAPI
{
	/* SNAPSHOT_HOOK_VERSION; the first field in every version */
	int			version;

	/* Install hooks, at preload only.  Fails if another library has. */
	bool		(*install) (const SnapshotHooks *hooks);

	/*
	 * Fill a snapshot from the ProcArray, leaving out the caller's own xids,
	 * and change nothing else.  Caller holds ProcArrayLock.
	 */
	void		(*scan) (Snapshot snapshot);

	/*
	 * Make a filled snapshot ready for use.  horizon may be NULL if this
	 * backend has finished the same snapshot before.
	 */
	void		(*finish) (Snapshot snapshot, const SnapshotHorizon *horizon);

	/*
	 * For xid_event during replay: store the KnownAssignedXids in [from, to)
	 * in ascending order and return their number.  An invalid "from" means no
	 * lower bound.  Also returns lastOverflowedXid.
	 */
	int			(*known_assigned_xids) (TransactionId from, TransactionId to,
										TransactionId *xids,
										TransactionId *lastOverflowedXid);
} SnapshotHookAPI;

/*
 * An MVCC snapshot whose xip and subxip are both in ascending order can be
 * marked so, and XidInMVCCSnapshot() then bisects them.  The mark is kept in
 * speculativeToken, which only dirty snapshots otherwise need.  It depends on
 * the other fields, so that it lapses if code unaware of it alters a copy or
 * builds a snapshot in recycled memory.  It is always odd.
 */
#define SnapshotSortedMark(snapshot) \
	(2 * ((snapshot)->xmin + (snapshot)->xmax + (snapshot)->xcnt + \
		  (uint32) (snapshot)->subxcnt) + 0x50A7ED01)
#define SnapshotIsSorted(snapshot) \
	((snapshot)->speculativeToken == SnapshotSortedMark(snapshot))
#define SnapshotSetSorted(snapshot, sorted) \
	((snapshot)->speculativeToken = (sorted) ? SnapshotSortedMark(snapshot) : 0)

/* For the server's own use; in procarray.c */
extern SnapshotHooks snapshot_hooks;

extern void PublishSnapshotHookAPI(void);
extern void ProcArrayReportChange(XidEvent event, TransactionId xid,
								  int nsubxids, const TransactionId *subxids);

#endif							/* SNAPSHOT_HOOK_H */
