/*-------------------------------------------------------------------------
 *
 * snapshots.c
 *	  Keeping track of this backend's snapshots.
 *
 * We are shown a snapshot before it is first used, but are not told when it is
 * freed.  It can't outlast its transaction, and outlasts the client's statement
 * only in an open query or as an export.  So the slot gets a range for the
 * transaction's snapshot, one for all of the statement's, and one for each open
 * query.
 *
 * Every client backend does this whether or not a table is listed, so that one can
 * be listed when the old transaction has already begun.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pruner/cutoff.h"
#include "hold/snapshots.h"
#include "hold/backend_slot.h"
#include "xid_array.h"

/* With more, each statement would spend too long on going through them. */
#define MAX_OPEN_QUERIES 64

/*
 * Core zeroes this field in each copy of a snapshot, and never reads it there.
 * When a snapshot is admitted, we set it to one more than the count of passes.
 */
#define AdmissionMark(snapshot) ((snapshot)->snapXactCompletionCount)

/* While xmax stays the same, the running xids below it only get fewer. */
typedef struct Moment
{
	TransactionId xmax;			/* invalid if there is none */
	uint32		xcnt;
} Moment;

typedef struct OpenQuery
{
	dlist_node	node;
	MemoryContextCallback at_end;
	QueryDesc  *query;
	XidRange	range;
	HoldReason	hold;
	bool		was_passed;		/* before the query began? */
} OpenQuery;

typedef struct TransactionInfo
{
	LocalTransactionId lxid;
	HoldReason	hold;
	bool		imported;
	XidRange	range;			/* of its snapshot, if it has one */
	Moment		moment;			/* of the same */
	Passes		passes;			/* as of the last publish() */
} TransactionInfo;

typedef struct StatementInfo
{
	TimestampTz start;
	HoldReason	hold;
	XidRange	range;
	Moment		held_since;		/* of the first snapshot admitted with a hold */
} StatementInfo;

static TransactionInfo xact;
static StatementInfo statement;

static dlist_head open_queries = DLIST_STATIC_INIT(open_queries);
static int	nopen_queries = 0;

/* This saves most statements an allocation. */
static OpenQuery first_query;

static inline Moment
moment_of(Snapshot snapshot)
{
	Moment		moment = {snapshot->xmax, snapshot->xcnt};

	return moment;
}

/* The xmax of a logical slot's snapshot can precede its xmin. */
static inline XidRange
range_of(Snapshot snapshot, uint64 followed)
{
	XidRange	range = {snapshot->xmin, snapshot->xmax, followed};

	if (xid_before(range.xmax, range.xmin))
		range.xmax = range.xmin;
	return range;
}

static inline void
forget_snapshots_of_statement(void)
{
	statement.range.xmin = statement.held_since.xmax = InvalidTransactionId;
}

static pg_noinline void
note_transaction_snapshot(void)
{
	Snapshot	snapshot = GetTransactionSnapshot();

	/* On 15, RESET can change the isolation level after a query. */
	if (!snapshot->copied)
		return;

	xact.range = range_of(snapshot, 0);
	xact.moment = moment_of(snapshot);

	/* A transaction with a safe snapshot has no SERIALIZABLEXACT. */
	if (ShareSerializableXact() != NULL)
		xact.hold = HOLD_SERIALIZABLE;
}

/* Forget a transaction or statement that has ended, and notice what has begun. */
static inline void
catch_up(void)
{
	TimestampTz start = GetCurrentStatementStartTimestamp();

	if (xact.lxid != sc_proc_lxid(MyProc))
	{
		memset(&xact, 0, sizeof(xact));
		xact.lxid = sc_proc_lxid(MyProc);

		/* Any other process may have snapshots that no hook is shown. */
		if (MyBackendType != B_BACKEND && !IsParallelWorker())
			xact.hold = HOLD_UNKNOWN;

		/* A procedure's statement goes on, but its snapshots do not. */
		forget_snapshots_of_statement();
	}
	if (statement.start != start)
	{
		statement.start = start;
		statement.hold = HOLD_NONE;

		forget_snapshots_of_statement();
	}

	if (IsolationUsesXactSnapshot() && !TransactionIdIsValid(xact.range.xmin) &&
		FirstSnapshotSet && !HistoricSnapshotActive())
		note_transaction_snapshot();
}

static inline bool
is_transaction_snapshot(Snapshot snapshot)
{
	return snapshot->xmin == xact.range.xmin && snapshot->xmax == xact.moment.xmax &&
		snapshot->xcnt == xact.moment.xcnt;
}

static inline void
cover(XidRange *range, const XidRange *other)
{
	if (!TransactionIdIsValid(range->xmin))
	{
		*range = *other;
		return;
	}
	if (xid_before(other->xmin, range->xmin))
		range->xmin = other->xmin;
	if (xid_before(range->xmax, other->xmax))
		range->xmax = other->xmax;
	range->followed |= other->followed;
}

