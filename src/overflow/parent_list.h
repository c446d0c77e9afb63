/*-------------------------------------------------------------------------
 *
 * parent_list.h
 *	  What pg_subtrans says about the transactions that are running.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PARENT_LIST_H
#define SNAPCACHE_PARENT_LIST_H

#include "access/transam.h"
#include "utils/snapshot.h"

#include "overflow/parent_list_shared.h"

typedef enum ResolveOutcome
{
	RESOLVE_DONE,
	RESOLVE_TOO_MANY,			/* a list would not pay */
	RESOLVE_CATCHING_UP,		/* there is more of pg_subtrans to read */
	RESOLVE_TOO_OLD,			/* what the snapshot needs has been pruned */
	RESOLVE_AHEAD,				/* the server has not reached the snapshot */
	RESOLVE_FAILED,				/* pg_subtrans could not be read */
} ResolveOutcome;

extern ResolveOutcome sc_list_subxids(Snapshot snapshot, int effort, TransactionId *subxip, int *subxcnt);
extern Snapshot sc_take_present_snapshot(void);

/* The xids that an overflowed snapshot lists.  In recovery they are in subxip. */
static inline const TransactionId *
sc_running_xids(Snapshot snapshot, int *count)
{
	*count = snapshot->takenDuringRecovery ? snapshot->subxcnt : (int) snapshot->xcnt;
	return snapshot->takenDuringRecovery ? snapshot->subxip : snapshot->xip;
}

#endif							/* SNAPCACHE_PARENT_LIST_H */
