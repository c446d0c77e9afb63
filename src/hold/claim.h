/*-------------------------------------------------------------------------
 *
 * claim.h
 *	  What pruning must leave for somebody.
 *
 * A backend's snapshots come down to a few claims, and so do all of a standby's.  A set of
 * claims stays true however old it gets, but only as a whole.
 *
 * Beside an old writer an xmin tells nothing, so a claim also has a "moment" that its
 * snapshots are newer than.  For a worker that is the number of one of its rounds.  On a
 * standby it is a position in the WAL: they see each commit that is before that.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_CLAIM_H
#define SNAPCACHE_HOLD_CLAIM_H

typedef enum ClaimKind
{
	CLAIM_FLOOR,				/* snapshots that are not known, or not taken
								 * yet */
	CLAIM_LIMIT,				/* those that are not passed */
	CLAIM_RANGE,				/* those that are */
	CLAIM_TABLE,				/* a TableHold, from xmin on */
} ClaimKind;

typedef struct Claim
{
	uint64		newer_than;		/* a moment, or 0 */
	Oid			database;		/* invalid for all */
	Oid			relid;			/* of CLAIM_TABLE */
	TransactionId xmin;			/* invalid if it is not known */
	TransactionId xmax;			/* of CLAIM_RANGE */
	uint8		kind;			/* a ClaimKind */
	uint8		reason;			/* a HoldReason, if it has lasted and is in
								 * the way */
	bool		may_lock_keys;	/* as in SlotState */
	bool		is_fed_back;	/* does hot_standby_feedback bring its xmin
								 * here? */
} Claim;

#endif							/* SNAPCACHE_HOLD_CLAIM_H */
