/*-------------------------------------------------------------------------
 *
 * snapshots.c
 *	  Keeping track of this backend's snapshots.
 *
 * No hook sees a snapshot being taken or freed.  But each that a statement uses is the active
 * one at some call that we do see: of the executor, a utility command or a function.  So the
 * slot has a range for the transaction's snapshot, one for each open query, and one for each
 * such call that has not returned.  It is complete at the start of one whose callers are known.
 *
 * Every client backend does this whether or not a table is listed, so that one can be
 * listed when the old transaction has already begun.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "replication/walsender.h"
#include "storage/predicate.h"
#include "tcop/pquery.h"
#include "utils/snapmgr.h"

#include "hold/plain_query.h"
#include "hold/snapshots.h"
#include "wide_xid.h"

#define MAX_FRAMES 64

/* A call that has not returned yet */
typedef struct Frame
{
	const void *callee;			/* a QueryDesc that is starting, or an
								 * FmgrInfo */
	OpenQuery  *running;		/* in ExecutorRun() */
	XidRange	range;			/* of the active snapshot, unless that is a
								 * query's */
	int			level;			/* of subtransactions */
	uint8		calls;
	uint8		kind;			/* a UtilityKind */
	bool		is_starting;	/* in ExecutorStart() */
	bool		settles;

	/* These hold for all that it calls, too. */
	bool		is_known;		/* are all its callers' snapshots? */
	bool		in_unknown;		/* UTILITY_UNKNOWN */
	bool		in_ddl;			/* UTILITY_DDL */
	bool		in_copy;		/* COPY TO */
} Frame;

typedef struct TransactionInfo
{
	XidRange	range;			/* of its snapshot, if it has one */
	uint32		xcnt;			/* of the same */
	int			depth;			/* the frames in use */
	TransactionId unseen_xmax;	/* of snapshots that C code may have kept */
	uint8		hold;
	uint8		xid_hold;
	uint8		cached_calls;	/* that any function may make unannounced */
	bool		uses_c;
	bool		c_has_run;		/* since unseen_xmax was set? */
	bool		imported;
	bool		stays_read_only;
	bool		was_read_only;	/* while it could be passed */
	bool		published;
	bool		holds_any;		/* has the last publish() shown a hold? */
	bool		is_current;		/* would publish() say the same again? */
} TransactionInfo;

typedef struct StatementInfo
{
	TimestampTz start;
	HoldReason	hold;
	XidRange	range;			/* only tells how long the hold has lasted */
} StatementInfo;

Portal		sc_procedure = NULL;
PlainQuery	sc_plain;

static TransactionInfo xact;
static StatementInfo statement;

/* The tables whose ctid the transaction has read */
static HeldTables with_tids;

/* The first stands for the client, and stays empty. */
static Frame frames[MAX_FRAMES + 1];

static inline void
end_statement(void)
{
	statement.hold = HOLD_NONE;
	statement.range.xmin = InvalidTransactionId;
}

static pg_noinline void
note_transaction_snapshot(void)
{
	Snapshot	snapshot = GetTransactionSnapshot();

	/* On 15, RESET can change the isolation level after a query. */
	if (!snapshot->copied)
		return;

	xact.range = sc_range_of(snapshot);
	xact.xcnt = snapshot->xcnt;
	xact.is_current = false;

	/* A transaction with a safe snapshot has no SERIALIZABLEXACT. */
	if (ShareSerializableXact() != NULL)
		xact.hold = HOLD_SERIALIZABLE;
}

/* Make the calls that were left out for a query which has been plain so far. */
static void
take_over(QueryDesc *query, PlainStep step, bool is_named)
{
	OpenQuery  *open;

	(void) sc_enter_start(query);
	open = step != PLAIN_STARTING ? sc_leave_start(0, query) : NULL;

	if (step == PLAIN_RUNNING)
	{
		open->has_gaps = !sc_changes_rows(query);
		(void) sc_enter_run(query, 0);
	}
	else if (step == PLAIN_FINISHING)
		(void) sc_enter_finish(query);
	else if (step == PLAIN_HAS_RUN && !is_named && !sc_changes_rows(query))
		open->held.count = 0;
	else if (open != NULL && !sc_changes_rows(query))
		sc_open_portal(open, is_named);
}

