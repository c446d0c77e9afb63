/*-------------------------------------------------------------------------
 *
 * hooks.h
 *	  Core's executor, utility and object hooks, and the transaction callbacks.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOOKS_H
#define SNAPCACHE_HOOKS_H

extern void sc_install_hooks(void);

#endif							/* SNAPCACHE_HOOKS_H */
