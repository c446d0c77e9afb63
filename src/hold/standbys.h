/*-------------------------------------------------------------------------
 *
 * standbys.h
 *	  This server's standbys, and which of them have reported.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_STANDBYS_H
#define SNAPCACHE_HOLD_STANDBYS_H

#include "hold/reasons.h"
#include "hold/reports.h"

/* A physical walsender with its slot, or either alone */
typedef struct Standby
{
	int			pid;			/* zero for a slot that is not in use */
	NameData	slot;			/* empty if it has none */
	TransactionId xmin;			/* its feedback */
	bool		runs_queries;	/* as far as we can tell */
	uint64		client;			/* as in Report */
	HoldReason	reason;			/* why it is not passed at all */
	const Report *report;		/* NULL if it has a reason, or holds nothing */
} Standby;

extern void sc_standbys_shmem_request(void);
extern void sc_standbys_shmem_init(void);
extern List *sc_find_standbys(TimestampTz now);
extern const Standby *sc_standby_of(List *standbys, int pid, const NameData *slot);
extern void sc_watch_slots(TimestampTz now);
extern int	sc_inactive_slot_age(void);
extern void sc_inherit_inactive_slot_age(int seconds);

/* For sc_inherit_inactive_slot_age() */
#define OWN_SLOT_AGE (-2)

#endif							/* SNAPCACHE_HOLD_STANDBYS_H */