static pg_noinline void
begin_tracking(void)
{
	QueryDesc  *plain = sc_plain.lxid == sc_proc_lxid(MyProc) ? sc_plain.query : NULL;

	memset(&xact, 0, sizeof(xact));
	with_tids.count = 0;
	sc_plain.tracked_lxid = sc_proc_lxid(MyProc);
	sc_plain.query = NULL;
	if (!sc_plain.is_client)
	{
		sc_attach_slot();
		sc_plain.is_client = MyBackendType == B_BACKEND;

		/* A walsender may use its new slot's snapshot. */
		xact.imported = am_db_walsender;

		/* Any other process may have snapshots that no hook is shown. */
		if (!sc_plain.is_client && !am_db_walsender && !IsParallelWorker())
			xact.hold = xact.xid_hold = HOLD_UNKNOWN;
	}

	xact.published = sc_my_slot->state.lxid == sc_plain.tracked_lxid;
	if (plain != NULL)
		take_over(plain, sc_plain.step, sc_plain.portal->name[0] != '\0');
}

static inline bool
is_tracking(void)
{
	return sc_plain.tracked_lxid == sc_proc_lxid(MyProc);
}

/* Forget a transaction or statement that has ended, and notice what has begun. */
static inline void
catch_up(void)
{
	if (!is_tracking())
		begin_tracking();
	if (unlikely(statement.hold != HOLD_NONE) && statement.start != GetCurrentStatementStartTimestamp())
	{
		end_statement();
		xact.is_current = false;
	}

	if (unlikely(IsolationUsesXactSnapshot()) && !TransactionIdIsValid(xact.range.xmin) &&
		FirstSnapshotSet && !HistoricSnapshotActive())
		note_transaction_snapshot();
}

/* Returns its index.  Without room, the last grows to cover it. */
static inline int
add_range(SlotState *state, const XidRange *range)
{
	XidRange   *last = &state->ranges[MAX_SLOT_RANGES - 1];
	int			index = 0;

	while (index < state->nranges && !sc_same_range(&state->ranges[index], range))
		index++;

	if (index == MAX_SLOT_RANGES)
	{
		index--;
		if (xid_before(range->xmin, last->xmin))
			last->xmin = range->xmin;
		if (xid_before(last->xmax, range->xmax))
			last->xmax = range->xmax;
	}
	else if (index == state->nranges)
		state->ranges[state->nranges++] = *range;

	if (range->hold != HOLD_NONE)
		state->ranges[index].hold = range->hold;
	return index;
}

static inline void
add_range_if_valid(SlotState *state, XidRange range)
{
	if (TransactionIdIsValid(range.xmin))
		(void) add_range(state, &range);
}

/* Returns false if there is no room. */
static inline bool
add_table(SlotState *state, Oid relid, HoldReason reason, int range)
{
	TableHold	hold = {relid, reason, range};

	if (state->ntables == MAX_SLOT_TABLES)
		return false;
	state->tables[state->ntables++] = hold;
	return true;
}

static inline bool
add_tables(SlotState *state, const HeldTables *held, int range)
{
	bool		fits = held->count <= MAX_HELD_TABLES;

	for (int i = 0; fits && i < held->count; i++)
		fits = add_table(state, held->tables[i].relid, held->tables[i].reason, range);
	return fits;
}

/*
 * What functions hold for as long as they can be called.
 *
 * A stable function opens cursors with its caller's snapshot, on any table, and
 * WHERE CURRENT OF follows a chain from there.  Under REPEATABLE READ that meets
 * chain_guard.c, whose error is not allowed under READ COMMITTED.
 */
