/*-------------------------------------------------------------------------
 *
 * verdict.h
 *	  Whether pruning gets past a holder, and why not.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_VERDICT_H
#define SNAPCACHE_HOLD_VERDICT_H

#include "hold/backend_slot.h"
#include "hold/holders.h"
#include "hold/standbys.h"
#include "hold/table_hold.h"
#include "hold/xid_clock.h"

#define MAX_PASSED_WRITERS	32

/* What all verdicts of one moment depend on */
typedef struct Conditions
{
	XidAges		ages;
	HoldReason	server;			/* why nothing is passed */
	HoldReason	writers;		/* why no xid is */
	List	   *standbys;
} Conditions;

typedef struct Verdict
{
	const Holder *holder;
	List	   *standbys;		/* as in Conditions */
	const Standby *standby;		/* if it is one of those */

	/* Why it is not passed, part by part */
	HoldReason	everywhere;		/* its xid, or a standby's or slot's xmin */
	HoldReason	xid;			/* its xid, in its own database */
	HoldReason	snapshots;		/* its snapshots, likewise */

	/*
	 * The slot's ranges that are passed, as bits.  One that is young is not,
	 * which is no news.
	 */
	uint32		passed;

	/* Has each part been there for snapcache.debug_prune_min_age? */
	bool		xid_has_lasted;
	bool		snapshots_have_lasted;

	uint64		next;			/* as in XidAges */
	uint64		since;			/* about how far its snapshots let pruning get */
	uint32		lasting;		/* the ranges that have lasted, as bits */
	SlotCopy	slot;			/* of a session */
} Verdict;

/* The holder that keeps the most from being removed */
typedef struct Obstacle
{
	const Holder *holder;		/* NULL if there is none */
	HoldReason	reason;
	uint64		limit;			/* about how far pruning gets */
} Obstacle;

extern HoldReason sc_why_server_cannot_prune(void);
extern HoldReason sc_why_nothing_is_passed(void);
extern Conditions sc_read_conditions(void);
extern TransactionId sc_oldest_logical_xmin(NameData *name);
extern void sc_judge(const Holder *holder, const Conditions *conditions, bool to_pass, Verdict *verdict);
extern uint64 sc_holds_from(const Verdict *verdict, const TableHold *hold);
extern HoldReason sc_why_not_passed(const Verdict *verdict, Oid database, const TableTraits *table);
extern List *sc_judge_lasting(List *holders, const Conditions *conditions);
extern Obstacle sc_find_obstacle(List *verdicts, const Conditions *conditions, Oid database, const TableTraits *table);

#endif							/* SNAPCACHE_HOLD_VERDICT_H */
