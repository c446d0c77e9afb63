/*-------------------------------------------------------------------------
 *
 * verdict.h
 *	  Why pruning does not get past something.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_VERDICT_H
#define SNAPCACHE_HOLD_VERDICT_H

#include "storage/proc.h"

typedef enum HoldReason
{
	HOLD_NONE,

	/* A backend says these of itself. */
	HOLD_WRITES,
	HOLD_UTILITY,
	HOLD_READS_CTID,
	HOLD_C_FUNCTION,
	HOLD_RETURNS_CURSOR,
	HOLD_EXPORTED,
	HOLD_SERIALIZABLE,
	HOLD_MANY_QUERIES,
	HOLD_UNKNOWN,

	/* These are seen from outside. */
	HOLD_YOUNG,
	HOLD_WALSENDER,
	HOLD_SLOT,
	HOLD_WRITER_AND_STANDBY,
	HOLD_MANY_WRITERS,

	/* These concern only some tables. */
	HOLD_CURSOR,
	HOLD_MAY_LOCK_KEYS,
} HoldReason;

typedef struct Holder
{
	HoldReason	reason;
	int			pid;			/* zero if unknown, or if it is no process */
} Holder;

extern HoldReason sc_why_not_passed(PGPROC *proc);
extern bool sc_has_physical_standby(void);
extern const char *sc_hold_text(HoldReason reason);

#endif							/* SNAPCACHE_HOLD_VERDICT_H */