static HoldReason
hold_for_calls(int calls)
{
	if ((calls & (CALLS_STABLE | CALLS_VOLATILE)) != 0)
		calls |= xact.cached_calls;

	if ((calls & CALLS_C) != 0)
		return HOLD_C_FUNCTION;
	if ((calls & CALLS_CURSOR) != 0)
		return HOLD_RETURNS_CURSOR;
	if ((calls & CALLS_STABLE) == 0 || IsolationUsesXactSnapshot())
		return HOLD_NONE;

	/*
	 * An expression that a function keeps is given snapshots that we don't
	 * see.
	 */
	return xact.stays_read_only && (xact.cached_calls & CALLS_STABLE) == 0 ? HOLD_NONE : HOLD_STABLE_FUNCTION;
}

static pg_noinline void
add_calls(SlotState *state, int calls, int range)
{
	HoldReason	hold = hold_for_calls(calls);

	/* These may use other snapshots than the query's. */
	if (hold == HOLD_C_FUNCTION || (hold != HOLD_NONE && (xact.cached_calls & CALLS_STABLE) != 0))
		state->hold = hold;
	else if (hold != HOLD_NONE)
		state->ranges[range].hold = hold;
}

static inline void
add_query(SlotState *state, const OpenQuery *query)
{
	int			range;

	if (unlikely(!TransactionIdIsValid(query->range.xmin)))
	{
		state->hold = HOLD_UNKNOWN;
		return;
	}

	range = add_range(state, &query->range);
	if (query->held.count > 0 && !add_tables(state, &query->held, range))
		state->ranges[range].hold = HOLD_TOO_MANY;
	if (unlikely(query->calls != 0))
		add_calls(state, query->calls, range);
}

/* C code can keep a snapshot until the transaction ends, and runs only in a hold. */
static void
cover_c_code(SlotState *state)
{
	if (state->hold != HOLD_NONE)
		xact.c_has_run = true;
	else if (xact.c_has_run)
	{
		xact.unseen_xmax = (TransactionId) sc_next_wide_xid();
		xact.c_has_run = false;
	}
	state->unseen_xmax = xact.unseen_xmax;
}

/* All that most statements don't have */
static pg_noinline void
add_the_rest(SlotState *state)
{
	const Frame *top = &frames[xact.depth];

	add_range_if_valid(state, xact.range);
	if (sc_procedure != NULL)
		add_range_if_valid(state, sc_range_of(sc_procedure->portalSnapshot));
	for (const Frame *frame = frames + 1; frame <= top; frame++)
		add_range_if_valid(state, frame->range);
	add_range_if_valid(state, statement.range);

	state->may_lock_keys = IsolationUsesXactSnapshot() && !XactReadOnly && !IsParallelWorker();
	if (state->may_lock_keys)
		(void) add_table(state, InvalidOid, HOLD_MAY_LOCK_KEYS, WHOLE_TRANSACTION);
	if (top->in_ddl)
		(void) add_table(state, InvalidOid, HOLD_DDL, WHOLE_TRANSACTION);
	if (!add_tables(state, &with_tids, WHOLE_TRANSACTION))
		xact.hold = xact.xid_hold = HOLD_TOO_MANY;

	if (top->in_unknown)
		state->hold = HOLD_UTILITY;
	if (IsolationUsesXactSnapshot() && !TransactionIdIsValid(xact.range.xmin))
		state->hold = HOLD_UNKNOWN;
}

/* A function's expression that calls one which is not seen has a hidden snapshot. */
static inline bool
is_complete(const Frame *frame)
{
	if (unlikely((xact.cached_calls & CALLS_UNSEEN) != 0) && !IsolationUsesXactSnapshot() &&
		(frame != frames + 1 || frame->running == NULL || frame->running->calls != 0 || sc_procedure != NULL))
		return false;
	return frame->is_known;
}

