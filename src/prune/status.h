/*-------------------------------------------------------------------------
 *
 * status.h
 *	  What snapcache_pruning says of a table.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_STATUS_H
#define SNAPCACHE_PRUNE_STATUS_H

#include "datatype/timestamp.h"

typedef struct PruneStatus
{
	int64		removed;
	TimestampTz last_pruned;	/* zero if never */
	int			holder_pid;		/* zero if none */
	const char *reason;			/* what keeps it from doing more, or NULL */
} PruneStatus;

extern PruneStatus sc_prune_status(Oid relid);

#endif							/* SNAPCACHE_PRUNE_STATUS_H */
