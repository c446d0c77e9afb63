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

extern Outlook sc_read_outlook(void);
extern Obstacle sc_obstacle_for(const Outlook *outlook, Oid relid);
extern PruneStatus sc_prune_status(const Outlook *outlook, Oid relid);

#endif							/* SNAPCACHE_PRUNE_STATUS_H */
