/*-------------------------------------------------------------------------
 *
 * xid_set.h
 *	  A hash set of xids that is cheap to fill and to empty.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_XID_SET_H
#define SNAPCACHE_XID_SET_H

#include "access/transam.h"
#include "port/pg_bitutils.h"

#define XID_SET_CAPACITY 16384

typedef struct XidSet
{
	int			bits;			/* 2^bits slots are in use */
	TransactionId slots[2 * XID_SET_CAPACITY];
} XidSet;

/* Empty the set, and make room for so many members. */
static inline void
xid_set_reset(XidSet *set, int room)
{
	Assert(room < XID_SET_CAPACITY);
	set->bits = (int) pg_ceil_log2_32(room + 1) + 1;
	memset(set->slots, 0, sizeof(TransactionId) << set->bits);
}

/* The slot that holds xid, or the empty one where it belongs */
static inline TransactionId *
xid_set_slot(XidSet *set, TransactionId xid)
{
	uint32		at = (xid * 0x9E3779B1) >> (32 - set->bits);

	while (set->slots[at] != xid && TransactionIdIsValid(set->slots[at]))
		at = (at + 1) & ((1U << set->bits) - 1);
	return &set->slots[at];
}

static inline bool
xid_set_has(XidSet *set, TransactionId xid)
{
	return TransactionIdIsValid(*xid_set_slot(set, xid));
}

static inline void
xid_set_add(XidSet *set, TransactionId xid)
{
	*xid_set_slot(set, xid) = xid;
}

#endif							/* SNAPCACHE_XID_SET_H */
