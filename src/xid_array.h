/*-------------------------------------------------------------------------
 *
 * xid_array.h
 *	  Operations on arrays of xids in ascending order.
 *
 * All xids in one array are those of running transactions, so they are less
 * than 2^31 apart and modular comparison orders them totally.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_XID_ARRAY_H
#define SNAPCACHE_XID_ARRAY_H

/*
 * Like NormalTransactionIdPrecedes(), but with no assertion, since a reader
 * may be looking at a torn copy that it is about to throw away.
 */
static inline bool
xid_before(TransactionId a, TransactionId b)
{
	return (int32) (a - b) < 0;
}

/*
 * Index of the first element that is not before xid, or count if none.
 *
 * The search widens from the end, so finding a young transaction costs the
 * same however many old ones there are.
 */
static inline int
xids_lower_bound(const TransactionId *xids, int count, TransactionId xid)
{
	int			high = count;
	int			step = 1;
	int			low;

	while (step <= high && !xid_before(xids[high - step], xid))
	{
		high -= step;
		step *= 2;
	}

	low = Max(high - step + 1, 0);
	while (low < high)
	{
		int			middle = low + (high - low) / 2;

		if (xid_before(xids[middle], xid))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Index of xid, or -1 */
static inline int
xids_find(const TransactionId *xids, int count, TransactionId xid)
{
	int			at = xids_lower_bound(xids, count, xid);

	return (at < count && xids[at] == xid) ? at : -1;
}

/* Remove xid if it is there, and return the new count. */
static inline int
xids_remove(TransactionId *xids, int count, TransactionId xid)
{
	int			at = xids_find(xids, count, xid);

	if (at < 0)
		return count;
	if (at < --count)
		memmove(&xids[at], &xids[at + 1], (count - at) * sizeof(TransactionId));
	return count;
}

#endif							/* SNAPCACHE_XID_ARRAY_H */