/* At the start of a call that we see, no snapshot is hidden below the active one. */
static pg_attribute_hot void
publish(bool at_call)
{
	const Frame *frame = &frames[xact.depth];
	bool		complete = is_complete(frame);
	SlotState	state;
	dlist_iter	iter;

	state.nranges = state.ntables = 0;
	state.hold = HOLD_NONE;
	state.may_lock_keys = false;
	state.unseen_xmax = InvalidTransactionId;

	if (xact.depth > 1 || (xact.depth == 1 && frame->running == NULL) || IsolationUsesXactSnapshot() ||
		with_tids.count > 0 || statement.hold != HOLD_NONE || sc_procedure != NULL)
		add_the_rest(&state);

	if (unlikely(sc_num_open_queries > MAX_OPEN_QUERIES))
		xact.hold = HOLD_TOO_MANY;
	else
	{
		dlist_foreach(iter, &sc_open_queries)
			add_query(&state, dlist_container(OpenQuery, node, iter.cur));
	}

	if (unlikely(xact.hold != HOLD_NONE))
		state.hold = xact.hold;
	else if (unlikely(statement.hold != HOLD_NONE))
		state.hold = statement.hold;
	else if (unlikely(state.nranges == 0))
		state.hold = HOLD_UNKNOWN;
	if (unlikely(xact.uses_c))
		cover_c_code(&state);

	state.xid_hold = xact.xid_hold;
	state.imported = xact.imported;

	xact.was_read_only |= state.hold == HOLD_NONE && !state.may_lock_keys;
	xact.published = xact.is_current = true;
	xact.holds_any = state.hold != HOLD_NONE || state.ntables > 0;
	sc_slot_publish(&state, complete && at_call, complete && frame->settles);
}

/* Have the slot say where the backend is now. */
static inline void
show_frame(void)
{
	const Frame *frame = &frames[xact.depth];

	if (xact.is_current)
		sc_slot_mark(is_complete(frame), is_complete(frame) && frame->settles);
	else
		publish(true);
}

/* The caller has caught up. */
static inline Frame *
push_frame(void)
{
	static Frame unused;
	Frame	   *frame = &frames[xact.depth];

	if (unlikely(xact.depth == MAX_FRAMES))
	{
		xact.hold = HOLD_TOO_MANY;
		xact.is_current = false;
		return &unused;
	}

	frame[1] = frame[0];
	frame++;
	xact.depth++;
	frame->level = GetCurrentTransactionNestLevel();
	if (xact.depth == 1)
	{
		frame->is_known = sc_procedure != NULL;

		/* Set in a subtransaction or a function, it ends with that. */
		if (frame->level == 1 && sc_procedure == NULL)
			xact.stays_read_only = XactReadOnly && FirstSnapshotSet;
		return frame;
	}

	frame->callee = NULL;
	frame->running = NULL;
	frame->range.xmin = InvalidTransactionId;
	frame->calls = 0;
	frame->kind = UTILITY_NONE;
	frame->is_starting = frame->settles = false;
	return frame;
}

/*
 * A procedure's frames are forgotten when it commits.  With none left the client may
 * soon be idle, and its slot be taken for complete.
 */
static inline void
return_to(int outer)
{
	xact.depth = Min(xact.depth, outer);
	if (frames[xact.depth].settles)
		show_frame();
	else if (xact.depth == 0 && xact.published && !xact.is_current)
		publish(false);
	else
		sc_slot_unsettle();
}

pg_attribute_hot void
sc_leave(int outer)
{
	catch_up();

	/*
	 * A nested query is about to end, and a utility command may have ended
	 * any.
	 */
	if (outer > 0 || frames[1].kind != UTILITY_NONE)
		xact.is_current = false;
	return_to(outer);
}

/* Called when a subtransaction begins */
void
sc_enter_subtransaction(void)
{
	if (is_tracking() || sc_plain.query == NULL)
		return;
	begin_tracking();

	/* If the query is in a call, that began outside this subtransaction. */
	frames[1].level = GetCurrentTransactionNestLevel() - 1;
}

