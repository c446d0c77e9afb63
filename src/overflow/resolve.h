/*-------------------------------------------------------------------------
 *
 * resolve.h
 *	  Resolving overflowed snapshots on a server without the hooks.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RESOLVE_H
#define SNAPCACHE_RESOLVE_H

extern void sc_resolve_install_hooks(void);

#endif							/* SNAPCACHE_RESOLVE_H */
