/*-------------------------------------------------------------------------
 *
 * xid_clock.h
 *	  How old an xid is.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_XID_CLOCK_H
#define SNAPCACHE_HOLD_XID_CLOCK_H

#include "datatype/timestamp.h"

#include "wide_xid.h"

/* An xid or an xmax that is below one of these is at least so old. */
typedef struct XidAges
{
	TimestampTz now;
	uint64		next;			/* the next xid to be assigned */
	uint64		old;			/* snapcache.debug_prune_min_age */
	uint64		fairly_old;		/* a tenth of that */
} XidAges;

extern void sc_xid_clock_shmem_request(void);
extern void sc_xid_clock_shmem_init(void);
extern XidAges sc_read_xid_clock(void);

#endif							/* SNAPCACHE_HOLD_XID_CLOCK_H */