/* Called when a subtransaction aborts */
void
sc_leave_subtransaction(void)
{
	int			depth = xact.depth;

	/* A plain query that began before it would have been taken over. */
	if (!is_tracking())
	{
		sc_plain.query = NULL;
		sc_slot_unsettle();
		return;
	}

	while (depth > 0 && frames[depth].level >= GetCurrentTransactionNestLevel())
		depth--;
	if (depth == xact.depth)
		return;

	/* With no portal, the client's statement itself has failed. */
	if (depth == 0 && ActivePortal == NULL)
		end_statement();
	xact.is_current = false;
	return_to(depth);
}

/* Is it run by the client, or by a parallel query's leader? */
static inline bool
is_toplevel(const QueryDesc *query)
{
	if (ActivePortal == NULL)
		return query->dest->mydest == DestTupleQueue;
	return query->dest->mydest != DestSPI && ActivePortal->stmts != NIL &&
		linitial(ActivePortal->stmts) == query->plannedstmt;
}

static inline Frame *
push_unsettled_frame(int *outer)
{
	catch_up();
	*outer = xact.depth;
	sc_slot_unsettle();
	return push_frame();
}

pg_attribute_hot int
sc_enter_start(QueryDesc *query)
{
	int			outer;
	Frame	   *frame = push_unsettled_frame(&outer);

	frame->callee = query;
	frame->is_starting = true;

	/* Its snapshot will be known when it is open. */
	frame->is_known = false;
	return outer;
}

/* For a query that writes, and so may fire triggers now */
pg_attribute_hot int
sc_enter_finish(QueryDesc *query)
{
	int			outer;
	Frame	   *frame = push_unsettled_frame(&outer);

	frame->is_known |= outer == 0 && is_toplevel(query);
	return outer;
}

/* Unless the query is run at once, sc_open_portal() must follow. */
pg_attribute_hot OpenQuery *
sc_leave_start(int outer, QueryDesc *query)
{
	OpenQuery  *open = sc_add_open_query(query);

	open->calls = frames[xact.depth].calls;
	xact.depth = Min(xact.depth, outer);
	xact.is_current = false;

	if (unlikely(sc_examine_scans(query->planstate, &open->held)))
		open->calls |= CALLS_C;
	if (unlikely((open->calls & CALLS_C) != 0))
		xact.uses_c = xact.c_has_run = true;
	if (unlikely(sc_find_named_tables(query->plannedstmt, &open->held, &with_tids)))
		publish(false);
	return open;
}

/* If a read-only transaction writes after all, it meets the guard. */
static inline bool
cannot_write(void)
{
	return IsolationUsesXactSnapshot() ? XactReadOnly : xact.stays_read_only;
}

/* Has a function given a cursor the snapshot of a caller that was passed? */
static bool
inherits_gaps(const OpenQuery *cursor)
{
	for (const Frame *frame = &frames[xact.depth]; sc_my_slot->passed && frame > frames; frame--)
	{
		if (sc_same_range(frame->running != NULL ? &frame->running->range : &frame->range, &cursor->range))
			return true;
	}
	return false;
}

/* For a query that has a portal, which WHERE CURRENT OF could name */
pg_attribute_hot void
sc_open_portal(OpenQuery *open, bool is_named)
{
	if (cannot_write())
		open->has_gaps = true;
	else if (is_named)
		sc_find_updatable_tables(open->query->plannedstmt, &open->held);
	else
		open->range.hold = HOLD_CURSOR;

	if (!xact.published)
		return;
	publish(false);
	open->has_gaps |= is_named && !IsolationUsesXactSnapshot() && inherits_gaps(open);
}

/*
 * Is this the query that a utility command was to run?  Not if a function that has no
 * frame may have run it.  Those of core are not announced, but their results show them.
 */
