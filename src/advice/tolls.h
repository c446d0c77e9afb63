/*-------------------------------------------------------------------------
 *
 * tolls.h
 *	  What has happened to each table while a holder has lasted.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ADVICE_TOLLS_H
#define SNAPCACHE_ADVICE_TOLLS_H

#include "datatype/timestamp.h"
#include "storage/lwlock.h"

#include "hold/holders.h"

#define HOLDER_NAME_SIZE (NAMEDATALEN + 32)

/* A holder, for as long as it is the same one */
typedef struct Tenure
{
	int			place;
	TimestampTz since;
} Tenure;

typedef struct LastingHolder
{
	const Holder *holder;
	TimestampTz since;
} LastingHolder;

typedef struct Toll
{
	Oid			database;
	Oid			relid;			/* invalid if the entry is unused */
	Tenure		tenure;
	double		pages;			/* that dead versions have cost */
	double		worst_statement;
	uint64		removed;

	/* Set when the holder has ended, and this is to be logged */
	TimestampTz ended;
	char		holder_name[HOLDER_NAME_SIZE];
} Toll;

/* Guards the tolls, and the records of holder_log.c */
extern LWLock *sc_holders_lock;

extern void sc_tolls_shmem_request(void);
extern void sc_tolls_shmem_init(void);
extern void sc_add_tolls(List *lasting, double seconds);
extern int	sc_close_tolls(Tenure tenure, const char *holder_name, TimestampTz now);
extern void sc_review_tolls(bool (*goes_on) (Tenure tenure), TimestampTz now);
extern List *sc_take_tolls(Oid database);

#endif							/* SNAPCACHE_ADVICE_TOLLS_H */
