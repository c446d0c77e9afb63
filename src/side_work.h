/*-------------------------------------------------------------------------
 *
 * side_work.h
 *	  Work that is done beside a user's statement, and must never fail it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SIDE_WORK_H
#define SNAPCACHE_SIDE_WORK_H

#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

/*
 * May this process sleep on I/O or sort, and could it recover from an error?
 * Whoever holds an LWLock holds off interrupts.  At exit an error is fatal,
 * and while one is being reported we must not raise another.
 */
static inline bool
sc_side_work_is_possible(void)
{
	return InterruptHoldoffCount == 0 && CritSectionCount == 0 &&
		!proc_exit_inprogress && !ExitOnAnyError &&
		CurrentMemoryContext != ErrorContext;
}

extern bool sc_side_work(void (*work) (void *arg), void *arg);

#endif							/* SNAPCACHE_SIDE_WORK_H */
