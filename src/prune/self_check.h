/*-------------------------------------------------------------------------
 *
 * self_check.h
 *	  Testing a sample of what was removed against real snapshots.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_SELF_CHECK_H
#define SNAPCACHE_PRUNE_SELF_CHECK_H

#include "utils/snapshot.h"

#include "hold/backend_slot.h"

/* A row version that has gone, with wide xids that have both committed */
typedef struct Removal
{
	Oid			database;
	Oid			relid;
	uint64		inserter;		/* zero if frozen */
	uint64		updater;		/* zero if the entry is unused */
} Removal;

extern void sc_self_check_shmem_request(void);
extern void sc_self_check_shmem_init(void);
extern void sc_sample_removal(const Removal *removal, uint64 oldest);
extern void sc_end_sample(void);
extern void sc_check_removals(Snapshot snapshot);
extern int64 sc_count_checks(void);

/* When a snapshot has been read with, and before its query succeeds */
static inline bool
sc_should_check(void)
{
	return unlikely(sc_my_slot->passed);
}

#endif							/* SNAPCACHE_PRUNE_SELF_CHECK_H */
