/*-------------------------------------------------------------------------
 *
 * status.h
 *	  What snapcache_pruning says of a table.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_STATUS_H
#define SNAPCACHE_PRUNE_STATUS_H

#include "hold/verdict.h"

/* The holders of one moment, to be used for any number of tables */
typedef struct Outlook
{
	Conditions	conditions;
	List	   *verdicts;		/* from sc_judge_lasting() */
} Outlook;

typedef struct PruneStatus
{
	int64		removed;
	TimestampTz last_pruned;	/* zero if never */
	const Holder *holder;		/* whom the reason is about, or NULL */
	const char *reason;			/* what keeps it from doing more, or NULL */
} PruneStatus;

extern Conditions sc_conditions_in(Conditions conditions, Oid database);
extern Outlook sc_read_outlook(void);
extern Obstacle sc_obstacle_for(const Outlook *outlook, Oid relid);
extern List *sc_tables_with_status(List *slowed, bool with_unlisted);
extern PruneStatus sc_prune_status(const Outlook *outlook, Oid relid, List *slowed);

#endif							/* SNAPCACHE_PRUNE_STATUS_H */
