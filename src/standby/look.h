/*-------------------------------------------------------------------------
 *
 * look.h
 *	  Finding out what the queries on this standby need.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_LOOK_H
#define SNAPCACHE_STANDBY_LOOK_H

#include "access/xlogdefs.h"
#include "storage/lock.h"

#include "hold/sighting.h"

/* A backend's claims for its snapshots, as they were when it was last passed */
typedef struct PassedClaims
{
	uint32		followers;		/* that counter, before they were made */
	bool		is_relied_on;	/* for records that may be on their way, so
								 * that it must not be passed anew yet? */
	int			count;
	Claim		claims[MAX_SNAPSHOT_CLAIMS];
} PassedClaims;

typedef void (*LookCallback) (VirtualTransactionId vxid, const BackendClaims *backend,
							  const PassedClaims *earlier, void *arg);

extern void sc_look_shmem_request(void);
extern void sc_look_shmem_init(void);
extern bool sc_look_at_backends(const Conditions *conditions, LookCallback take, void *arg, XLogRecPtr *moment);
extern void sc_date_import(const char *snapshot_id);

#endif							/* SNAPCACHE_STANDBY_LOOK_H */
