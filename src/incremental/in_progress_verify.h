/*-------------------------------------------------------------------------
 *
 * in_progress_verify.h
 *	  The hook for TransactionIdIsInProgress(), and checking its answers.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_IN_PROGRESS_VERIFY_H
#define SNAPCACHE_IN_PROGRESS_VERIFY_H

/* An xid for which our answer has differed from core's, if any */
extern TransactionId sc_suspect;

extern bool sc_answer_in_progress(TransactionId xid, bool *running);
extern void sc_examine_suspect(void);

#endif							/* SNAPCACHE_IN_PROGRESS_VERIFY_H */
