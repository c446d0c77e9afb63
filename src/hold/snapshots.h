/*-------------------------------------------------------------------------
 *
 * snapshots.h
 *	  Keeping track of this backend's snapshots.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_SNAPSHOTS_H
#define SNAPCACHE_HOLD_SNAPSHOTS_H

#include "hold/open_queries.h"

/* What a utility command does with snapshots */
typedef enum UtilityKind
{
	UTILITY_NONE,
	UTILITY_UNKNOWN,
	UTILITY_OTHER_QUERIES,		/* it reads only through queries that we see */
	UTILITY_READS,				/* it reads with the active one, and takes
								 * none */
	UTILITY_DDL,				/* it also takes some, for tables it has
								 * locked */
	UTILITY_ONE_QUERY,			/* it gives the active one to a query */
	UTILITY_QUERY_THEN_DDL,
} UtilityKind;

/* Each "enter" returns what the matching "leave" takes.  An error leaves too. */
extern int	sc_enter_start(QueryDesc *query);
extern OpenQuery *sc_leave_start(int outer, QueryDesc *query);
extern int	sc_enter_run(QueryDesc *query, uint64 count);
extern int	sc_enter_finish(QueryDesc *query);
extern int	sc_enter_utility(UtilityKind kind, bool is_toplevel, bool is_copy);
extern void sc_leave(int outer);
extern void sc_enter_subtransaction(void);
extern void sc_leave_subtransaction(void);
extern void sc_enter_function(const FmgrInfo *function);
extern void sc_leave_function(const FmgrInfo *function, bool has_failed);

extern void sc_open_portal(OpenQuery *open, bool is_named);
extern void sc_hold_statement(HoldReason hold, Snapshot snapshot);
extern void sc_hold_transaction(HoldReason hold);
extern void sc_release_statement(const QueryDesc *query);
extern void sc_note_calls(int calls);
extern void sc_note_import(void);
extern bool sc_is_called_settled(int outer);
extern bool sc_is_copying(void);

extern bool sc_may_have_gaps(void);
extern bool sc_may_meet_gaps(Snapshot snapshot);
extern bool sc_has_held_referenced_tables(void);

#endif							/* SNAPCACHE_HOLD_SNAPSHOTS_H */
