/*-------------------------------------------------------------------------
 *
 * holder_log.h
 *	  Noticing a holder that lasts, and logging it and its end.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLDER_LOG_H
#define SNAPCACHE_HOLDER_LOG_H

#include "datatype/timestamp.h"

#include "hold/holders.h"

extern void sc_holder_log_shmem_request(void);
extern void sc_holder_log_shmem_init(void);
extern bool sc_look_at_holders_if_due(TimestampTz now);
extern TimestampTz sc_holder_first_seen(const Holder *holder);
extern bool sc_holder_has_lasted(const Holder *holder);

#endif							/* SNAPCACHE_HOLDER_LOG_H */
