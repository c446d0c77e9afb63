/*-------------------------------------------------------------------------
 *
 * abandoned.h
 *	  Ending an xid that a backend still has when it exits.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ABANDONED_H
#define SNAPCACHE_ABANDONED_H

extern void sc_abandoned_register_callback(void);

#endif							/* SNAPCACHE_ABANDONED_H */
