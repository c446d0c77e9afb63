/*-------------------------------------------------------------------------
 *
 * overflow_counts.h
 *	  Transactions that have overflowed, counted by application and role.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_OVERFLOW_COUNTS_H
#define SNAPCACHE_OVERFLOW_COUNTS_H

#include "datatype/timestamp.h"

typedef struct OverflowCount
{
	char		application[NAMEDATALEN];
	Oid			role;
	int			most_subxids;
	int64		transactions;
	int64		usecs;			/* for which they were overflowed */
	TimestampTz last_ended;
} OverflowCount;

extern void sc_overflow_counts_shmem_request(void);
extern void sc_overflow_counts_shmem_init(void);
extern void sc_count_overflow(const char *application, int subxids, TimestampTz since);
extern OverflowCount *sc_list_overflow_counts(int *count);
extern void sc_overflow_counts_reset(void);

#endif							/* SNAPCACHE_OVERFLOW_COUNTS_H */
