/*-------------------------------------------------------------------------
 *
 * in_progress.h
 *	  Whether an xid is in progress, from the shared snapshot.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_IN_PROGRESS_H
#define SNAPCACHE_IN_PROGRESS_H

typedef enum Progress
{
	PROGRESS_UNKNOWN,			/* core must find out */
	PROGRESS_ENDED,
	PROGRESS_RUNNING,
} Progress;

extern Progress sc_progress_of(TransactionId xid);

#endif							/* SNAPCACHE_IN_PROGRESS_H */
