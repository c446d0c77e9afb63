/*-------------------------------------------------------------------------
 *
 * room_slots.h
 *	  More slots for core's cache of pg_subtrans, on 15 and 16.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ROOM_SLOTS_H
#define SNAPCACHE_ROOM_SLOTS_H

#include "access/slru.h"
#include "access/subtrans.h"
#include "utils/snapshot.h"

#include "compat.h"

#if SC_HAS_SUBTRANS_SETTING

#define sc_room_slots_adapt(snapshot) ((void) 0)

#else

/* Core's control struct, or NULL if we have left it alone */
extern SlruShared sc_subtrans_slru;

extern void sc_room_slots_shmem_request(int capacity);
extern void sc_room_slots_shmem_init(int capacity);
extern void sc_room_slots_review_if_due(Snapshot snapshot);
extern bool sc_lookups_are_clustered(void);

/* How many pages of pg_subtrans a statement with this snapshot may read */
static inline int
sc_pages_spanned(Snapshot snapshot)
{
	if (snapshot == NULL || !snapshot->suboverflowed)
		return 0;
	return (int) ((snapshot->xmax - snapshot->xmin) / (BLCKSZ / sizeof(TransactionId))) + 2;
}

/*
 * Call before a statement reads with this snapshot, which may be NULL.  A stale
 * value of num_slots only leaves the review to a later statement.
 */
static inline void
sc_room_slots_adapt(Snapshot snapshot)
{
	if (sc_subtrans_slru != NULL &&
		unlikely(sc_subtrans_slru->num_slots > NUM_SUBTRANS_BUFFERS ||
				 sc_pages_spanned(snapshot) > NUM_SUBTRANS_BUFFERS))
		sc_room_slots_review_if_due(snapshot);
}

#endif							/* SC_HAS_SUBTRANS_SETTING */

#endif							/* SNAPCACHE_ROOM_SLOTS_H */
