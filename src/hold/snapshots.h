/*-------------------------------------------------------------------------
 *
 * snapshots.h
 *	  Keeping track of this backend's snapshots.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_SNAPSHOTS_H
#define SNAPCACHE_HOLD_SNAPSHOTS_H

#include "executor/execdesc.h"

#include "hold/reasons.h"

/* Kinds of code that a query may run, other than core's */
#define CALLS_STABLE	0x01	/* in SQL or a PL, stable or immutable */
#define CALLS_VOLATILE	0x02	/* the same, but volatile */
#define CALLS_CURSOR	0x04	/* a stable one that returns a cursor */
#define CALLS_C			0x08

/* What WHERE CURRENT OF can do with a query */
typedef enum CursorKind
{
	CURSOR_NONE,
	CURSOR_NAMED,
	CURSOR_UNNAMED,				/* the client's; an empty refcursor names it */
} CursorKind;

/* Is there a hold that the end of the client's statement would release? */
extern bool sc_has_statement_hold;

/* Each "enter" returns what the matching "leave" takes.  An error leaves too. */
extern int	sc_enter_start(QueryDesc *query);
extern void sc_leave_start(int outer, QueryDesc *query, HoldReason hold, CursorKind cursor, int calls);
extern int	sc_enter_run(QueryDesc *query, uint64 count);
extern int	sc_enter_utility(DestReceiver *dest, bool is_copy, bool settles);
extern void sc_leave(int outer);
extern void sc_leave_subtransaction(void);

extern void sc_hold_statement(HoldReason hold, Snapshot snapshot);
extern void sc_hold_transaction(HoldReason hold);
extern void sc_release_statement(const QueryDesc *query);
extern void sc_note_calls(int calls);
extern void sc_note_import(void);
extern bool sc_is_copying(void);
extern void sc_enter_output_function(void);
extern void sc_leave_output_function(void);

extern bool sc_may_have_gaps(void);
extern bool sc_may_meet_gaps(Snapshot snapshot);
extern bool sc_has_held_referenced_tables(void);
extern bool sc_cursor_may_meet_gaps(const QueryDesc *cursor);

#endif							/* SNAPCACHE_HOLD_SNAPSHOTS_H */
