/*-------------------------------------------------------------------------
 *
 * horizon_skip_idle.h
 *	  Which client backends may have an xid or an xmin.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HORIZON_SKIP_IDLE_H
#define SNAPCACHE_HORIZON_SKIP_IDLE_H

#include "state.h"

extern void sc_awake_shmem_request(void);
extern void sc_awake_shmem_init(void);
extern void sc_awake_note_start(void);
extern void sc_awake_note_abort(void);
extern void sc_stay_awake(void);
extern int	sc_count_asleep(const int *pgprocnos, int count);

/* This process is getting an xid or a snapshot, perhaps outside a transaction. */
static inline void
sc_awake_note_use(void)
{
	if (unlikely(MyProc->fpLocalTransactionId == InvalidLocalTransactionId))
		sc_stay_awake();
}

#endif							/* SNAPCACHE_HORIZON_SKIP_IDLE_H */