static inline void
add_range(ReaderState *state, const XidRange *range)
{
	if (!TransactionIdIsValid(range->xmin))
		return;
	if (state->nranges < MAX_READER_RANGES)
		state->ranges[state->nranges++] = *range;
	else
		cover(&state->ranges[MAX_READER_RANGES - 1], range);
}

static pg_attribute_hot void
publish(void)
{
	ReaderState state;
	dlist_iter	iter;

	state.pid = MyProcPid;
	state.lxid = xact.lxid;
	state.hold = xact.hold != HOLD_NONE ? xact.hold : statement.hold;
	state.imported = xact.imported;

	state.may_lock_keys = IsolationUsesXactSnapshot() && !XactReadOnly && !IsParallelWorker();
	state.nranges = 0;
	add_range(&state, &xact.range);
	add_range(&state, &statement.range);

	if (IsolationUsesXactSnapshot() && !TransactionIdIsValid(xact.range.xmin))
		state.hold = HOLD_UNKNOWN;
	else if (nopen_queries > MAX_OPEN_QUERIES)
		state.hold = HOLD_MANY_QUERIES;
	else
	{
		dlist_foreach(iter, &open_queries)
		{
			const OpenQuery *query = dlist_container(OpenQuery, node, iter.cur);

			add_range(&state, &query->range);
			if (query->hold != HOLD_NONE)
				state.hold = query->hold;
		}
	}

	xact.passes = sc_slot_publish(&state);
}

static inline void
publish_with(Snapshot snapshot, uint64 followed)
{
	XidRange	range = range_of(snapshot, followed);

	cover(&statement.range, &range);
	publish();
}

/*
 * Can a horizon that did not know of this snapshot remove what it sees?
 *
 * Each xid below the limit had ended by then or was a passed writer, and
 * nothing of a writer's is removed if it was still running.
 */
static bool
is_overtaken(Snapshot snapshot)
{
	uint64		next = U64FromFullTransactionId(ReadNextFullTransactionId());

	if (sc_xid_near(next, snapshot->takenDuringRecovery ? snapshot->xmin : snapshot->xmax) < xact.passes.limit)
		return true;

	for (uint32 i = 0; i < snapshot->xcnt; i++)
	{
		if (sc_xid_near(next, snapshot->xip[i]) < xact.passes.limit && !TransactionIdIsInProgress(snapshot->xip[i]))
			return true;
	}
	return false;
}

static TransactionId *
copy_xids(const TransactionId *xids, int count)
{
	Size		size = count * sizeof(TransactionId);

	return count == 0 ? NULL : memcpy(MemoryContextAlloc(TopTransactionContext, size), xids, size);
}

/*
 * Bring a snapshot up to the present, for everybody who points to it.
 *
 * Its xmin stays, since that is its key among the registered snapshots.  An xmin
 * that is too low changes nothing that a snapshot sees.
 */
static void
take_again(Snapshot snapshot)
{
	static SnapshotData present = {SNAPSHOT_MVCC};
	int			subxcnt;
	TransactionId *xip;
	TransactionId *subxip;

	/* No reuse: a promotion advances xmax without moving the count. */
	present.snapXactCompletionCount = 0;
	(void) GetSnapshotData(&present);
	subxcnt = present.suboverflowed ? 0 : present.subxcnt;
	xip = copy_xids(present.xip, (int) present.xcnt);
	subxip = copy_xids(present.subxip, subxcnt);

	snapshot->xmax = present.xmax;
	snapshot->xip = xip;
	snapshot->xcnt = present.xcnt;
	snapshot->subxip = subxip;
	snapshot->subxcnt = subxcnt;
	snapshot->suboverflowed = present.suboverflowed;
	snapshot->takenDuringRecovery = false;

	/* A patched server must not take the arrays for sorted. */
	snapshot->speculativeToken = 0;
}

static inline bool
is_passed_since_admission(Snapshot snapshot)
{
	return AdmissionMark(snapshot) != xact.passes.count + 1;
}

/* In a transaction that has been passed, can this snapshot be short of anything? */
static bool
needs_check(Snapshot snapshot, HoldReason hold)
{
	const Moment *since = &statement.held_since;

	if (is_transaction_snapshot(snapshot))
		return false;

	/* This also keeps the copies of one snapshot alike. */
	if (TransactionIdIsValid(since->xmax) &&
		(snapshot->xmax == since->xmax ? snapshot->xcnt <= since->xcnt : xid_before(since->xmax, snapshot->xmax)))
		return false;

	/*
	 * Every horizon has known of a snapshot that was admitted before.  But
	 * one that has passed it since may leave gaps, which a write must not
	 * meet.
	 */
	return AdmissionMark(snapshot) == 0 || (hold == HOLD_WRITES && is_passed_since_admission(snapshot));
}

static pg_noinline void
take_again_if_overtaken(Snapshot snapshot, HoldReason hold, uint64 followed)
{
	if (!needs_check(snapshot, hold))
		return;

	while (is_overtaken(snapshot))
	{
		take_again(snapshot);
		publish_with(snapshot, followed);
	}
	AdmissionMark(snapshot) = 0;
}

