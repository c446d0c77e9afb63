/*-------------------------------------------------------------------------
 *
 * wal_end.h
 *	  Where the WAL ends.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_WAL_END_H
#define SNAPCACHE_WAL_END_H

#include "access/xlog.h"
#include "access/xlog_internal.h"

/* Core tells where the next record will begin, which can be after a page's header. */
static inline XLogRecPtr
sc_end_of_wal(void)
{
	XLogRecPtr	next = GetXLogInsertRecPtr();

	if (XLogSegmentOffset(next, wal_segment_size) == SizeOfXLogLongPHD)
		return next - SizeOfXLogLongPHD;
	return next % XLOG_BLCKSZ == SizeOfXLogShortPHD ? next - SizeOfXLogShortPHD : next;
}

#endif							/* SNAPCACHE_WAL_END_H */
