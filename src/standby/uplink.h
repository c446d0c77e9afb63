/*-------------------------------------------------------------------------
 *
 * uplink.h
 *	  What the processes of a standby know of its primary.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_UPLINK_H
#define SNAPCACHE_STANDBY_UPLINK_H

#include "standby/protocol.h"

extern void sc_uplink_shmem_request(void);
extern void sc_uplink_shmem_init(void);
extern bool sc_read_answer(Answer *answer);
extern uint32 sc_take_ticket(void);
extern void sc_wait_until_heeded(void);

/* For the reporter */
extern void sc_publish_answer(const Answer *answer, bool is_behind);
extern uint32 sc_last_ticket(void);

#endif							/* SNAPCACHE_STANDBY_UPLINK_H */
