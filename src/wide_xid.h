/*-------------------------------------------------------------------------
 *
 * wide_xid.h
 *	  Xids as 64-bit numbers, which never wrap around.
 *
 * A wide xid is a FullTransactionId plus one epoch.  Without that, an xid from
 * before epoch 0 would go below zero, and pass for the newest of all.  There are
 * such xids, on disk and of prepared transactions, when pg_resetwal -x has taken
 * the next xid past a wraparound and left the epoch alone.
 *
 * The low half is the xid, and no wide xid is 0.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_WIDE_XID_H
#define SNAPCACHE_WIDE_XID_H

#include "access/transam.h"
#include "port/atomics.h"

#include "compat.h"

/* The next xid to be assigned, as a wide one.  Another may have been by now. */
static inline uint64
sc_next_wide_xid(void)
{
#ifdef PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY
	uint64		next = *(volatile uint64 *) &TransamVariables->nextXid.value;
#else
	uint64		next = U64FromFullTransactionId(ReadNextFullTransactionId());
#endif

	return next + (UINT64CONST(1) << 32);
}

/*
 * The wide form of an xid that is less than 2^31 away from a known wide one.  An
 * invalid or frozen xid gives 0, and so precedes all.
 */
static inline uint64
sc_widen_xid(uint64 known, TransactionId xid)
{
	return TransactionIdIsNormal(xid) ? known + (int32) (xid - (TransactionId) known) : 0;
}

#endif							/* SNAPCACHE_WIDE_XID_H */
