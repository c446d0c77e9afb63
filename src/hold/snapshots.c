/*-------------------------------------------------------------------------
 *
 * snapshots.c
 *	  Keeping track of this backend's snapshots.
 *
 * No hook sees a snapshot being taken or freed, so the slot can vouch for them only at
 * certain times: between statements, and while a query runs that is known to take none.
 * It then has a range for the transaction's snapshot and one for each open query.  What
 * a function may have taken and still have is covered by one more, which ends at the
 * moment when that function last ran.
 *
 * Every client backend does this whether or not a table is listed, so that one can be
 * listed when the old transaction has already begun.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "hold/backend_slot.h"
#include "hold/plans.h"
#include "hold/snapshots.h"
#include "xid_array.h"

/* With more, each statement would spend too long on going through them. */
#define MAX_OPEN_QUERIES 64
#define MAX_FRAMES 64

/* A SELECT, from its start to its end.  Any other ends with its statement. */
typedef struct OpenQuery
{
	dlist_node	node;
	MemoryContextCallback at_end;
	QueryDesc  *query;
	XidRange	range;
	HoldReason	hold;
	CursorKind	cursor;
	int			calls;
	bool		has_gaps;		/* was its snapshot passed in any table? */
} OpenQuery;

/* A call of the executor, or a utility command, that has not returned yet */
typedef struct Frame
{
	QueryDesc  *starting;		/* in ExecutorStart() */
	OpenQuery  *running;		/* in ExecutorRun() */
	DestReceiver *dest;			/* in a utility command whose query may settle */
	XidRange	range;			/* of the utility commands' snapshots */
	TransactionId unseen_xmax;	/* as in SlotState */
	int			calls;
	int			level;			/* of subtransactions */
	bool		settles;		/* are it and its callers known only to read? */
	bool		is_copy;		/* is it COPY TO, or part of one? */
} Frame;

typedef struct TransactionInfo
{
	LocalTransactionId lxid;
	HoldReason	hold;
	HoldReason	xid_hold;
	XidRange	range;			/* of its snapshot, if it has one */
	uint32		xcnt;			/* of the same */
	int			depth;			/* the frames in use */
	int			output_depth;	/* see sc_enter_output_function() */
	int			cached_calls;	/* that any function may make unannounced */
	TransactionId unseen_xmax;	/* of snapshots that C code may have kept */
	bool		uses_c;
	bool		c_has_run;		/* since unseen_xmax was set? */
	bool		imported;
	bool		was_read_only;
	bool		published;
	bool		is_held;		/* as of the last publish() */
	bool		passed;			/* likewise */
} TransactionInfo;

typedef struct StatementInfo
{
	TimestampTz start;
	HoldReason	hold;
	XidRange	range;			/* only tells how long the hold has lasted */
} StatementInfo;

bool		sc_has_statement_hold = false;

static TransactionInfo xact;
static StatementInfo statement;

/* The first stands for the client, and stays empty. */
static Frame frames[MAX_FRAMES + 1];

static dlist_head open_queries = DLIST_STATIC_INIT(open_queries);
static int	nopen_queries = 0;

/* This saves most statements an allocation. */
static OpenQuery first_query;

/* The xmax of a logical slot's snapshot can precede its xmin. */
static inline XidRange
range_of(Snapshot snapshot)
{
	XidRange	range = {snapshot->xmin, snapshot->xmax, 0};

	if (xid_before(range.xmax, range.xmin))
		range.xmax = range.xmin;
	return range;
}

static inline bool
is_mvcc(Snapshot snapshot)
{
	return snapshot != InvalidSnapshot && snapshot->snapshot_type == SNAPSHOT_MVCC;
}

/* No snapshot has a later xmax.  The lower half can be read without XidGenLock. */
static inline TransactionId
present_xmax(void)
{
	return XidFromFullTransactionId(TransamVariables->nextXid);
}

static inline void
end_statement(void)
{
	statement.hold = HOLD_NONE;
	statement.range.xmin = InvalidTransactionId;
	sc_has_statement_hold = false;
}

