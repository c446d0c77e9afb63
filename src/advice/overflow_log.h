/*-------------------------------------------------------------------------
 *
 * overflow_log.h
 *	  Each transaction's own account of its overflow.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_OVERFLOW_LOG_H
#define SNAPCACHE_OVERFLOW_LOG_H

extern void sc_overflow_install_hooks(void);
extern void sc_overflow_shmem_request(void);
extern void sc_overflow_shmem_init(void);
extern int	sc_overflow_subxids(int procno, TransactionId xid);

#endif							/* SNAPCACHE_OVERFLOW_LOG_H */
