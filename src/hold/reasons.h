/*-------------------------------------------------------------------------
 *
 * reasons.h
 *	  Why pruning does not get past something.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_REASONS_H
#define SNAPCACHE_HOLD_REASONS_H

/* A standby sends these, so a change needs another REPORT_PROTOCOL. */
typedef enum HoldReason
{
	HOLD_NONE,

	/* A backend says these of itself. */
	HOLD_UTILITY,
	HOLD_RULES,
	HOLD_REPEATABLE_WRITE,
	HOLD_ANY_TID,
	HOLD_C_FUNCTION,
	HOLD_VOLATILE_C_FUNCTION,
	HOLD_STABLE_FUNCTION,
	HOLD_RETURNS_CURSOR,
	HOLD_EXPORTED,
	HOLD_SERIALIZABLE,
	HOLD_TOO_MANY,
	HOLD_UNKNOWN,

	/* These are seen from outside. */
	HOLD_UNSETTLED,
	HOLD_NO_REPORT,
	HOLD_STANDBY_BEHIND,
	HOLD_INACTIVE_SLOT,
	HOLD_SLOT,
	HOLD_CATALOGS,
	HOLD_WRITER_AND_STANDBY,
	HOLD_WRITER_AND_QUERY,
	HOLD_WRITER_AND_INACTIVE_SLOT,
	HOLD_WRITER_AND_NEW_SLOT,
	HOLD_MANY_WRITERS,

	/* These concern only some tables. */
	HOLD_WRITES,
	HOLD_DDL,
	HOLD_READS_CTID,
	HOLD_CURSOR,
	HOLD_INDEX_ONLY_SCAN,
	HOLD_MAY_LOCK_KEYS,
	HOLD_STANDBY_SCAN,

	/* These concern every holder. */
	HOLD_OLD_MINOR,
	HOLD_OLD_HEADERS,
	HOLD_DEFER_CLEANUP,
	HOLD_RECOVERY,
	HOLD_DISABLED,
	HOLD_PRUNE_OFF,
	HOLD_SUSPENDED,
} HoldReason;

#define LAST_HOLD_REASON HOLD_SUSPENDED

extern const char *sc_hold_text(HoldReason reason);

#endif							/* SNAPCACHE_HOLD_REASONS_H */