static pg_noinline void
begin_own_query(Frame *utility, CommandDest dest)
{
	if ((utility->calls & ~CALLS_VOLATILE) != 0 || dest == DestSQLFunction || dest == DestSPI)
		return;
	utility->range.hold = HOLD_NONE;
	if (utility->kind == UTILITY_QUERY_THEN_DDL)
		utility->settles = utility->in_ddl = true;
}

static inline bool
settles_in(const OpenQuery *query)
{
	return (query->calls & CALLS_UNSEEN) == 0 || IsolationUsesXactSnapshot();
}

pg_attribute_hot int
sc_enter_run(QueryDesc *query, uint64 count)
{
	OpenQuery  *open;
	Frame	   *frame;
	int			outer;

	catch_up();
	open = sc_find_open_query(query);
	outer = xact.depth;
	if (unlikely(frames[outer].kind >= UTILITY_ONE_QUERY))
		begin_own_query(&frames[outer], query->dest->mydest);

	frame = push_frame();
	if (likely(open != NULL))
	{
		frame->running = open;
		frame->is_known |= outer == 0 && is_toplevel(query);
		frame->settles = settles_in(open);

		/*
		 * The unnamed portal is nearly always run at once, and to its end.
		 * Only a function, or the client's next statement, could name it.
		 */
		if (open->range.hold == HOLD_CURSOR)
		{
			open->range.hold = HOLD_NONE;
			if (count == 0 && open->calls == 0)
				open->has_gaps = true;
			else
				sc_find_updatable_tables(query->plannedstmt, &open->held);
		}
	}
	else
		frame->is_known = false;
	publish(true);
	return outer;
}

static inline XidRange
active_range(void)
{
	return sc_range_of(ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot);
}

int
sc_enter_utility(UtilityKind kind, bool is_toplevel, bool is_copy)
{
	Frame	   *frame;
	int			outer;

	catch_up();
	outer = xact.depth;
	frame = push_frame();
	frame->kind = kind;
	frame->range = active_range();
	frame->settles = kind == UTILITY_READS || kind == UTILITY_DDL;
	frame->is_known |= outer == 0 && is_toplevel;
	frame->in_unknown |= kind == UTILITY_UNKNOWN;
	frame->in_ddl |= kind == UTILITY_DDL;
	frame->in_copy |= is_copy;

	/* That query may write to any table. */
	if (kind >= UTILITY_ONE_QUERY && !IsolationUsesXactSnapshot())
		frame->range.hold = HOLD_UTILITY;
	publish(true);
	return outer;
}

static void
hold_statement_for(int calls)
{
	HoldReason	hold = hold_for_calls(calls);

	if (hold != HOLD_NONE && statement.hold == HOLD_NONE)
		sc_hold_statement(hold, ActiveSnapshotSet() ? GetActiveSnapshot() : InvalidSnapshot);
}

/*
 * Called before a function that may take snapshots.  In a report that calls one for
 * each row, this and the next only mark the slot.
 */
void
sc_enter_function(const FmgrInfo *function)
{
	XidRange	range;
	Frame	   *frame;

	/* A trigger that is SECURITY DEFINER has not been announced. */
	catch_up();
	if (unlikely(xact.cached_calls != 0))
		hold_statement_for(CALLS_VOLATILE);
	if (IsolationUsesXactSnapshot() && !frames[xact.depth].in_copy)
		return;

	range = active_range();
	frame = &frames[xact.depth];
	if (sc_same_range(&range, frame->running != NULL ? &frame->running->range : &frame->range))
		range.xmin = InvalidTransactionId;
	else
		xact.is_current = false;

	frame = push_frame();
	frame->callee = function;
	frame->range = range;
	if (frame->is_known)
		show_frame();
	else
		sc_slot_unsettle();
}

void
sc_leave_function(const FmgrInfo *function, bool has_failed)
{
	int			depth = is_tracking() ? xact.depth : 0;

	while (depth > 0 && frames[depth].callee != function)
		depth--;
	if (depth == 0)
		return;

	if (has_failed || TransactionIdIsValid(frames[depth].range.xmin))
		xact.is_current = false;
	return_to(depth - 1);
}

