/*-------------------------------------------------------------------------
 *
 * counters.h
 *	  The counters behind snapcache_stats.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_COUNTERS_H
#define SNAPCACHE_COUNTERS_H

#include "datatype/timestamp.h"
#include "port/atomics.h"

#include "state.h"

typedef enum SnapcacheCounter
{
	COUNT_LOCAL_HITS,
	COUNT_SHARED_HITS,
	COUNT_MISSES,
	COUNT_WAITS,
	COUNT_INVALIDATIONS,
	COUNT_SUBTRANS_MAP_HITS,
	COUNT_FALLBACKS_LOCKED,
	COUNT_FALLBACKS_SUBTRANS,
	COUNT_FALLBACKS_PROMOTION,
	COUNT_FALLBACKS_UNLISTED,
	COUNT_VERIFIED,
	COUNT_MISMATCHES,
	COUNT_RESOLVED,
	COUNT_UNRESOLVED_TOO_MANY,
	COUNT_UNRESOLVED_CATCHING_UP,
	COUNT_UNRESOLVED_TOO_OLD,
	COUNT_UNRESOLVED_FAILED,
} SnapcacheCounter;

#define NUM_COUNTERS (COUNT_UNRESOLVED_FAILED + 1)

/* One per PGPROC, written only by the process that has that PGPROC */
typedef union CounterSlot
{
	pg_atomic_uint64 counts[NUM_COUNTERS];
	char		pad[CACHELINEALIGN(NUM_COUNTERS * sizeof(pg_atomic_uint64))];
} CounterSlot;

extern CounterSlot *sc_counter_slots;

extern void sc_counters_shmem_request(void);
extern void sc_counters_shmem_init(void);
extern TimestampTz sc_counters_read(uint64 counts[NUM_COUNTERS]);
extern TimestampTz sc_counters_reset(void);

static inline void
sc_count(SnapcacheCounter counter)
{
	pg_atomic_uint64 *count = &sc_counter_slots[MyProcNumber].counts[counter];

	pg_atomic_write_u64(count, pg_atomic_read_u64(count) + 1);
}

static inline void
sc_count_event(XidEvent event)
{
	if (event == XID_EVENT_END || event == XID_EVENT_SUBXACT_ABORT ||
		event == XID_EVENT_REPLAY_END)
		sc_count(COUNT_INVALIDATIONS);
}

#endif							/* SNAPCACHE_COUNTERS_H */
