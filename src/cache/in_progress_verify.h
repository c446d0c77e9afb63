/*-------------------------------------------------------------------------
 *
 * in_progress_verify.h
 *	  The hook for TransactionIdIsInProgress(), and checking its answers.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_IN_PROGRESS_VERIFY_H
#define SNAPCACHE_IN_PROGRESS_VERIFY_H

extern bool sc_answer_in_progress(TransactionId xid, bool *running);
extern void sc_in_progress_register_callback(void);

#endif							/* SNAPCACHE_IN_PROGRESS_VERIFY_H */