static pg_noinline void
note_transaction_snapshot(void)
{
	Snapshot	snapshot = GetTransactionSnapshot();

	/* On 15, RESET can change the isolation level after a query. */
	if (!snapshot->copied)
		return;

	xact.range = range_of(snapshot);
	xact.xcnt = snapshot->xcnt;

	/* A transaction with a safe snapshot has no SERIALIZABLEXACT. */
	if (ShareSerializableXact() != NULL)
		xact.hold = HOLD_SERIALIZABLE;
}

/* Forget a transaction or statement that has ended, and notice what has begun. */
static inline void
catch_up(void)
{
	if (xact.lxid != sc_proc_lxid(MyProc))
	{
		memset(&xact, 0, sizeof(xact));
		xact.lxid = sc_proc_lxid(MyProc);

		/* Any other process may have snapshots that no hook is shown. */
		if (MyBackendType != B_BACKEND && !IsParallelWorker())
			xact.hold = xact.xid_hold = HOLD_UNKNOWN;
	}
	if (sc_has_statement_hold && statement.start != GetCurrentStatementStartTimestamp())
		end_statement();

	if (IsolationUsesXactSnapshot() && !TransactionIdIsValid(xact.range.xmin) &&
		FirstSnapshotSet && !HistoricSnapshotActive())
		note_transaction_snapshot();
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
add_range(SlotState *state, const XidRange *range)
{
	if (!TransactionIdIsValid(range->xmin))
		return;
	if (state->nranges < MAX_SLOT_RANGES)
		state->ranges[state->nranges++] = *range;
	else
		cover(&state->ranges[MAX_SLOT_RANGES - 1], range);
}

/*
 * What a query's functions hold for as long as it is open.
 *
 * A stable function opens cursors with the query's snapshot, on any table, and
 * WHERE CURRENT OF follows a chain from there.  Under REPEATABLE READ that meets
 * chain_guard.c, whose error is not allowed under READ COMMITTED.
 */
static pg_noinline HoldReason
hold_for_calls(int calls)
{
	if ((calls & (CALLS_STABLE | CALLS_VOLATILE)) != 0)
		calls |= xact.cached_calls;

	if ((calls & CALLS_C) != 0)
		return HOLD_C_FUNCTION;
	if ((calls & CALLS_CURSOR) != 0)
		return HOLD_RETURNS_CURSOR;
	if ((calls & CALLS_STABLE) != 0 && !IsolationUsesXactSnapshot())
		return HOLD_STABLE_FUNCTION;
	return HOLD_NONE;
}

static inline bool
takes_snapshots(const Frame *frame)
{
	return (frame->calls & CALLS_VOLATILE) != 0 && !IsolationUsesXactSnapshot();
}

/* C code can keep a snapshot until the transaction ends, and runs only in a hold. */
static pg_noinline void
cover_c_code(SlotState *state)
{
	if (state->hold != HOLD_NONE)
	{
		xact.c_has_run = true;
		return;
	}

	if (xact.c_has_run)
		xact.unseen_xmax = present_xmax();
	xact.c_has_run = false;

	if (!TransactionIdIsValid(state->unseen_xmax) || xid_before(state->unseen_xmax, xact.unseen_xmax))
	{
		state->unseen_xmax = xact.unseen_xmax;
		state->unseen_reason = HOLD_C_FUNCTION;
	}
}

static pg_attribute_hot void
publish(void)
{
	const Frame *frame = &frames[xact.depth];
	HoldReason	hold = takes_snapshots(frame) ? HOLD_VOLATILE_FUNCTION : HOLD_NONE;
	SlotState state;
	dlist_iter	iter;

	state.nranges = 0;
	add_range(&state, &xact.range);
	add_range(&state, &frame->range);
	add_range(&state, &statement.range);

	if (nopen_queries <= MAX_OPEN_QUERIES)
	{
		dlist_foreach(iter, &open_queries)
		{
			const OpenQuery *query = dlist_container(OpenQuery, node, iter.cur);
			HoldReason	its_hold = query->hold == HOLD_NONE && query->calls != 0 ?
				hold_for_calls(query->calls) : query->hold;

			add_range(&state, &query->range);
			if (its_hold != HOLD_NONE)
				hold = its_hold;
		}
	}

	if (xact.hold != HOLD_NONE)
		hold = xact.hold;
	else if (statement.hold != HOLD_NONE)
		hold = statement.hold;
	else if (IsolationUsesXactSnapshot() ? !TransactionIdIsValid(xact.range.xmin) : state.nranges == 0)
		hold = HOLD_UNKNOWN;

	state.pid = MyProcPid;
	state.lxid = xact.lxid;
	state.hold = hold;
	state.xid_hold = xact.xid_hold;
	state.imported = xact.imported;
	state.may_lock_keys = IsolationUsesXactSnapshot() && !XactReadOnly && !IsParallelWorker();
	state.unseen_xmax = frame->unseen_xmax;
	state.unseen_reason = HOLD_VOLATILE_FUNCTION;
	if (unlikely(xact.uses_c))
		cover_c_code(&state);

	xact.was_read_only |= hold == HOLD_NONE && !state.may_lock_keys;
	xact.is_held = hold != HOLD_NONE;
	xact.published = true;
	xact.passed = sc_slot_publish(&state, frame->settles && xact.output_depth == 0);
}

/* The caller has caught up. */
static inline Frame *
push_frame(void)
{
	const Frame *outer = &frames[xact.depth];
	Frame	   *frame;

	if (likely(xact.depth < MAX_FRAMES))
		xact.depth++;
	else
		xact.hold = HOLD_MANY_QUERIES;

	frame = &frames[xact.depth];
	frame->range = outer->range;
	frame->is_copy = outer->is_copy;
	frame->unseen_xmax = takes_snapshots(outer) || TransactionIdIsValid(outer->unseen_xmax) ?
		present_xmax() : InvalidTransactionId;
	frame->starting = NULL;
	frame->running = NULL;
	frame->dest = NULL;
	frame->calls = 0;
	frame->level = GetCurrentTransactionNestLevel();
	frame->settles = false;
	return frame;
}

/* A procedure's frames are forgotten when it commits. */
static inline void
pop_frames(int outer)
{
	catch_up();
	xact.depth = Min(xact.depth, outer);
}

pg_attribute_hot void
sc_leave(int outer)
{
	pop_frames(outer);
	if (xact.depth == 0 && !xact.is_held)
		sc_slot_unsettle();
	else if (xact.published)
		publish();
}

/* Called when a subtransaction aborts */
void
sc_leave_subtransaction(void)
{
	int			depth = xact.depth;

	if (xact.lxid != sc_proc_lxid(MyProc))
		return;

	while (xact.depth > 0 && frames[xact.depth].level >= GetCurrentTransactionNestLevel())
		xact.depth--;
	if (xact.depth < depth && xact.published)
		publish();
}

pg_attribute_hot int
sc_enter_start(QueryDesc *query)
{
	int			outer;

	catch_up();
	outer = xact.depth;
	if (outer > 0)
		sc_slot_unsettle();
	push_frame()->starting = query;
	return outer;
}

static pg_attribute_hot void
forget_query(void *arg)
{
	dlist_delete(&((OpenQuery *) arg)->node);
	nopen_queries--;
}

static inline uint64
followed_by(const QueryDesc *query)
{
	/* If a read-only transaction writes after all, it meets the guard. */
	return IsolationUsesXactSnapshot() && XactReadOnly ? 0 : sc_updatable_tables(query->plannedstmt);
}

/*
 * Has a function given a cursor the snapshot of a query that was passed?  It takes
 * one that nobody knew of when that query began.
 */
static pg_noinline bool
inherits_gaps(const XidRange *range)
{
	for (const Frame *frame = &frames[xact.depth]; frame > frames; frame--)
	{
		if (frame->running != NULL && frame->running->range.xmin == range->xmin &&
			frame->running->range.xmax == range->xmax)
			return true;
	}
	return false;
}

/*
 * "hold" lasts for as long as a SELECT is open.  "calls" has those that were not
 * announced.  A slot that still lists an ended query only holds back more.
 */
pg_attribute_hot void
sc_leave_start(int outer, QueryDesc *query, HoldReason hold, CursorKind cursor, int calls)
{
	MemoryContext context = query->estate->es_query_cxt;
	OpenQuery  *open;

	calls |= frames[xact.depth].calls;
	xact.depth = outer;
	if ((calls & CALLS_C) != 0)
		xact.uses_c = xact.c_has_run = true;

	if (query->operation != CMD_SELECT)
	{
		if (unlikely(calls != 0))
			publish();
		return;
	}

	open = nopen_queries == 0 ? &first_query : MemoryContextAlloc(context, sizeof(OpenQuery));
	open->query = query;
	open->hold = hold;
	open->cursor = cursor;
	open->calls = calls;
	open->has_gaps = false;
	if (is_mvcc(query->snapshot))
		open->range = range_of(query->snapshot);
	else
	{
		open->range.xmin = InvalidTransactionId;
		open->hold = HOLD_UNKNOWN;
	}

	/* The unnamed portal is nearly always run at once, and to its end. */
	if (cursor == CURSOR_UNNAMED)
		open->range.followed = PG_UINT64_MAX;
	else if (cursor == CURSOR_NAMED)
		open->range.followed = followed_by(query);

	open->at_end.func = forget_query;
	open->at_end.arg = open;
	MemoryContextRegisterResetCallback(context, &open->at_end);
	dlist_push_tail(&open_queries, &open->node);
	if (unlikely(++nopen_queries > MAX_OPEN_QUERIES))
		xact.hold = HOLD_MANY_QUERIES;

	if (xact.published)
		publish();
	if (unlikely(xact.passed) && cursor == CURSOR_NAMED)
		open->has_gaps = inherits_gaps(&open->range);
}

static inline OpenQuery *
find_open_query(const QueryDesc *query)
{
	dlist_iter	iter;

	dlist_reverse_foreach(iter, &open_queries)
	{
		OpenQuery  *open = dlist_container(OpenQuery, node, iter.cur);

		if (open->query == query)
			return open;
	}
	return NULL;
}

/*
 * May the backend settle in this query?  Not if its caller is unknown, as when the
 * planner or a parameter calls a function: that may go on to write with the same
 * snapshot.
 */
static inline bool
has_known_caller(const QueryDesc *query, const Frame *outer)
{
	CommandDest dest = query->dest->mydest;

	if (outer == frames)
		return dest == DestRemote || dest == DestRemoteExecute || dest == DestTupleQueue;
	return outer->settles || query->dest == outer->dest || (outer->dest != NULL && dest == DestCopyOut);
}

/* For a SELECT */
pg_attribute_hot int
sc_enter_run(QueryDesc *query, uint64 count)
{
	OpenQuery  *open = nopen_queries <= MAX_OPEN_QUERIES ? find_open_query(query) : NULL;
	Frame	   *frame;
	int			outer;

	catch_up();
	outer = xact.depth;
	frame = push_frame();
	if (open != NULL)
	{
		frame->running = open;
		frame->calls = open->calls;
		frame->settles = has_known_caller(query, &frames[outer]);

		/* Only a function, or the client's next statement, could name it. */
		if (open->cursor == CURSOR_UNNAMED)
		{
			open->has_gaps = count == 0 && open->calls == 0;
			open->range.followed = open->has_gaps ? 0 : followed_by(query);
		}
	}
	publish();
	return outer;
}

/*
 * For a utility command that reads tables only with the active snapshot, or through
 * one query that sends its rows to "dest" or to COPY.  That is NULL unless the
 * command is the client's.
 */
int
sc_enter_utility(DestReceiver *dest, bool is_copy, bool settles)
{
	Frame	   *frame;
	int			outer;

	catch_up();
	outer = xact.depth;
	frame = push_frame();
	frame->dest = dest;
	frame->is_copy |= is_copy;
	frame->settles = settles && dest != NULL;
	if (ActiveSnapshotSet() && is_mvcc(GetActiveSnapshot()))
	{
		XidRange	range = range_of(GetActiveSnapshot());

		cover(&frame->range, &range);
	}
	publish();
	return outer;
}

/* Let nothing pass the rest of the client's statement. */
pg_attribute_hot void
sc_hold_statement(HoldReason hold, Snapshot snapshot)
{
	catch_up();
	statement.start = GetCurrentStatementStartTimestamp();
	statement.hold = hold;
	if (!TransactionIdIsValid(statement.range.xmin) && is_mvcc(snapshot))
		statement.range = range_of(snapshot);
	sc_has_statement_hold = true;
	publish();
}

/* Or the rest of the transaction */
void
sc_hold_transaction(HoldReason hold)
{
	catch_up();
	xact.hold = hold;

	/* On a stock server its xid keeps those TIDs from being used again. */
	if (hold == HOLD_READS_CTID)
		xact.xid_hold = hold;
	publish();
}

/*
 * Called when the client's statement can do no more.  The portal of its query, if
 * it is one, may keep the snapshot until the next statement.
 */
void
sc_release_statement(const QueryDesc *query)
{
	OpenQuery  *open = query != NULL && nopen_queries <= MAX_OPEN_QUERIES ? find_open_query(query) : NULL;

	if (open != NULL)
	{
		if (open->hold == HOLD_NONE && open->calls == 0 && !sc_has_statement_hold)
			return;
		open->hold = HOLD_NONE;
		open->calls = 0;
		open->range.followed = 0;
	}

	catch_up();
	end_statement();
	publish();
}

/*
 * Called before code of these kinds can run for the first time.
 *
 * What a query prepares as it starts lasts as long as the query.  Anything else may
 * be kept until the transaction ends, as PL/pgSQL keeps its expressions, and we will
 * not be told again.
 */
void
sc_note_calls(int calls)
{
	Frame	   *frame;
	HoldReason	hold;

	catch_up();
	frame = &frames[xact.depth];
	if (frame != frames)
		frame->calls |= calls;
	if (frame->starting != NULL && frame->starting->estate != NULL &&
		frame->starting->estate->es_query_cxt == CurrentMemoryContext)
		return;

	if (frame->running != NULL)
		frame->running->calls |= calls;
	xact.cached_calls |= calls;
	xact.uses_c |= (calls & CALLS_C) != 0;

	hold = hold_for_calls(calls);
	if (hold != HOLD_NONE && statement.hold == HOLD_NONE)
		sc_hold_statement(hold, ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot);
	else
		publish();
}

/* Called before an import */
void
sc_note_import(void)
{
	catch_up();
	xact.imported = true;
	publish();
}

bool
sc_is_copying(void)
{
	return xact.lxid == sc_proc_lxid(MyProc) && frames[xact.depth].is_copy;
}

/*
 * COPY TO is unsettled only while it is in an extension's output function, or no
 * dump of such a type would be passed.  If the function raises an error, the second
 * of these is called too.
 */
void
sc_enter_output_function(void)
{
	xact.output_depth++;
	sc_slot_unsettle();
}

void
sc_leave_output_function(void)
{
	if (--xact.output_depth == 0 && frames[xact.depth].settles)
		sc_slot_settle();
}

/* If not, no snapshot of this transaction needs a guard.  It has published a hold. */
pg_attribute_hot bool
sc_may_have_gaps(void)
{
	return xact.passed || xact.imported;
}

/*
 * Can versions have gone that this snapshot's rows lead to?  Any but the
 * transaction's is newer than each round that has passed this backend.
 */
bool
sc_may_meet_gaps(Snapshot snapshot)
{
	XidRange	range = range_of(snapshot);

	return sc_may_have_gaps() && range.xmin == xact.range.xmin && range.xmax == xact.range.xmax &&
		snapshot->xcnt == xact.xcnt;
}

/* Has the transaction's snapshot been passed only with may_lock_keys? */
bool
sc_has_held_referenced_tables(void)
{
	return !xact.imported && !xact.was_read_only;
}

/* Most cursors hold back their tables from the start.  Is this one that has not? */
bool
sc_cursor_may_meet_gaps(const QueryDesc *cursor)
{
	const OpenQuery *open = find_open_query(cursor);

	return open != NULL && open->has_gaps;
}
