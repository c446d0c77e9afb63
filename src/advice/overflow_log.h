/*-------------------------------------------------------------------------
 *
 * overflow_log.h
 *	  Each transaction's own account of its overflow.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_OVERFLOW_LOG_H
#define SNAPCACHE_OVERFLOW_LOG_H

#include "access/xact.h"

/* Has this transaction had a subtransaction?  And enough of them to overflow? */
extern bool sc_overflow_is_counting;
extern bool sc_overflow_is_watching;

extern void sc_overflow_look_at_statement(void);
extern void sc_overflow_at_subxact_event(SubXactEvent event);
extern void sc_overflow_at_xact_event(XactEvent event);
extern void sc_overflow_end_prepared(void);

extern void sc_overflow_shmem_request(void);
extern void sc_overflow_shmem_init(void);
extern int	sc_overflow_subxids(int procno, TransactionId xid);

#endif							/* SNAPCACHE_OVERFLOW_LOG_H */