/*
 * Called before a snapshot is used.  "hold" lasts for the rest of the statement.
 * Without a snapshot, only that is published.
 */
pg_attribute_hot void
sc_reader_admit(Snapshot snapshot, HoldReason hold, uint64 followed)
{
	catch_up();
	if (snapshot != InvalidSnapshot && snapshot->snapshot_type != SNAPSHOT_MVCC)
	{
		snapshot = InvalidSnapshot;
		hold = HOLD_UNKNOWN;
	}
	if (hold != HOLD_NONE)
		statement.hold = hold;

	if (snapshot == InvalidSnapshot)
	{
		publish();
		return;
	}

	publish_with(snapshot, followed);
	if (unlikely(xact.passes.count > 0))
		take_again_if_overtaken(snapshot, hold, followed);

	if (AdmissionMark(snapshot) == 0)
		AdmissionMark(snapshot) = xact.passes.count + 1;

	if (hold != HOLD_NONE && !TransactionIdIsValid(statement.held_since.xmax) &&
		!is_transaction_snapshot(snapshot) && !is_passed_since_admission(snapshot))
		statement.held_since = moment_of(snapshot);
}

static pg_attribute_hot void
forget_query(void *arg)
{
	dlist_delete(&((OpenQuery *) arg)->node);
	nopen_queries--;
}

/*
 * Make an admission last for as long as the query.  The statement's range covers
 * it for now, and a slot that still lists an ended query only holds back more.
 */
pg_attribute_hot void
sc_reader_keep_open(QueryDesc *query, HoldReason hold, uint64 followed)
{
	MemoryContext context = query->estate->es_query_cxt;
	OpenQuery  *open = nopen_queries == 0 ? &first_query : MemoryContextAlloc(context, sizeof(OpenQuery));

	open->query = query;
	open->hold = hold;
	if (query->snapshot != InvalidSnapshot && query->snapshot->snapshot_type == SNAPSHOT_MVCC)
	{
		open->range = range_of(query->snapshot, followed);
		open->was_passed = is_passed_since_admission(query->snapshot);
	}
	else
	{
		memset(&open->range, 0, sizeof(XidRange));
		open->hold = HOLD_UNKNOWN;
	}

	open->at_end.func = forget_query;
	open->at_end.arg = open;
	MemoryContextRegisterResetCallback(context, &open->at_end);
	dlist_push_tail(&open_queries, &open->node);
	nopen_queries++;
}

/*
 * Called when the query that is a client's whole statement can do no more.  Its
 * portal may keep the snapshot until the next statement.
 */
void
sc_reader_release_holds(QueryDesc *query)
{
	OpenQuery  *open = dlist_is_empty(&open_queries) ? NULL : dlist_tail_element(OpenQuery, node, &open_queries);

	if (open != NULL && open->query == query && open->hold != HOLD_NONE)
		open->hold = HOLD_NONE;
	else if (statement.hold == HOLD_NONE)
		return;

	catch_up();
	statement.hold = HOLD_NONE;
	statement.held_since.xmax = InvalidTransactionId;
	publish();
}

/* Let no horizon pass this transaction from now on. */
void
sc_reader_hold_transaction(HoldReason hold)
{
	catch_up();
	xact.hold = hold;

	sc_reader_admit(ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot, HOLD_NONE, 0);
}

bool
sc_reader_is_held(void)
{
	return xact.lxid == sc_proc_lxid(MyProc) && xact.hold != HOLD_NONE;
}

/* Called before an import */
void
sc_reader_note_import(void)
{
	catch_up();
	xact.imported = true;

	publish();
}

/* Called when the client's statement has no snapshot left but in open queries */
void
sc_reader_end_statement(void)
{
	catch_up();
	statement.hold = HOLD_NONE;

	forget_snapshots_of_statement();
	publish();
}

/*
 * Can versions have gone that this snapshot's rows lead to?  The backend must
 * have published a hold, and any snapshot but the transaction's must have been
 * admitted for writing.
 */
bool
sc_reader_may_meet_gaps(Snapshot snapshot)
{
	return sc_reader_may_have_gaps() && is_transaction_snapshot(snapshot);
}

/* If not, no snapshot of this transaction needs a guard. */
pg_attribute_hot bool
sc_reader_may_have_gaps(void)
{
	return xact.passes.count > 0 || xact.imported;
}

/*
 * A stable function opens a cursor with its caller's snapshot, which may have been
 * passed already, and can't be taken again.  Is this such a cursor's query?
 */
bool
sc_reader_opened_late(const QueryDesc *cursor)
{
	dlist_iter	iter;

	dlist_foreach(iter, &open_queries)
	{
		const OpenQuery *open = dlist_container(OpenQuery, node, iter.cur);

		if (open->query == cursor)
			return open->range.followed != 0 && open->was_passed;
	}
	return false;
}
