/*-------------------------------------------------------------------------
 *
 * after_commit.h
 *	  Work that is done when a transaction has already ended.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_AFTER_COMMIT_H
#define SNAPCACHE_AFTER_COMMIT_H

extern void sc_after_commit(void (*work) (void *arg), void *arg);

#endif							/* SNAPCACHE_AFTER_COMMIT_H */