/* Let nothing pass the rest of the client's statement. */
void
sc_hold_statement(HoldReason hold, Snapshot snapshot)
{
	catch_up();
	statement.start = GetCurrentStatementStartTimestamp();
	statement.hold = hold;
	if (!TransactionIdIsValid(statement.range.xmin))
		statement.range = sc_range_of(snapshot);
	publish(false);
}

/* Or the rest of the transaction */
void
sc_hold_transaction(HoldReason hold)
{
	catch_up();
	xact.hold = hold;

	/* On a stock server its xid keeps those TIDs from being used again. */
	if (hold == HOLD_ANY_TID)
		xact.xid_hold = hold;
	publish(false);
}

/*
 * Called when the client's statement can do no more.  The portal of its query, if
 * it is one, may keep the snapshot until the next statement.
 */
void
sc_release_statement(const QueryDesc *query)
{
	OpenQuery  *open = query != NULL ? sc_find_open_query(query) : NULL;

	if (open != NULL)
	{
		if (open->calls == 0 && !xact.holds_any)
			return;
		open->calls = open->held.count = 0;
	}

	catch_up();
	end_statement();
	publish(false);
}

static inline bool
is_in_memory_of(const QueryDesc *query)
{
	return query->estate != NULL && query->estate->es_query_cxt == CurrentMemoryContext;
}

/*
 * Called before code of these kinds can run for the first time.
 *
 * What a query prepares in its own memory lasts as long as the query.  Anything else
 * may be kept until the transaction ends, as PL/pgSQL keeps its expressions, and we
 * will not be told again.
 */
void
sc_note_calls(int calls)
{
	Frame	   *frame;

	catch_up();
	frame = &frames[xact.depth];
	if (frame != frames)
		frame->calls |= calls;
	if (frame->is_starting && is_in_memory_of(frame->callee))
		return;

	if (frame->running != NULL)
	{
		frame->running->calls |= calls;
		frame->settles = settles_in(frame->running);
	}

	/* Such a call is seen, and does no harm without one of another kind. */
	if (calls == CALLS_VOLATILE && xact.cached_calls == 0)
		return;

	xact.uses_c |= (calls & CALLS_C) != 0;
	if (frame->running == NULL || !is_in_memory_of(frame->running->query))
	{
		xact.cached_calls |= calls & ~CALLS_VOLATILE;

		/* The planner calls it with a snapshot that is never listed. */
		if (frame != frames || sc_procedure != NULL || calls != CALLS_STABLE)
			hold_statement_for(calls);
	}
	publish(false);
}

/* Called before an import */
void
sc_note_import(void)
{
	catch_up();
	xact.imported = true;
	publish(false);
}

/*
 * For a query that is about to return to this frame.  If that is settled, it has the
 * frame's snapshot, or else one that is protected only in the tables that it reads.
 */
bool
sc_is_called_settled(int outer)
{
	return frames[Min(outer, xact.depth)].settles;
}

bool
sc_is_copying(void)
{
	return is_tracking() && frames[xact.depth].in_copy;
}

/* If not, no snapshot of this transaction needs a guard.  It has published a hold. */
bool
sc_may_have_gaps(void)
{
	return sc_my_slot->passed || xact.imported;
}

/* Is this the transaction's snapshot, and can versions have gone that its rows lead to? */
bool
sc_may_meet_gaps(Snapshot snapshot)
{
	XidRange	range = sc_range_of(snapshot);

	return sc_may_have_gaps() && sc_same_range(&range, &xact.range) && snapshot->xcnt == xact.xcnt;
}

/* Has the transaction's snapshot been passed only with may_lock_keys? */
bool
sc_has_held_referenced_tables(void)
{
	return !xact.imported && !xact.was_read_only;
}
